// From an address in a process to a location, as the timeline moves forward.
#pragma once

#include "importers/address_space.h"
#include "importers/etw/images.h"
#include "model/base/sort.h"

enum { LOCATOR_CACHE_BITS = 14 };

struct process_code {
	struct address_space images, methods; // a method's `bias` is the index of its span
	uint32_t epoch; // changes with them, and is shared with no other process that has code
};

struct located {
	uint64_t address;
	uint32_t epoch;
	location_id location;
};

struct locator {
	struct profile *profile;
	struct images *images;
	struct spans *spans;
	VEC(struct process_code) code; // by task_id; the kernel's is first
	vec_keyed changes; // by time: a span's index times two, plus one if it is mapped
	size_t applied;
	uint64_t next_change; // ticks
	uint32_t epochs;
	struct located *cache;
	string_id ntdll; // the name of the module in which user stacks end; 0 if the capture never lists it
};

// Also adds the modules, and names each process that lacks a name after its program.
void locator_init(struct locator *locator, struct spans *spans, struct images *images, struct roster *roster);
void locator_deinit(struct locator *locator);

void locator_apply_changes(struct locator *locator, uint64_t time);
location_id locator_search(struct locator *locator, task_id owner, uint64_t address);

static inline void locator_advance(struct locator *locator, uint64_t time)
{
	if (time >= locator->next_change)
		locator_apply_changes(locator, time);
}

static inline bool is_kernel_address(const struct locator *locator, uint64_t address)
{
	return address >= locator->spans->kernel_start;
}

static inline location_id locate(struct locator *locator, task_id process, uint64_t address)
{
	task_id owner = is_kernel_address(locator, address) ? 0 : process;
	if (owner >= locator->code.len)
		return 0;
	uint32_t epoch = locator->code.at[owner].epoch;
	struct located *slot = &locator->cache[(address + epoch) * 0x9E3779B97F4A7C15U >> (64 - LOCATOR_CACHE_BITS)];
	if (slot->address != address || slot->epoch != epoch)
		*slot = (struct located){address, epoch, locator_search(locator, owner, address)};
	return slot->location;
}
