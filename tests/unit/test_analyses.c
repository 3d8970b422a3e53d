// Properties of the analyses on random profiles, against sums made the plain way.
#include "tests/unit/unit.h"

#include "analyses/matrix.h"
#include "analyses/merge.h"
#include "analyses/select.h"
#include "analyses/tree.h"
#include "analyses/unfold.h"
#include "model/graph.h"

enum { SEEDS = 25, FUNCTIONS = 12, PLACES = 40, THREADS = 6, SAMPLES = 150, DEEPEST = 9 };

#define NEEDS (WITH_EVERYTHING & ~(unsigned)WITH_MARKERS)

// Names mean the same in every profile; which places and samples there are depends on the seed.
static void make_profile(struct profile *p, uint64_t seed)
{
	profile_init(p, NEEDS);
	p->has = WITH_STACKS | WITH_THREADS | WITH_CPUS | WITH_TIMES | WITH_LABELS;
	p->start = 0;
	p->duration = 1000;
	event_id event =
		profile_add_event(p, (struct event){.name = profile_string(p, "work"), .counts_samples = true});
	location_id places[PLACES];
	for (uint32_t i = 0; i < PLACES; i++) {
		uint32_t f = i < FUNCTIONS ? i : random_below(&seed, FUNCTIONS);
		module_id module = profile_module(p, (struct module){.path = profile_printf(p, "/lib/m%u", f % 3)});
		struct function function = {.module = module,
					    .name = profile_printf(p, "C%u::f%u", f % 4, f),
					    .file = profile_printf(p, "s%u.c", f % 5)};
		places[i] = profile_location(p, profile_function(p, function),
					     profile_printf(p, "s%u.c", random_below(&seed, 5)),
					     1 + random_below(&seed, 4), 0x100 + i);
	}
	for (uint32_t i = 0; i < THREADS; i++) {
		process_id process =
			i % 2 ? p->threads.at[i].process : profile_add_process(p, 100 + i, profile_printf(p, "p%u", i));
		profile_add_thread(p, process, 200 + i, profile_printf(p, "t%u", i));
	}
	for (size_t i = 0; i < SAMPLES; i++) {
		location_id frames[DEEPEST];
		size_t depth = 1 + random_below(&seed, DEEPEST);
		for (size_t k = 0; k < depth; k++)
			frames[k] = places[random_below(&seed, PLACES)];
		struct sample sample = {.time = random_below(&seed, 1000), .count = 1, .event = event};
		sample.weight = 1 + random_below(&seed, 1000);
		sample.stack = profile_stack(p, frames, depth);
		sample.thread = 1 + random_below(&seed, THREADS);
		sample.labels = profile_printf(p, "k=%u", random_below(&seed, 2));
		sample.cpu = (uint16_t)random_below(&seed, 3);
		profile_add_sample(p, sample);
	}
}

static string_id label_of(struct profile *p, const struct keys *keys, struct place place)
{
	const char *label = "";
	for (size_t i = 0; i < keys->len; i++)
		label = arena_printf(&p->arena, "%s|%s", label, key_label(keys->at[i], p, place, &p->arena));
	return profile_string(p, label);
}

static void check_against_plain_sums(struct profile *p, struct keys keys)
{
	SCOPED(map_deinit) struct map self = {0}, inclusive = {0}, last_sample = {0};
	VEC_EACH(sample, &p->samples.rows) {
		for (size_t i = 0; i < samples_depth(&p->samples, sample->stack); i++) {
			struct place place = {samples_frames(&p->samples, sample->stack)[i], sample->thread,
					      sample->labels, sample->cpu};
			string_id label = label_of(p, &keys, place);
			*map_at(&self, label) += i ? 0 : sample->weight;
			*map_at(&inclusive, label) +=
				map_get(&last_sample, label) == (uintptr_t)sample ? 0 : sample->weight;
			*map_at(&last_sample, label) = (uintptr_t)sample;
		}
	}
	SCOPED(hotspots_deinit) struct hotspots hotspots = hotspots_of(p, keys, 0, true);
	uint64_t sum = 0;
	for (size_t row = 0; row < hotspots.rows.len; row++) {
		const struct figures *figures = hotspot_figures(&hotspots, row);
		string_id label = label_of(p, &keys, hotspots.rows.at[row].place);
		assert_int_equal(figures->self.cost, map_get(&self, label));
		assert_int_equal(figures->inclusive, map_get(&inclusive, label));
		assert_in_range(figures->inclusive, figures->self.cost, p->events.at[0].total.cost);
		sum += figures->self.cost;
	}
	assert_int_equal(sum, p->events.at[0].total.cost);
}

