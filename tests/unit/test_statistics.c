#include "tests/unit/unit.h"

#include <math.h>

#include "analyses/compare/statistics.h"
#include "analyses/compare/verdict.h"

#define assert_near(found, expected, tolerance) assert_true(fabs((found) - (expected)) <= (tolerance))

// The usual printed table of Student's t, to its three decimals.
TEST(critical_values_equal_the_published_table)
{
	static const double tails[] = {0.10, 0.05, 0.025, 0.01, 0.005, 0.001};
	static const double table[][7] = {
		{1, 3.078, 6.314, 12.706, 31.821, 63.657, 318.309}, {2, 1.886, 2.920, 4.303, 6.965, 9.925, 22.327},
		{4, 1.533, 2.132, 2.776, 3.747, 4.604, 7.173},      {8, 1.397, 1.860, 2.306, 2.896, 3.355, 4.501},
		{30, 1.310, 1.697, 2.042, 2.457, 2.750, 3.385},     {100, 1.290, 1.660, 1.984, 2.364, 2.626, 3.174},
	};
	for (size_t row = 0; row < COUNT_OF(table); row++) {
		for (size_t i = 0; i < COUNT_OF(tails); i++) {
			assert_near(t_critical(tails[i], table[row][0]), table[row][i + 1], 0.0006);
			assert_near(t_tail(table[row][i + 1], table[row][0]), tails[i], 0.0001);
			assert_near(t_tail(-table[row][i + 1], table[row][0]), 1 - tails[i], 0.0001);
		}
	}
	assert_near(t_tail(0, 7), 0.5, 1e-12);
	assert_near(t_tail(1.959964, 1e6), 0.025, 1e-6);
}

// The textbook example: at 5%, only the first and the last are rejected.
TEST(holm_adjusts_step_by_step_and_never_downwards)
{
	double p[] = {0.01, 0.04, 0.03, 0.005};
	const double adjusted[] = {0.03, 0.06, 0.06, 0.02};
	holm_adjust(p, COUNT_OF(p));
	for (size_t i = 0; i < COUNT_OF(p); i++)
		assert_near(p[i], adjusted[i], 1e-12);
}

// Student's sleep data, for which R's t.test gives t = -1.8608, df = 17.776 and a two-sided p of 0.07939.
TEST(welch_equals_the_published_example)
{
	const double first[] = {0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0};
	const double second[] = {1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4};
	struct difference d = difference_between(spread_of(first, 10), spread_of(second, 10));
	assert_near(d.change / d.error, 1.8608, 0.0001);
	assert_near(d.freedom, 17.776, 0.001);
	assert_near(2 * difference_p_value(d, 1), 0.07939, 0.00001);
}

static double normal(uint64_t *seed)
{
	double u = (random_below(seed, 1 << 30) + 1.0) / (1 << 30), v = (double)random_below(seed, 1 << 30) / (1 << 30);
	return sqrt(-2 * log(u)) * cos(2 * M_PI * v);
}

enum { FUNCTIONS = 12, RUNS = 5 };

// Each cost has the noise of counting, noise of its own of 2.5%, and 1% that the whole run shares.
static void simulate(uint64_t *seed, size_t new_runs, double slowdown, bool regressed[static FUNCTIONS + 1])
{
	double costs[FUNCTIONS + 1][2 * RUNS] = {0};
	for (size_t run = 0; run < RUNS + new_runs; run++) {
		double shared = 1 + 0.01 * normal(seed);
		for (size_t f = 0; f < FUNCTIONS; f++) {
			double usual = 4000.0 / (double)(f + 2) * (f == 0 && run >= RUNS ? slowdown : 1);
			costs[f][run] = usual * shared * (1 + 0.025 * normal(seed)) + sqrt(usual) * normal(seed);
			costs[FUNCTIONS][run] += costs[f][run];
		}
	}
	struct change changes[FUNCTIONS + 1];
	for (size_t f = 0; f <= FUNCTIONS; f++)
		changes[f] =
			(struct change){costs[f], costs[f] + RUNS, .base = (uint64_t)spread_of(costs[f], RUNS).mean,
					.new = (uint64_t)spread_of(costs[f] + RUNS, new_runs).mean};
	judge_changes(changes, FUNCTIONS + 1, method_for(EVENT_SAMPLED, RUNS, new_runs), RUNS, new_runs,
		      (struct thresholds){-1, -1, -1, -1});
	for (size_t f = 0; f <= FUNCTIONS; f++)
		regressed[f] = changes[f].verdict == VERDICT_REGRESSED;
}

TEST(over_dispersed_noise_gives_at_most_one_percent_false_regressions)
{
	enum { TRIALS = 2000 };
	uint64_t seed = 1;
	size_t alarms = 0;
	for (size_t trial = 0; trial < TRIALS; trial++) {
		bool regressed[FUNCTIONS + 1];
		simulate(&seed, RUNS, 1, regressed);
		alarms += memchr(regressed, true, sizeof regressed) != NULL;
	}
	print_message("%zu false alarms in %d\n", alarms, TRIALS);
	assert_in_range(alarms, 0, TRIALS / 100);
}

TEST(a_slowdown_well_above_the_noise_is_found)
{
	uint64_t seed = 2;
	size_t found = 0, predicted = 0;
	for (size_t trial = 0; trial < 100; trial++) {
		bool regressed[FUNCTIONS + 1];
		simulate(&seed, RUNS, 1.2, regressed);
		found += regressed[0];
		simulate(&seed, 1, 1.6, regressed);
		predicted += regressed[0];
	}
	assert_in_range(found, 95, 100);
	assert_in_range(predicted, 95, 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(critical_values_equal_the_published_table),
		cmocka_unit_test(holm_adjusts_step_by_step_and_never_downwards),
		cmocka_unit_test(welch_equals_the_published_example),
		cmocka_unit_test(over_dispersed_noise_gives_at_most_one_percent_false_regressions),
		cmocka_unit_test(a_slowdown_well_above_the_noise_is_found),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
