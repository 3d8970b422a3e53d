// From an address in a process to a location, as the timeline moves forward.
#pragma once

#include "importers/address_space.h"
#include "importers/etw/images.h"
#include "model/base/sort.h"

struct process_code {
	struct address_space images, methods; // a method's `bias` is the index of its span
	uint32_t epoch; // changes with them, and is shared with no other process that has code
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
	unsigned cache_bits;
	struct cached_location *locations;
	struct cached_stack *stacks;
	vec_u32 frames;
	string_id ntdll; // the name of the module in which user stacks end; 0 if the capture never lists it
};

// Also adds the modules, and names each process that lacks a name after its program.
void locator_init(struct locator *locator, struct spans *spans, struct images *images, struct roster *roster,
		  uint64_t stack_count);
void locator_deinit(struct locator *locator);

void locator_apply_changes(struct locator *locator, uint64_t time);
location_id locate(struct locator *locator, task_id process, uint64_t address);
// The frames are return addresses, and are located in the calls before them. `leaf`, if not NULL, goes in front.
stack_id locate_stack(struct locator *locator, task_id process, const location_id *leaf, struct frames callers);

static inline void locator_advance(struct locator *locator, uint64_t time)
{
	if (time >= locator->next_change)
		locator_apply_changes(locator, time);
}

static inline bool is_kernel_address(const struct locator *locator, uint64_t address)
{
	return address >= locator->spans->kernel_start;
}
