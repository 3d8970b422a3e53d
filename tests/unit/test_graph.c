#include "tests/unit/unit.h"

#include "model/graph.h"

enum { FUNCTIONS = 5, LINES = 2, PLACES = FUNCTIONS * LINES, THREADS = 2, EVENTS = 2, DEEPEST = 9, SAMPLES = 200 };

// Worked out stack by stack. The last caller stands for none: its costs are the inclusive ones.
struct expected {
	uint64_t cost[THREADS][PLACES + 1][FUNCTIONS][EVENTS];
	uint64_t passed[THREADS][PLACES + 1][FUNCTIONS];
};

// Places are outermost first.
static void expect(struct expected *sums, enum charge charge, struct sample sample, const uint32_t *places,
		   size_t depth)
{
	bool has_function[FUNCTIONS] = {0}, has_arc[PLACES][FUNCTIONS] = {0};
	for (size_t i = 0; i < depth; i++) {
		uint32_t callee = places[i] / LINES;
		if (!has_function[callee])
			sums->cost[sample.thread][PLACES][callee][sample.event] += sample.weight;
		if (i && !has_arc[places[i - 1]][callee]) {
			has_arc[places[i - 1]][callee] = true;
			sums->passed[sample.thread][places[i - 1]][callee]++;
			if (!has_function[callee] || charge == CHARGE_EVERY_ARC)
				sums->cost[sample.thread][places[i - 1]][callee][sample.event] += sample.weight;
		}
		has_function[callee] = true;
	}
}

// A place's line is its number, and a function's id is its number plus one.
static location_id location_of(struct profile *profile, uint32_t place)
{
	struct function function = {.name = profile_printf(profile, "f%u", place / LINES)};
	return profile_location(profile, profile_function(profile, function), 0, place, NO_ADDRESS);
}

static void check_random_stacks(uint64_t seed, enum charge charge)
{
	SCOPED(profile_deinit) struct profile profile;
	profile_init(&profile, WITH_STACKS | WITH_THREADS);
	for (uint32_t place = 0; place < PLACES; place++)
		location_of(&profile, place);
	for (size_t event = 0; event < EVENTS; event++)
		profile_add_event(&profile, (struct event){0});
	profile_add_thread(&profile, 0, 1, 0);

	struct expected expected = {0}, found = {0};
	for (size_t i = 0; i < SAMPLES; i++) {
		uint32_t places[DEEPEST], depth = 1 + random_below(&seed, DEEPEST);
		location_id frames[DEEPEST];
		for (size_t k = 0; k < depth; k++)
			frames[depth - 1 - k] = location_of(&profile, places[k] = random_below(&seed, PLACES));
		struct sample sample = SAMPLE_INIT;
		sample.stack = profile_stack(&profile, frames, depth);
		sample.weight = random_below(&seed, 1000);
		sample.thread = !random_below(&seed, 8);
		sample.event = !random_below(&seed, 8);
		profile_add_sample(&profile, sample);
		expect(&expected, charge, sample, places, depth);
	}
	uint64_t total = profile.events.at[0].total.cost;

	graph_from_stacks(&profile, charge);
	for (size_t i = 0; i < profile.arcs.len; i++) {
		const struct arc *arc = &profile.arcs.at[i];
		uint32_t caller = arc->site ? profile.locations.at[arc->site].line : PLACES;
		uint32_t callee = graph_callee(&profile, arc) - 1;
		found.passed[arc->thread][caller][callee] += arc->calls;
		for (size_t event = 0; event < EVENTS; event++)
			found.cost[arc->thread][caller][callee][event] +=
				profile_arc_cost(&profile, i, (event_id)event).cost;
	}
	assert_memory_equal(&found, &expected, sizeof expected);
	assert_int_equal(profile.events.at[0].total.cost, total);
}

TEST(only_calls_into_outermost_frames_bear_a_sample)
{
	for (uint64_t seed = 0; seed < 20; seed++)
		check_random_stacks(seed, CHARGE_OUTERMOST);
}

TEST(every_arc_bears_a_sample_once)
{
	for (uint64_t seed = 0; seed < 20; seed++)
		check_random_stacks(seed, CHARGE_EVERY_ARC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_calls_into_outermost_frames_bear_a_sample),
		cmocka_unit_test(every_arc_bears_a_sample_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
