// A radix sort that takes as many frames at a time as fit in one key, and goes deeper only among stacks that tie.
#include "exporters/stack_order.h"

#include "model/base/parallel.h"
#include "model/base/sort.h"

// Stacks that are equal in their first `depth` frames.
struct tie {
	uint32_t start, end, depth;
};

struct sorter {
	const struct samples *samples;
	const uint32_t *numbers;
	unsigned bits, frames_per_key;
	struct keyed *items; // the values are stacks
	bool *repeats; // by item: its stack equals the one before
	VEC(struct tie) ties;
};

// Frames past the leaf count as 0.
static uint64_t key_at(const struct sorter *sorter, stack_id stack, uint32_t depth)
{
	const location_id *frames = samples_frames(sorter->samples, stack);
	uint32_t left = samples_depth(sorter->samples, stack) - depth;
	uint64_t key = 0;
	for (unsigned i = 0; i < sorter->frames_per_key; i++)
		key = key << sorter->bits | (i < left ? sorter->numbers[frames[left - 1 - i]] : 0);
	return key;
}

static void break_tie(struct sorter *sorter, struct tie tie)
{
	struct keyed *items = sorter->items;
	const struct samples *samples = sorter->samples;
	for (uint32_t i = tie.start; i < tie.end; i++) {
		if (i + 2 * LOOK_AHEAD < tie.end) {
			struct stack ahead = samples->stacks.at[items[i + LOOK_AHEAD].value];
			__builtin_prefetch(&samples->stacks.at[items[i + 2 * LOOK_AHEAD].value]);
			__builtin_prefetch(samples->frames.at + ahead.start + ahead.depth - tie.depth);
		}
		items[i].key = key_at(sorter, (stack_id)items[i].value, tie.depth);
	}
	sort_keyed(items + tie.start, tie.end - tie.start);
	for (uint32_t start = tie.start, end; start < tie.end; start = end) {
		bool at_leaf = !(items[start].key & ((UINT64_C(1) << sorter->bits) - 1));
		for (end = start + 1; end < tie.end && items[end].key == items[start].key; end++)
			sorter->repeats[end] = at_leaf;
		if (!at_leaf && end - start > 1)
			vec_push(&sorter->ties, (struct tie){start, end, tie.depth + sorter->frames_per_key});
	}
}

static void finish_tie(void *context, size_t tie)
{
	const struct sorter *shared = context;
	struct sorter sorter = {shared->samples,        shared->numbers, shared->bits,
				shared->frames_per_key, shared->items,   shared->repeats};
	vec_push(&sorter.ties, shared->ties.at[tie]);
	while (sorter.ties.len)
		break_tie(&sorter, sorter.ties.at[--sorter.ties.len]);
	vec_free(&sorter.ties);
}

// Ties have nothing to do with each other, so once none holds most of the stacks they are shared out.
static void sort_stacks(struct sorter *sorter, uint32_t count, unsigned jobs)
{
	enum { FEWEST_TO_SHARE = 20000 };
	vec_push(&sorter->ties, (struct tie){0, count, 0});
	for (size_t i = 0; i < sorter->ties.len;) {
		struct tie tie = sorter->ties.at[i];
		if (tie.end - tie.start <= count / 2) {
			i++;
			continue;
		}
		sorter->ties.at[i] = vec_last(&sorter->ties);
		sorter->ties.len--;
		break_tie(sorter, tie);
	}
	parallel_for(count < FEWEST_TO_SHARE ? 1 : jobs, sorter->ties.len, finish_tie, sorter);
	vec_free(&sorter->ties);
}

struct stack_order stack_order_of(const struct profile *profile, const uint32_t *numbers)
{
	uint32_t count = (uint32_t)profile->samples.stacks.len, all_bits = 1;
	for (location_id id = 0; id < profile->locations.len; id++)
		all_bits |= numbers[id];
	SCOPED_FREE struct keyed *items = mem_alloc(count, sizeof *items);
	SCOPED_FREE bool *repeats = mem_zeroed(count, sizeof *repeats);
	for (stack_id id = 0; id < count; id++)
		items[id].value = id;

	unsigned bits = 32 - (unsigned)__builtin_clz(all_bits);
	struct sorter sorter = {&profile->samples, numbers, bits, 64 / bits, items, repeats};
	sort_stacks(&sorter, count, profile->jobs);

	struct stack_order order = {.place = mem_alloc(count, sizeof *order.place)};
	for (uint32_t i = 0; i < count; i++) {
		if (!repeats[i])
			vec_push(&order.distinct, (stack_id)items[i].value);
		order.place[items[i].value] = (uint32_t)order.distinct.len - 1;
	}
	return order;
}

void stack_order_deinit(struct stack_order *order)
{
	vec_free(&order->distinct);
	free(order->place);
}
