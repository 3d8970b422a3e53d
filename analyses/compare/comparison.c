#include "analyses/compare/comparison.h"

#include <math.h>

#include "analyses/merge.h"
#include "model/base/sort.h"

static void merge_runs(struct comparison *c, const struct run *runs, size_t count)
{
	bool same_unit = true;
	for (size_t i = 0; i < count; i++)
		same_unit &=
			!strcmp(event_unit(runs[i].profile, runs[i].event), event_unit(runs[0].profile, runs[0].event));
	profile_init(&c->profile, runs[0].profile->needs & ~(unsigned)WITH_TIMES);
	SCOPED(merger_deinit) struct merger merger = {.into = &c->profile};
	for (size_t i = 0; i < count; i++) {
		struct profile *run = runs[i].profile;
		if (!same_unit)
			event_to_ns(run, runs[i].event);
		SCOPED_FREE event_id *event_map = mem_alloc(run->events.len, sizeof *event_map);
		memset(event_map, 0xFF, run->events.len * sizeof *event_map);
		event_map[runs[i].event] = merger_copy_event(&merger, run, runs[i].event);
		vec_push(&c->runs, event_map[runs[i].event]);
		merger_add(&merger, run, event_map);
	}
}

static const struct event *event_of_run(const struct comparison *c, size_t run)
{
	return &c->profile.events.at[c->runs.at[run]];
}

static void find_scales(struct comparison *c)
{
	double base_total = 0;
	for (size_t run = c->new_count; run < c->runs.len; run++)
		base_total += (double)event_of_run(c, run)->total.cost / (double)c->base_count;
	for (size_t run = 0; run < c->runs.len; run++) {
		double total = (double)event_of_run(c, run)->total.cost;
		vec_push(&c->scales, c->options.normalize && total > 0 && base_total > 0 ? base_total / total : 1);
	}
}

static uint64_t cost_in_run(const struct comparison *c, const struct figures *row, size_t run, bool inclusive)
{
	return inclusive ? MIN(row[run].inclusive, event_of_run(c, run)->total.cost) : row[run].self.cost;
}

uint64_t comparison_mean(const struct comparison *c, const struct figures *row, bool of_base, bool inclusive)
{
	size_t first = of_base ? c->new_count : 0, count = of_base ? c->base_count : c->new_count;
	long double sum = 0;
	for (size_t run = first; run < first + count; run++)
		sum += (long double)cost_in_run(c, row, run, inclusive) * c->scales.at[run];
	return count ? (uint64_t)fminl(roundl(sum / count), UINT64_MAX) : 0;
}

static double period_of(const struct event *event)
{
	return (double)event->total.cost / (double)MAX(event->total.samples, 1);
}

// Sample counts for the rule on single runs. A new sample stands for more or less than one of the base if the rates
// differ or the runs are scaled; its variance goes with the square of that.
static void count_samples(const struct comparison *c, const struct figures *row, struct change *change)
{
	static const double SAME_RATE = 0.1;
	for (size_t run = 0; run < c->runs.len && c->base_count; run++) {
		const struct event *event = event_of_run(c, run);
		if (!event->counts_samples || event->kind != EVENT_SAMPLED || !event->total.cost) {
			change->base_samples = -1;
			return;
		}
		double samples = c->options.inclusive ? (double)cost_in_run(c, row, run, true) / period_of(event)
						      : (double)row[run].self.samples;
		double weight = period_of(event) / period_of(event_of_run(c, c->new_count));
		weight = (fabs(weight - 1) < SAME_RATE ? 1 : weight) * c->scales.at[run];
		if (run >= c->new_count) {
			change->base_samples += samples * weight / (double)c->base_count;
		} else {
			change->new_samples += samples * weight / (double)c->new_count;
			change->new_sample_variance += samples * weight * weight / (double)c->new_count;
		}
	}
}

static void add_change(struct comparison *c, const struct figures *row, bool knows_inclusive)
{
	double *costs = arena_array(&c->profile.arena, c->runs.len, sizeof *costs);
	for (size_t run = 0; run < c->runs.len; run++)
		costs[run] = (double)cost_in_run(c, row, run, c->options.inclusive) * c->scales.at[run];
	struct change change = {
		.new_runs = costs,
		.base_runs = costs + c->new_count,
		.base = comparison_mean(c, row, true, c->options.inclusive),
		.new = comparison_mean(c, row, false, c->options.inclusive),
		.resolution = event_of_run(c, 0)->counts_samples ? period_of(event_of_run(c, 0)) * c->scales.at[0] : 1,
		.inclusive_rise = knows_inclusive ? (double)comparison_mean(c, row, false, true) -
							    (double)comparison_mean(c, row, true, true)
						  : NAN,
	};
	count_samples(c, row, &change);
	vec_push(&c->changes, change);
}

