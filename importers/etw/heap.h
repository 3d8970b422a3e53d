// Follows the blocks of native heaps, and makes the events alloc_objects, alloc_space, inuse_objects and inuse_space.
#pragma once

#include "importers/etw/stitch.h"

struct heaps {
	struct profile *profile;
	event_id first_event;
	VEC(struct process_heaps) processes; // by task_id
	VEC(struct block) blocks; // the first stays vacant, and stands for no block
	vec_u32 vacant; // entries of `blocks`
	vec_char destroyed; // by heap number
	uint64_t unmatched_frees;
};

// Adds the events.
void heaps_init(struct heaps *heaps, struct profile *profile);
void heaps_deinit(struct heaps *heaps);

// True if the RECORD_HEAP allocates; it then sets the address and weight of an owner that waits for its stack.
bool heaps_apply(struct heaps *heaps, const struct record *record, task_id process, struct owner *owner);
// That owner, once it has its stack.
void heaps_charge(struct heaps *heaps, const struct owner *owner, task_id process);
// Charges what was never freed.
void heaps_finish(struct heaps *heaps);
