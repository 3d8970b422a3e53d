#include "importers/gcov/flow.h"

#define FINISHED UINT32_MAX // a depth: seen, and no longer on the path

void flow_deinit(struct flow *flow)
{
	vec_free(&flow->blocks);
	vec_free(&flow->arcs);
	vec_free(&flow->mentions);
	vec_free(&flow->by_line);
	vec_free(&flow->members);
	vec_free(&flow->seen);
	vec_free(&flow->path);
}

// --- Solving: what flows into a block flows out, so a block with one unsolved arc gives that arc's count.

static void add_flow(struct flow *flow, const struct flow_arc *arc)
{
	flow->blocks.at[arc->from].outflow += arc->count;
	flow->blocks.at[arc->to].inflow += arc->count;
}

static void mark_unsolved(struct flow *flow, uint32_t index, bool unsolved)
{
	const struct flow_arc *arc = &flow->arcs.at[index];
	struct block *ends[] = {&flow->blocks.at[arc->from], &flow->blocks.at[arc->to]};
	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		ends[i]->unsolved = unsolved ? ends[i]->unsolved + 1 : ends[i]->unsolved - 1;
		ends[i]->unsolved_xor ^= index;
	}
}

// Gives the block at the arc's other end.
static uint32_t solve_last_arc(struct flow *flow, uint32_t at)
{
	const struct block *block = &flow->blocks.at[at];
	struct flow_arc *arc = &flow->arcs.at[block->unsolved_xor];
	arc->count = arc->from == at ? block->inflow - block->outflow : block->outflow - block->inflow;
	// A call that never returned upsets the balance. GCC has fake arcs for that; llvm-cov drops the sign.
	if (flow->dialect == DIALECT_LLVM && (int64_t)arc->count < 0)
		arc->count = -arc->count;
	add_flow(flow, arc);
	mark_unsolved(flow, block->unsolved_xor, false);
	return arc->from == at ? arc->to : arc->from;
}

static int by_destination(const void *a, const void *b)
{
	const struct flow_arc *x = a, *y = b;
	return x->to != y->to ? COMPARE(x->to, y->to) : COMPARE(x->count, y->count);
}

// gcov numbers branches and looks for loops in this order.
static void sort_arcs(struct flow *flow, const struct block *block)
{
	struct flow_arc *arcs = flow_arcs_from(flow, block);
	bool sorted = true;
	for (size_t i = 1; i < block->arc_count; i++)
		sorted &= arcs[i - 1].to <= arcs[i].to;
	if (!sorted)
		qsort(arcs, block->arc_count, sizeof *arcs, by_destination);
}

bool flow_solve(struct flow *flow, uint32_t exit_block)
{
	vec_push(&flow->arcs, (struct flow_arc){.from = exit_block, .to = 0, .flags = ARC_ON_TREE});
	for (uint32_t i = 0; i < flow->arcs.len; i++) {
		if (flow->arcs.at[i].flags & ARC_ON_TREE)
			mark_unsolved(flow, i, true);
		else
			add_flow(flow, &flow->arcs.at[i]);
	}
	// From the leaves of the tree towards its root, the entry.
	for (uint32_t leaf = 1; leaf < flow->blocks.len; leaf++)
		for (uint32_t at = leaf; at && flow->blocks.at[at].unsolved == 1;)
			at = solve_last_arc(flow, at);
	flow->blocks.at[0].inflow = flow->blocks.at[0].outflow;

	VEC_EACH(block, &flow->blocks) {
		if (block->unsolved)
			return false;
		if (flow->dialect != DIALECT_LLVM)
			sort_arcs(flow, block);
	}
	return true;
}

// --- Loops on one line. Each loop found takes as many turns as its weakest arc has to spare. Where loops share arcs
// the total depends on the order of the search, so that order is the one of the compiler's own tool: gcov takes the
// loops through each block in turn, among the blocks after it, and llvm-cov takes any loop as soon as it closes.

static void advance(struct flow *flow, uint32_t block)
{
	vec_push(&flow->seen, block);
	vec_push(&flow->path, (struct path_step){block, flow->blocks.at[block].first_arc});
	flow->blocks.at[block].depth = (uint32_t)flow->path.len;
}

static void forget_after(struct flow *flow, size_t seen)
{
	while (flow->seen.len > seen)
		flow->blocks.at[flow->seen.at[--flow->seen.len]].depth = 0;
}

static int64_t *spare_at(struct flow *flow, size_t step)
{
	return &flow->arcs.at[flow->path.at[step].next_arc - 1].spare;
}

// The path from step `first` on is a loop. Afterwards the path ends before the first arc that was used up.
static uint64_t take_loop(struct flow *flow, size_t first)
{
	size_t weakest = first;
	for (size_t step = first; step < flow->path.len; step++)
		weakest = *spare_at(flow, step) < *spare_at(flow, weakest) ? step : weakest;
	int64_t turns = *spare_at(flow, weakest);
	for (size_t step = first; step < flow->path.len; step++)
		*spare_at(flow, step) -= turns;
	flow->steps_left -= (int64_t)(flow->path.len - first);
	flow->path.len = weakest + 1;
	forget_after(flow, vec_last(&flow->path).seen);
	return (uint64_t)turns;
}

static uint64_t take_loops_from(struct flow *flow, uint32_t start)
{
	bool any_loop = flow->dialect == DIALECT_LLVM;
	uint64_t turns = 0;
	flow->path.len = 0;
	for (advance(flow, start); flow->path.len && --flow->steps_left > 0;) {
		struct path_step *step = &vec_last(&flow->path);
		struct block *block = &flow->blocks.at[step->block];
		if (step->next_arc == block->first_arc + block->arc_count) {
			block->depth = FINISHED;
			flow->path.len--;
			continue;
		}
		const struct flow_arc *arc = &flow->arcs.at[step->next_arc++];
		const struct block *next = &flow->blocks.at[arc->to];
		if (arc->spare <= 0 || !next->shares || next->depth == FINISHED || (!any_loop && arc->to < start))
			continue;
		step->seen = flow->seen.len;
		if (!next->depth)
			advance(flow, arc->to);
		else if (any_loop || arc->to == start)
			turns += take_loop(flow, next->depth - 1);
	}
	if (!any_loop)
		forget_after(flow, 0);
	return turns;
}

uint64_t flow_count_members(struct flow *flow)
{
	uint64_t count = 0;
	bool has_loop = false;
	VEC_EACH(member, &flow->members) {
		const struct block *block = &flow->blocks.at[*member];
		count += block->shares * block->inflow;
		struct flow_arc *arcs = flow_arcs_from(flow, block);
		for (struct flow_arc *arc = arcs; arc < arcs + block->arc_count; arc++) {
			struct block *next = &flow->blocks.at[arc->to];
			count -= next->shares * arc->count;
			arc->spare = (int64_t)arc->count;
			if (next->shares && arc->to <= arc->from && arc->spare > 0)
				has_loop = next->ends_loop = true;
		}
		flow->steps_left -= block->arc_count;
	}
	VEC_EACH(member, &flow->members) {
		struct block *block = &flow->blocks.at[*member];
		if (flow->dialect == DIALECT_LLVM ? has_loop && !block->depth : block->ends_loop)
			count += take_loops_from(flow, *member);
		block->ends_loop = false;
	}
	forget_after(flow, 0);
	return count;
}
