// Which blocks make up a line, and on which line a block's branches show, in each dialect.
#include "importers/gcov/flow.h"

// What a block is to a line. The value of an item of `by_line` is the block, shifted, and some of these.
enum role { LISTS = 1, BELONGS = 2, BRANCHES = 4, ROLE_BITS = 3 };

static void give_role(struct flow *flow, uint64_t line, uint32_t block, unsigned roles)
{
	vec_push(&flow->by_line, (struct keyed){line, (uint64_t)block << ROLE_BITS | roles});
}

// gcov leaves out the entry and the last block, which was the exit until GCC 4.8.
static bool is_inner(const struct flow *flow, uint32_t block)
{
	return block && block + 1 < flow->blocks.len;
}

static void assign_to_highest_lines(struct flow *flow)
{
	uint64_t highest = 0;
	bool fresh = false; // a section without lines repeats the highest line of the one before
	VEC_EACH(mention, &flow->mentions) {
		if (mention->starts_section) {
			fresh = true;
		} else {
			highest = fresh ? mention->line : MAX(highest, mention->line);
			fresh = false;
			give_role(flow, mention->line, mention->block, LISTS);
		}
		bool block_ends = mention == &vec_last(&flow->mentions) || mention[1].block != mention->block;
		if ((block_ends || mention[1].starts_section) && highest && is_inner(flow, mention->block))
			give_role(flow, highest, mention->block, BELONGS | BRANCHES);
		if (block_ends)
			highest = 0;
	}
}

static void assign_to_all_lines(struct flow *flow)
{
	bool llvm = flow->dialect == DIALECT_LLVM;
	VEC_EACH(mention, &flow->mentions) {
		if (mention->starts_section)
			continue;
		give_role(flow, mention->line, mention->block, llvm ? BELONGS : LISTS);
		flow->blocks.at[mention->block].last_line = mention->line;
	}
	uint64_t line = 0; // old gcov shows the branches of a block without lines on the line that it saw last
	for (uint32_t block = 0; block < flow->blocks.len; block++) {
		if (llvm || flow->blocks.at[block].last_line)
			line = flow->blocks.at[block].last_line;
		if (line && (llvm || is_inner(flow, block)))
			give_role(flow, line, block, BRANCHES);
	}
}

// A block with two or more real ways out ends in a condition.
static void add_branches(struct flow *flow, const struct block *block, struct branch_count *next,
			 vec_branch_count *branches)
{
	const struct flow_arc *arcs = flow_arcs_from(flow, block);
	size_t ways = 0;
	for (size_t i = 0; i < block->arc_count; i++)
		ways += !(arcs[i].flags & ARC_FAKE);
	for (size_t i = 0; ways > 1 && i < block->arc_count; i++) {
		if (arcs[i].flags & ARC_FAKE)
			continue;
		next->count = arcs[i].count;
		vec_push(branches, *next);
		next->which++;
	}
	flow->steps_left -= (int64_t)(block->arc_count * sizeof *next); // bounds memory as well as time
}

static struct line_count count_line(struct flow *flow, const struct keyed *items, size_t count, uint32_t function,
				    vec_branch_count *branches)
{
	struct line_count line = {function, (uint32_t)(items->key >> 32), (uint32_t)items->key};
	struct branch_count branch = {function, line.file, line.line};
	flow->members.len = 0;
	for (const struct keyed *item = items; item < items + count && flow->steps_left > 0; item++) {
		uint32_t index = (uint32_t)(item->value >> ROLE_BITS);
		struct block *block = &flow->blocks.at[index];
		if (item->value & LISTS)
			line.count += block->outflow;
		if (item->value & BELONGS && !block->shares++)
			vec_push(&flow->members, index);
		if (item->value & BRANCHES && branches)
			add_branches(flow, block, &branch, branches);
	}
	line.has_blocks = flow->members.len;
	if (line.has_blocks)
		line.count = flow_count_members(flow);
	VEC_EACH(member, &flow->members)
		flow->blocks.at[*member].shares = 0;
	return line;
}

bool flow_count_lines(struct flow *flow, uint32_t function, vec_line_count *lines, vec_branch_count *branches)
{
	flow->by_line.len = 0;
	if (flow->dialect == DIALECT_GCC)
		assign_to_highest_lines(flow);
	else
		assign_to_all_lines(flow);
	const struct keyed *items = flow->by_line.at;
	sort_keyed(flow->by_line.at, flow->by_line.len);
	for (size_t start = 0, end = 0; start < flow->by_line.len; start = end) {
		while (end < flow->by_line.len && items[end].key == items[start].key)
			end++;
		vec_push(lines, count_line(flow, items + start, end - start, function, branches));
	}
	return flow->steps_left > 0;
}
