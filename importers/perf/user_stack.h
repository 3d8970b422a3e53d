// The user part of samples that carry registers and a copy of the stack, as `--call-graph dwarf` records them.
#pragma once

#include "importers/perf/tasks.h"
#include "importers/unwind/unwind.h"

enum { MOST_LANES = 8 };

struct user_stack {
	const uint64_t *addresses; // where the thread was, then each call
	size_t count;
	enum unwind_end end;
};

// Samples are unwound a run at a time, each lane taking a part of the run.
struct user_stacks {
	struct tasks *tasks;
	struct unwinder unwinder;
	VEC(struct unwind_job) jobs;
	size_t next_job, lane_count;
	struct unwind_lane *lanes[MOST_LANES];
	uint64_t on_other_machines;
};

static inline bool perf_sample_has_user_stack(const struct perf_sample *sample)
{
	return sample->abi && sample->event->sample_type & FIELD_STACK_USER;
}

void user_stacks_init(struct user_stacks *stacks, struct tasks *tasks, const char *capture_path);
void user_stacks_deinit(struct user_stacks *stacks);

// Queue samples between which no mapping changes, unwind them, then take all results in the same order.
void user_stacks_queue(struct user_stacks *stacks, const struct perf_sample *sample);
void user_stacks_unwind(struct user_stacks *stacks);
struct user_stack user_stacks_take(struct user_stacks *stacks);

static inline bool user_stacks_are_ready(const struct user_stacks *stacks)
{
	return stacks->next_job < stacks->jobs.len;
}

// On arm64 a frame-pointer chain lacks the caller of a function that builds no frame, and perf records the link
// register with it. Gives that caller's return address, or 0.
uint64_t user_stacks_missing_caller(struct user_stacks *stacks, const struct perf_sample *sample,
				    struct code_space *space, uint64_t address);
