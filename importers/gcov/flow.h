// One function's flow graph, and the way from its counters to the counts of its blocks and lines.
//
// Counts are signed, but are added as unsigned so that they wrap: a damaged file can hold any value.
#pragma once

#include "model/base/sort.h"

// Each compiler's own tool has its own idea of how often a line ran.
enum dialect {
	DIALECT_LLVM, // a block belongs to every line that it lists, once for each mention
	DIALECT_GCC, // from GCC 8: a block belongs to the highest line that it lists of each file
	DIALECT_OLD_GCC, // a line's count is the sum over the blocks that list it
};

enum arc_flag {
	ARC_ON_TREE = 1, // has no counter: its count follows from the others
	ARC_FAKE = 2, // stands for a call that does not return
	ARC_FALLS_THROUGH = 4,
};

struct flow_arc {
	uint32_t from, to, flags;
	uint64_t count;
	int64_t spare; // the part of the count that no loop on the line in hand has used
};

struct block {
	uint32_t first_arc, arc_count; // those that leave it
	uint64_t inflow, outflow;
	uint64_t last_line; // see struct mention
	uint32_t unsolved, unsolved_xor; // how many of its arcs lack a count, and their indices combined
	uint32_t shares; // how many times it belongs to the line in hand
	uint32_t depth; // in the search for loops: 0 if not seen, else its place on the path plus one
	bool ends_loop; // an arc from itself or from a later block on the line leads here
};

// The notes list a block's lines in sections, each of one file.
struct mention {
	uint32_t block;
	bool starts_section;
	uint64_t line; // pair_key(file, line number), unless it starts a section
};

struct line_count {
	uint32_t function, file, line;
	bool has_blocks; // else the count is a plain sum, which yields to other functions' blocks on the line
	uint64_t count;
};

struct branch_count {
	uint32_t function, file, line, which;
	uint64_t count;
};

struct path_step {
	uint32_t block, next_arc;
	size_t seen; // how many blocks had been seen when the path last left this one
};

typedef VEC(struct line_count) vec_line_count;
typedef VEC(struct branch_count) vec_branch_count;

// Ready when zeroed, and used for one function after another.
struct flow {
	enum dialect dialect;
	VEC(struct block) blocks; // the first is the entry
	VEC(struct flow_arc) arcs;
	VEC(struct mention) mentions;
	int64_t steps_left; // bounds the search for loops

	vec_keyed by_line;
	vec_u32 members; // the blocks of the line in hand, ascending
	vec_u32 seen;
	VEC(struct path_step) path;
};

// Works out the arcs on the tree and the blocks. False if they are no tree.
bool flow_solve(struct flow *flow, uint32_t exit_block);
// How often the line made of `members` was entered, plus the turns of the loops that lie wholly on it.
uint64_t flow_count_members(struct flow *flow);
// Appends the lines, and the branches unless that is NULL. False if it ran out of steps.
bool flow_count_lines(struct flow *flow, uint32_t function, vec_line_count *lines, vec_branch_count *branches);
void flow_deinit(struct flow *flow);

static inline struct flow_arc *flow_arcs_from(const struct flow *flow, const struct block *block)
{
	return flow->arcs.at + block->first_arc;
}
