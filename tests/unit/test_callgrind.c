#include "tests/unit/unit.h"

#include "importers/importer.h"

struct dump {
	const char *path;
	int pid, part, thread;
	bool is_last;
};

static char *family_of(struct dump dump)
{
	SCOPED_FREE char *head =
		mem_printf("creator: callgrind-3.19.0\npid: %d\npart: %d\nthread: %d\ndesc: Trigger: %s\n", dump.pid,
			   dump.part, dump.thread, dump.is_last ? "Program termination" : "Client Request");
	return importer_named("callgrind")->family(dump.path, (struct bytes){(const uint8_t *)head, strlen(head)});
}

static bool are_one_capture(struct dump a, struct dump b)
{
	SCOPED_FREE char *first = family_of(a), *second = family_of(b);
	return !strcmp(first, second);
}

TEST(the_parts_and_threads_of_a_run_are_one_capture)
{
	const struct dump last = {"callgrind.out.2", 2, 2, 1, true};
	assert_true(are_one_capture(last, (struct dump){"callgrind.out.2.1", 2, 1, 1}));
	assert_true(are_one_capture(last, (struct dump){"callgrind.out.2.1-03.gz", 2, 1, 3}));
	assert_true(are_one_capture(last, (struct dump){"callgrind.out.2-02", 2, 2, 2, true}));
}

TEST(numbered_repeats_are_not_taken_for_parts)
{
	// In containers, every run may well have the same pid.
	assert_false(are_one_capture((struct dump){"run.1", 7, 1, 1, true}, (struct dump){"run.2", 7, 1, 1, true}));
	assert_false(are_one_capture((struct dump){"run.1", 7, 1, 1, true}, (struct dump){"run", 7, 1, 1, true}));
	assert_false(are_one_capture((struct dump){"out.1234", 1234, 1, 1, true},
				     (struct dump){"out.1235", 1235, 1, 1, true}));
}

TEST(a_part_left_by_an_earlier_run_stays_apart)
{
	assert_false(are_one_capture((struct dump){"out.1", 7, 1, 1}, (struct dump){"out", 8, 2, 1, true}));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_parts_and_threads_of_a_run_are_one_capture),
		cmocka_unit_test(numbered_repeats_are_not_taken_for_parts),
		cmocka_unit_test(a_part_left_by_an_earlier_run_stays_apart),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
