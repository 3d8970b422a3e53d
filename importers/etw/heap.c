#include "importers/etw/heap.h"

enum { HEAP_REALLOCATE = 34, HEAP_DESTROY = 35, HEAP_FREE = 36 };
enum { ALLOCATED, IN_USE = 2 }; // each is a pair of events: objects, then bytes

struct process_heaps {
	struct map blocks; // by address: an index
	struct map heaps; // by handle: a heap number, plus one
};

struct block {
	struct sample sample; // its weight is the size; its count is 0 in a vacant entry
	uint64_t time; // ticks
	uint32_t heap;
	bool reallocated;
};

void heaps_init(struct heaps *heaps, struct profile *profile)
{
	static const char *const names[] = {"alloc_objects", "alloc_space", "inuse_objects", "inuse_space"};
	*heaps = (struct heaps){profile, (event_id)profile->events.len};
	vec_extend(&heaps->blocks, 1);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct event event = {.name = profile_string(profile, names[i]), .kind = EVENT_EXACT};
		event.unit = profile_string(profile, i % 2 ? "bytes" : "count");
		profile_add_event(profile, event);
	}
}

void heaps_deinit(struct heaps *heaps)
{
	VEC_EACH(process, &heaps->processes) {
		map_deinit(&process->blocks);
		map_deinit(&process->heaps);
	}
	vec_free(&heaps->processes);
	vec_free(&heaps->blocks);
	vec_free(&heaps->vacant);
	vec_free(&heaps->destroyed);
}

static struct process_heaps *heaps_of(struct heaps *heaps, task_id process)
{
	vec_extend(&heaps->processes, (size_t)process + 1);
	return &heaps->processes.at[process];
}

static bool free_block(struct heaps *heaps, struct process_heaps *process, uint64_t address)
{
	uint32_t index = (uint32_t)map_get(&process->blocks, address);
	if (!index)
		return false;
	heaps->blocks.at[index].sample.count = 0;
	vec_push(&heaps->vacant, index);
	*map_at(&process->blocks, address) = 0;
	return true;
}

// A handle can be used again after its heap is destroyed.
static uint32_t heap_number(struct heaps *heaps, struct process_heaps *process, uint64_t handle)
{
	uint64_t *number = map_at(&process->heaps, handle);
	if (!*number || heaps->destroyed.at[*number - 1]) {
		vec_push(&heaps->destroyed, false);
		*number = heaps->destroyed.len;
	}
	return (uint32_t)*number - 1;
}

// A reallocation that moves a block also logs an allocation of its own, and the two must count as one.
static bool add_block(struct heaps *heaps, struct process_heaps *process, const struct owner *owner, struct block block)
{
	struct block *twin = &heaps->blocks.at[map_get(&process->blocks, owner->address)];
	if (twin->sample.count && twin->sample.weight == block.sample.weight && twin->heap == block.heap &&
	    twin->reallocated != block.reallocated) {
		twin->reallocated = false;
		return false;
	}
	free_block(heaps, process, owner->address);
	size_t index = heaps->vacant.len ? heaps->vacant.at[--heaps->vacant.len] : heaps->blocks.len;
	if (index < heaps->blocks.len)
		heaps->blocks.at[index] = block;
	else
		vec_push(&heaps->blocks, block);
	*map_at(&process->blocks, owner->address) = index;
	return true;
}

bool heaps_apply(struct heaps *heaps, const struct record *record, task_id process_task, struct owner *owner)
{
	struct process_heaps *process = heaps_of(heaps, process_task);
	struct cursor c = record_payload(record);
	uint64_t words[4] = {0};
	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = cursor_word(&c, record->pointer_size);
	uint32_t heap = heap_number(heaps, process, words[0]);
	switch (record->type) {
	case HEAP_DESTROY:
		heaps->destroyed.at[heap] = true;
		return false;
	case HEAP_FREE: // heap, address
		heaps->unmatched_frees += !free_block(heaps, process, words[1]);
		return false;
	case HEAP_REALLOCATE: // heap, new address, old address, new size
		free_block(heaps, process, words[2]);
		owner->address = words[1];
		owner->sample.weight = words[3];
		break;
	default: // an allocation: heap, size, address
		owner->sample.weight = words[1];
		owner->address = words[2];
	}
	struct block block = {owner->sample, owner->time, heap, record->type == HEAP_REALLOCATE};
	return owner->address && add_block(heaps, process, owner, block);
}

static void charge_pair(struct heaps *heaps, struct sample sample, unsigned pair)
{
	if (heaps->profile->fault)
		return;
	sample.event = (event_id)(heaps->first_event + pair + 1);
	profile_add_sample(heaps->profile, sample);
	sample.event--;
	sample.weight = 1;
	profile_add_sample(heaps->profile, sample);
}

void heaps_charge(struct heaps *heaps, const struct owner *owner, task_id process)
{
	charge_pair(heaps, owner->sample, ALLOCATED);
	struct block *block = &heaps->blocks.at[map_get(&heaps_of(heaps, process)->blocks, owner->address)];
	if (block->sample.count && block->time == owner->time && block->sample.weight == owner->sample.weight)
		block->sample = owner->sample;
}

void heaps_finish(struct heaps *heaps)
{
	VEC_EACH(block, &heaps->blocks)
		if (block->sample.count && !heaps->destroyed.at[block->heap])
			charge_pair(heaps, block->sample, IN_USE);
	profile_count_detail(heaps->profile, "frees_of_unknown_blocks", heaps->unmatched_frees);
}
