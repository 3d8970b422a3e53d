// Joins events with their stacks, which come later, in records of their own.
//
// The kernel half of a stack is written at once. The user half is put off until the thread leaves the kernel, and is
// then written once for all the events since, under the time of just one of them.
#pragma once

#include "importers/etw/locator.h"

enum owner_kind {
	OWNER_TIMER, // `address` is the instruction pointer
	OWNER_COUNTER, // the same
	OWNER_WAIT,
	OWNER_ALLOCATION, // `address` is that of the block
};

// An event that may get a stack.
struct owner {
	struct sample sample; // its stack, thread and the flags of its stack are filled in when it is finished
	uint64_t time; // ticks
	uint64_t address;
	uint8_t kind;

	// The stitcher's own:
	uint8_t state;
	uint16_t kernel_depth, user_depth; // as recorded
	location_id leaf;
	stack_id kernel, user;
};

enum stack_part { PART_KERNEL, PART_USER, PART_WHOLE };

struct fragment {
	uint64_t event_time;
	uint32_t pid;
	enum stack_part part;
	struct frames frames;
};

// Of timer samples.
struct stitch_counts {
	uint64_t with_stack, with_user_half, frames;
	uint64_t orphaned; // a user half followed, but one of a later moment, which is counted above and not used
	uint64_t without_module;
};

struct stitcher {
	struct profile *profile;
	struct roster *roster;
	struct locator *locator;
	void (*finish)(void *context, const struct owner *owner, task_id process);
	void *context;
	bool expects_stacks; // the capture has some, so an event without one is broken
	VEC(struct lane) threads, idle; // by task_id, and by CPU
	vec_u32 frames;
	struct stitch_counts counts;
};

// Both are called in time order.
void stitch_event(struct stitcher *stitcher, task_id thread, const struct owner *event);
void stitch_fragment(struct stitcher *stitcher, task_id thread, uint16_t cpu, const struct fragment *fragment);
// Finishes the events that are still open, and frees what the stitcher holds.
void stitch_flush(struct stitcher *stitcher);