TEST(every_key_and_pair_of_keys_equals_the_plain_sums)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		SCOPED(profile_deinit) struct profile p;
		make_profile(&p, seed);
		for (enum key key = 0; key < KEY_COUNT; key++) {
			enum key other = (enum key)((key + 1 + seed % (KEY_COUNT - 1)) % KEY_COUNT);
			check_against_plain_sums(&p, seed % 4 ? KEYS_OF(key, other) : KEYS_OF(key));
		}
	}
}

// Equal for profiles with equal figures under these keys, whatever their ids and order.
static uint64_t digest(struct profile *p, struct keys keys, bool inclusive)
{
	SCOPED(hotspots_deinit) struct hotspots hotspots = hotspots_of(p, keys, 0, inclusive);
	uint64_t sum = 0;
	for (size_t row = 0; row < hotspots.rows.len; row++) {
		string_id id = label_of(p, &keys, hotspots.rows.at[row].place);
		const struct figures *figures = hotspot_figures(&hotspots, row);
		uint64_t label = hash_bytes(p->strings.at[id].ptr, p->strings.at[id].len);
		sum += label * figures->self.cost +
		       hash_u64(label) * (figures->self.samples + (inclusive ? figures->inclusive << 20 : 0));
	}
	return sum;
}

static uint64_t full_digest(struct profile *p)
{
	return digest(p, KEYS_OF(KEY_FUNCTION, KEY_LINE, KEY_THREAD, KEY_CPU), true);
}

TEST(a_graph_keeps_function_costs_and_no_estimate_passes_the_total)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		SCOPED(profile_deinit) struct profile p;
		make_profile(&p, seed);
		uint64_t by_function = digest(&p, KEYS_OF(KEY_FUNCTION, KEY_CPU), true),
			 by_line = digest(&p, KEYS_OF(KEY_LINE), false);
		graph_from_stacks(&p, CHARGE_OUTERMOST);
		assert_int_equal(digest(&p, KEYS_OF(KEY_FUNCTION, KEY_CPU), true), by_function);
		for (enum key key = 0; key < KEY_COUNT; key++) {
			SCOPED(hotspots_deinit) struct hotspots hotspots = hotspots_of(&p, KEYS_OF(key), 0, true);
			VEC_EACH(figures, &hotspots.figures)
				assert_in_range(figures->inclusive, figures->self.cost, p.events.at[0].total.cost);
		}
		unfold_graph(&p);
		assert_int_equal(digest(&p, KEYS_OF(KEY_LINE), false), by_line);
	}
}

TEST(the_first_rows_are_those_of_the_whole_order)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		SCOPED(profile_deinit) struct profile p;
		make_profile(&p, seed);
		SCOPED(hotspots_deinit)
		struct hotspots hotspots = hotspots_of(&p, KEYS_OF(KEY_FUNCTION, KEY_THREAD), 0, true);
		enum order order = (enum order)(seed % ORDER_NAME);
		SCOPED_VEC vec_u32 all = hotspots_order(&hotspots, order),
				   first = hotspots_first(&hotspots, order, 1 + seed);
		assert_in_range(first.len, 1 + seed, all.len);
		assert_memory_equal(first.at, all.at, first.len * sizeof *all.at);
	}
}

static void check_margin(struct profile *p, enum key key, const vec_heading *headings)
{
	SCOPED(hotspots_deinit) struct hotspots hotspots = hotspots_of(p, KEYS_OF(key), 0, false);
	size_t matched = 0;
	for (size_t row = 0; row < hotspots.rows.len; row++) {
		VEC_EACH(heading, headings) {
			if (strcmp(heading->label, key_label(key, p, hotspots.rows.at[row].place, &p->arena)))
				continue;
			assert_int_equal(heading->total, hotspot_figures(&hotspots, row)->self.cost);
			matched++;
		}
	}
	assert_int_equal(matched, headings->len);
}

TEST(the_margins_of_a_matrix_are_the_tables_of_its_keys)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		SCOPED(profile_deinit) struct profile p;
		make_profile(&p, seed);
		enum key down = (enum key)(seed % KEY_COUNT), across = (enum key)((seed + 3) % KEY_COUNT);
		SCOPED(matrix_deinit)
		struct matrix whole = matrix_compute(&p, 0, down, across, 0, 0),
			      cut = matrix_compute(&p, 0, down, across, 2, 1);
		check_margin(&p, down, &whole.rows);
		check_margin(&p, across, &whole.columns);
		uint64_t total = 0;
		for (size_t row = 0; row < cut.rows.len; row++) {
			uint64_t sum = 0;
			for (size_t column = 0; column < cut.columns.len; column++)
				sum += cut.cells[row * cut.columns.len + column];
			assert_int_equal(sum, cut.rows.at[row].total);
			total += sum;
		}
		assert_int_equal(total, p.events.at[0].total.cost);
	}
}

