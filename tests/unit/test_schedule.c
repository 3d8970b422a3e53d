#include "tests/unit/unit.h"

#include "importers/schedule.h"

enum { THREADS = 4 };

// One processor runs threads in a random order. Each moment of a thread is then running, waiting or runnable.
TEST(slices_waits_and_runnable_time_fill_each_life)
{
	SCOPED(profile_deinit) struct profile profile;
	profile_init(&profile, WITH_SCHEDULE | WITH_THREADS);
	SCOPED(schedule_deinit) struct schedule schedule = {&profile};
	uint64_t seed = 1, time = 1, first_in[THREADS] = {0}, last_out[THREADS] = {0};
	for (int turn = 0; turn < 1000; turn++) {
		thread_id thread = random_below(&seed, THREADS); // 0 is idle
		first_in[thread] = first_in[thread] ? first_in[thread] : time;
		schedule_switch_in(&schedule, time, 0, thread);
		last_out[thread] = time += 1 + random_below(&seed, 100);
		schedule_switch_out(&schedule, time, 0, thread, random_below(&seed, 2));
	}
	schedule_finish(&schedule, time);

	uint64_t lives = 0, parts = schedule.runnable_ns + profile.events.at[schedule.event].total.cost;
	for (thread_id thread = 1; thread < THREADS; thread++)
		lives += last_out[thread] - first_in[thread];
	VEC_EACH(slice, &profile.slices)
		parts += slice->end - slice->start;
	assert_int_equal(parts, lives);
}

TEST(a_thread_that_is_seen_running_begins_one_slice)
{
	SCOPED(profile_deinit) struct profile profile;
	profile_init(&profile, WITH_SCHEDULE);
	SCOPED(schedule_deinit) struct schedule schedule = {&profile};
	schedule_running(&schedule, 10, 0, 1);
	schedule_running(&schedule, 20, 0, 1);
	schedule_finish(&schedule, 30);
	assert_int_equal(profile.slices.len, 1);
	assert_int_equal(profile.slices.at[0].end - profile.slices.at[0].start, 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slices_waits_and_runnable_time_fill_each_life),
		cmocka_unit_test(a_thread_that_is_seen_running_begins_one_slice),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
