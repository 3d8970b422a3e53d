#include "tests/unit/unit.h"

#include "importers/gcov/coverage.h"
#include "importers/gcov/flow.h"

enum { ENTRY, EXIT, FIRST_INNER };

// A chain from the entry to the exit, which is the tree, with random jumps forwards and backwards that have counters.
static void make_graph(struct flow *flow, uint64_t *seed)
{
	uint32_t count = FIRST_INNER + 1 + random_below(seed, 12);
	vec_extend(&flow->blocks, count);
	for (uint32_t from = 0; from < count; from++) {
		if (from == EXIT)
			continue;
		uint32_t next = from == ENTRY ? FIRST_INNER : from + 1 < count ? from + 1 : EXIT;
		size_t first = flow->arcs.len;
		vec_push(&flow->arcs, (struct flow_arc){from, next, next == EXIT ? 0 : ARC_ON_TREE});
		if (from != ENTRY && random_below(seed, 2))
			vec_push(&flow->arcs,
				 (struct flow_arc){from, FIRST_INNER + random_below(seed, count - FIRST_INNER)});
		flow->blocks.at[from].first_arc = (uint32_t)first;
		flow->blocks.at[from].arc_count = (uint32_t)(flow->arcs.len - first);
	}
}

// Runs the function once, and counts only what a program would.
static void walk(struct flow *flow, uint64_t *seed, uint64_t *visits)
{
	for (uint32_t at = ENTRY; visits[at]++, at != EXIT;) {
		const struct block *block = &flow->blocks.at[at];
		struct flow_arc *arc = flow_arcs_from(flow, block) + random_below(seed, block->arc_count);
		arc->count += !(arc->flags & ARC_ON_TREE);
		at = arc->to;
	}
}

TEST(counters_give_back_how_often_every_block_was_visited)
{
	for (uint64_t round = 0, seed = 1; round < 300; round++) {
		SCOPED(flow_deinit) struct flow flow = {.dialect = round % 2 ? DIALECT_GCC : DIALECT_LLVM};
		make_graph(&flow, &seed);
		uint64_t visits[16] = {0};
		for (int run = 0; run < 5; run++)
			walk(&flow, &seed, visits);
		assert_true(flow_solve(&flow, EXIT));
		for (size_t block = 0; block < flow.blocks.len; block++)
			assert_int_equal(flow.blocks.at[block].outflow, visits[block]);
	}
}

TEST(arcs_without_counters_that_form_a_loop_have_no_solution)
{
	SCOPED(flow_deinit) struct flow flow = {.dialect = DIALECT_GCC};
	vec_extend(&flow.blocks, 3);
	vec_push(&flow.arcs, (struct flow_arc){ENTRY, FIRST_INNER, ARC_ON_TREE});
	vec_push(&flow.arcs, (struct flow_arc){FIRST_INNER, EXIT, ARC_ON_TREE});
	assert_false(flow_solve(&flow, EXIT));
}

TEST(source_paths_have_one_spelling)
{
	static const char *const cases[][3] = {
		{"/build", "../src/./a.c", "/src/a.c"},
		{"/build", "/usr//include/a.h", "/usr/include/a.h"},
		{"", "../../a/../b.c", "../../b.c"},
		{"", "a/b/../../../c.c", "../c.c"},
		{"./", "./a.c", "a.c"},
		{"/build", "C:\\src\\a.c", "C:\\src\\a.c"},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED_FREE char *path = coverage_path(text_of(cases[i][0]), text_of(cases[i][1]));
		assert_string_equal(path, cases[i][2]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counters_give_back_how_often_every_block_was_visited),
		cmocka_unit_test(arcs_without_counters_that_form_a_loop_have_no_solution),
		cmocka_unit_test(source_paths_have_one_spelling),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