#define ONE(pattern)                            \
	{                                       \
		(const char *[]){pattern}, 1, 1 \
	}

TEST(filters_commute)
{
	const struct selection filters[] = {
		{.processes = ONE("p[02]")}, {.threads = ONE("t[0-3]")}, {.modules = ONE("m[01]")}, {.cpus = "0,2"},
		{.time = "@100ns..@800ns"},  {.focus = ONE("^C[01]")},   {.ignore = ONE("f7$")},
	};
	for (size_t a = 0; a < COUNT_OF(filters); a++) {
		for (size_t b = 0; b < a; b++) {
			SCOPED(profile_deinit) struct profile one, other;
			make_profile(&one, a * 10 + b);
			make_profile(&other, a * 10 + b);
			uint64_t unfiltered = full_digest(&one);
			struct error err;
			assert_true(selection_apply(&filters[a], &one, &err) &&
				    selection_apply(&filters[b], &one, &err));
			assert_true(selection_apply(&filters[b], &other, &err) &&
				    selection_apply(&filters[a], &other, &err));
			assert_int_equal(full_digest(&one), full_digest(&other));
			assert_int_not_equal(full_digest(&one), unfiltered);
		}
	}
}

static void merge(struct profile *sum, struct profile *first, struct profile *second)
{
	profile_init(sum, NEEDS);
	SCOPED(merger_deinit) struct merger merger = {.into = sum};
	const vec_event chosen = {(event_id[]){0}, 1, 1};
	merger_add_paired(&merger, first, &chosen);
	merger_add_paired(&merger, second, &chosen);
}

TEST(merging_is_associative_and_adds_up)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		SCOPED(profile_deinit) struct profile a, b, c, ab, bc, left, right;
		make_profile(&a, seed);
		make_profile(&b, seed + 100);
		make_profile(&c, seed + 200);
		struct keys keys = KEYS_OF(KEY_FUNCTION, KEY_THREAD);
		uint64_t apart = digest(&a, keys, true) + digest(&b, keys, true) + digest(&c, keys, true);
		if (seed % 2)
			graph_from_stacks(&c, CHARGE_OUTERMOST);
		merge(&ab, &a, &b);
		merge(&left, &ab, &c);
		merge(&bc, &b, &c);
		merge(&right, &a, &bc);
		assert_int_equal(full_digest(&left), full_digest(&right));
		assert_int_equal(digest(&left, keys, true), apart);
	}
}

static uint64_t cost_of_path(const struct profile *p, const function_id *path, size_t length, bool bottom_up)
{
	uint64_t cost = 0;
	VEC_EACH(sample, &p->samples.rows) {
		size_t depth = samples_depth(&p->samples, sample->stack), same = 0;
		const location_id *frames = samples_frames(&p->samples, sample->stack);
		while (same < MIN(depth, length) &&
		       p->locations.at[frames[bottom_up ? same : depth - 1 - same]].function == path[same])
			same++;
		cost += same == length ? sample->weight : 0;
	}
	return cost;
}

TEST(a_tree_node_costs_what_the_stacks_through_it_cost)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		SCOPED(profile_deinit) struct profile p;
		make_profile(&p, seed);
		SCOPED_VEC vec_tree_node nodes = tree_build(&p, &(struct tree_options){.bottom_up = seed % 2});
		function_id path[DEEPEST];
		uint64_t self = 0;
		VEC_EACH(node, &nodes) {
			path[node->depth] = node->function;
			assert_int_equal(node->inclusive.cost, cost_of_path(&p, path, node->depth + 1, seed % 2));
			self += node->self;
		}
		assert_int_equal(self, p.events.at[0].total.cost);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_key_and_pair_of_keys_equals_the_plain_sums),
		cmocka_unit_test(a_graph_keeps_function_costs_and_no_estimate_passes_the_total),
		cmocka_unit_test(the_margins_of_a_matrix_are_the_tables_of_its_keys),
		cmocka_unit_test(the_first_rows_are_those_of_the_whole_order),
		cmocka_unit_test(filters_commute),
		cmocka_unit_test(merging_is_associative_and_adds_up),
		cmocka_unit_test(a_tree_node_costs_what_the_stacks_through_it_cost),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