static void measure_unmatched(struct comparison *c)
{
	double unmatched = 0, all = 0;
	for (size_t row = 0; row < c->hotspots.rows.len; row++) {
		const struct figures *figures = hotspot_figures(&c->hotspots, row);
		double self = (double)comparison_mean(c, figures, true, false) +
			      (double)comparison_mean(c, figures, false, false);
		unmatched += c->changes.at[row].base && c->changes.at[row].new ? 0 : self;
		all += self;
	}
	c->unmatched_percent = all > 0 && c->base_count ? 100 * unmatched / all : NAN;
}

// By verdict, then by the size of the change, then by cost.
static void order_rows(struct comparison *c)
{
	SCOPED_VEC vec_keyed rows = {0};
	for (size_t row = 0; row < c->hotspots.rows.len; row++)
		if (c->changes.at[row].base || c->changes.at[row].new)
			vec_push(&rows, (struct keyed){.value = row});
	for (int pass = 0; pass < 3; pass++) {
		VEC_EACH(row, &rows) {
			const struct change *change = &c->changes.at[row->value];
			row->key = pass == 0   ? ~change->new
				   : pass == 1 ? ~cell_change(change->base, change->new).number
					       : change->verdict;
		}
		sort_keyed(rows.at, rows.len);
	}
	VEC_EACH(row, &rows)
		vec_push(&c->order, (uint32_t)row->value);
}

static bool all_know_callers(const struct run *runs, size_t count)
{
	bool known = true;
	for (size_t i = 0; i < count; i++) {
		const struct profile *profile = runs[i].profile;
		known &= profile->has & WITH_STACKS && (profile->shape == SHAPE_GRAPH || profile->needs & WITH_STACKS);
	}
	return known;
}

void comparison_init(struct comparison *c, const struct run *runs, size_t new_count, size_t base_count,
		     const struct compare_options *options)
{
	*c = (struct comparison){.new_count = new_count, .base_count = base_count, .options = *options};
	bool knows_callers = all_know_callers(runs, new_count + base_count);
	match_runs(runs, new_count + base_count, options->exact_names);
	merge_runs(c, runs, new_count + base_count);
	find_scales(c);
	enum event_kind kind = EVENT_EXACT;
	SCOPED_FREE struct figures *totals = mem_zeroed(c->runs.len, sizeof *totals);
	for (size_t run = 0; run < c->runs.len; run++) {
		const struct event *event = event_of_run(c, run);
		kind = MIN(kind, event->kind);
		totals[run] = (struct figures){event->total, event->total.cost};
	}
	c->method = method_for(kind, base_count, new_count);
	// Exact counts need inclusive costs to tell a move from a regression.
	bool inclusive = options->inclusive || (c->method == METHOD_EXACT && knows_callers);
	c->hotspots = hotspots_compute(&c->profile, &options->keys, &c->runs, inclusive);
	for (size_t row = 0; row < c->hotspots.rows.len; row++)
		add_change(c, hotspot_figures(&c->hotspots, row), c->hotspots.has_inclusive && !c->hotspots.estimated);
	add_change(c, totals, false);
	judge_changes(c->changes.at, c->changes.len, c->method, base_count, new_count, options->thresholds);
	measure_unmatched(c);
	order_rows(c);
}

void comparison_deinit(struct comparison *c)
{
	profile_deinit(&c->profile);
	hotspots_deinit(&c->hotspots);
	vec_free(&c->runs);
	vec_free(&c->scales);
	vec_free(&c->changes);
	vec_free(&c->order);
}

// What rounding takes from one cost is given to the next, so that sums stay right.
static uint64_t scaled(uint64_t cost, double factor, long double *owed)
{
	long double exact = (long double)cost * factor + *owed, whole = fminl(fmaxl(roundl(exact), 0), UINT64_MAX);
	*owed = exact - whole;
	return (uint64_t)whole;
}

void comparison_as_profile(struct comparison *c, struct profile *out)
{
	struct profile *all = &c->profile;
	profile_init(out, all->needs);
	SCOPED(merger_deinit) struct merger merger = {.into = out};
	for (int side = 0; side < 2; side++) {
		event_id id = merger_copy_event(&merger, all, 0);
		struct event *event = &out->events.at[id];
		event->description = profile_printf(out, "%s, %s", event_name(all, 0), side ? "new" : "base");
		event->name = profile_string(out, side ? "new" : "base");
		event->counts_samples = event->cpu_time = event->derived = event->restates = false;
	}
	out->default_event = out->events.at[1].name;

	SCOPED_FREE event_id *side_of_run = mem_alloc(c->runs.len, sizeof *side_of_run);
	SCOPED_FREE double *factors = mem_alloc(c->runs.len, sizeof *factors);
	for (size_t run = 0; run < c->runs.len; run++) {
		side_of_run[run] = run < c->new_count;
		factors[run] = c->scales.at[run] / (double)(run < c->new_count ? c->new_count : c->base_count);
		VEC_EACH(arc, &all->events.at[run].arcs)
			arc->cost = scaled(arc->cost, factors[run], &(long double){0});
	}
	long double owed[2] = {0};
	VEC_EACH(sample, &all->samples.rows)
		sample->weight = scaled(sample->weight, factors[sample->event], &owed[side_of_run[sample->event]]);
	merger_add(&merger, all, side_of_run);
}
