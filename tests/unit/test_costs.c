#include "tests/unit/unit.h"

#include "model/costs.h"

enum { DEEPEST = 4 };

TEST(stacks_get_the_same_ids_singly_and_together_and_after_shrinking)
{
	SCOPED(profile_deinit) struct profile singly;
	SCOPED(profile_deinit) struct profile together;
	profile_init(&singly, WITH_STACKS);
	profile_init(&together, WITH_STACKS);
	uint64_t seed = 1;
	for (int round = 0; round < 200; round++) {
		location_id frames[STACKS_AT_ONCE * DEEPEST];
		uint32_t depths[STACKS_AT_ONCE];
		stack_id expected[STACKS_AT_ONCE], found[STACKS_AT_ONCE];
		size_t count = 1 + random_below(&seed, STACKS_AT_ONCE);
		for (size_t i = 0; i < COUNT_OF(frames); i++)
			frames[i] = random_below(&seed, 6);
		for (size_t i = 0, used = 0; i < count; used += depths[i++]) {
			depths[i] = random_below(&seed, DEEPEST + 1);
			expected[i] = profile_stack(&singly, frames + used, depths[i]);
		}
		if (round % 50 == 49)
			profile_shrink_samples(&together);
		profile_stacks(&together, frames, depths, count, found);
		assert_memory_equal(found, expected, count * sizeof *found);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stacks_get_the_same_ids_singly_and_together_and_after_shrinking),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
