// Stacks sorted from the root, for formats that tell fewer places apart than the model does.
#pragma once

#include "model/profile.h"

struct stack_order {
	vec_u32 distinct; // in order, one stack for each set of equal ones
	uint32_t *place; // by stack: its set's index in `distinct`
};

// Frames compare by `numbers`, which has a number above 0 for each location that a stack uses.
struct stack_order stack_order_of(const struct profile *profile, const uint32_t *numbers);
void stack_order_deinit(struct stack_order *order);

enum { LOOK_AHEAD = 8 };

// In this order the stacks lie all over memory: call it at each step of a walk through `distinct`.
PREFETCHER void stack_order_prefetch(const struct stack_order *order, const struct samples *samples, size_t place)
{
	if (place + 2 * LOOK_AHEAD >= order->distinct.len)
		return;
	__builtin_prefetch(&samples->stacks.at[order->distinct.at[place + 2 * LOOK_AHEAD]]);
	const location_id *frames = samples_frames(samples, order->distinct.at[place + LOOK_AHEAD]);
	__builtin_prefetch(frames);
	__builtin_prefetch(frames + samples_depth(samples, order->distinct.at[place + LOOK_AHEAD]) - 1);
}
