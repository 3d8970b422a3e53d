#include "cli/compare.h"

#include "analyses/health.h"
#include "cli/messages.h"
#include "cli/present.h"
#include "exporters/report/findings.h"
#include "importers/identify.h"
#include "importers/symbols/cache.h"
#include "model/base/parallel.h"

enum { USUAL_ROWS = 25 };

bool find_runs(const char *path, const struct options *options, struct captures *out, struct error *err)
{
	return find_captures(&(vec_string){&path, 1, 1}, CAPTURES_AS_RUNS, options, out, err);
}

struct loading {
	VEC(struct capture *) captures;
	struct options options;
	unsigned needs;
	struct loaded *runs;
	struct error *errors; // empty for a run that loaded
	vec_miss *misses;
};

static void load_run(void *context, size_t run)
{
	const struct loading *loading = context;
	struct options options = loading->options;
	options.selection.no_idle = true;
	options.selection.misses = &loading->misses[run];
	struct error err;
	if (!load_captures(loading->captures.at[run], 1, &options, loading->needs, &loading->runs[run], &err) ||
	    !require_costs(&loading->runs[run], &err))
		loading->errors[run] = err;
}

static bool has_missed(const vec_miss *misses, const char *pattern)
{
	VEC_EACH(miss, misses)
		if (miss->pattern == pattern)
			return true;
	return false;
}

// A pattern has to match in one run at least.
static bool all_runs_loaded(const struct loading *loading, struct error *err)
{
	size_t count = loading->captures.len;
	VEC_EACH(miss, &loading->misses[0]) {
		size_t run = 1;
		while (run < count && has_missed(&loading->misses[run], miss->pattern))
			run++;
		if (run == count)
			return fail(err, "%s: %s", loading->captures.at[0]->name, miss->why.text);
	}
	for (size_t run = 0; run < count; run++)
		if (*loading->errors[run].text)
			return fail(err, "%s", loading->errors[run].text);
	return true;
}

static bool load_runs(struct loading *loading, struct sides *out, struct error *err)
{
	size_t count = loading->captures.len;
	if (count > LIMIT_EVENTS)
		return fail(err, "%zu runs are more than the limit of %u; compare fewer", count, LIMIT_EVENTS);
	struct request *request = &loading->options.request;
	unsigned jobs = request->jobs;
	struct symbol_cache *own_cache =
		request->symbol_cache || count <= 2 ? NULL : symbol_cache_create(SYMBOL_CACHE_BYTES);
	request->symbol_cache = own_cache ? own_cache : request->symbol_cache;
	request->jobs = MAX(jobs / (unsigned)MAX(count, 1), 1);

	SCOPED_FREE struct error *errors = loading->errors = mem_zeroed(count, sizeof *errors);
	SCOPED_FREE vec_miss *misses = loading->misses = mem_zeroed(count, sizeof *misses);
	vec_extend(&out->runs, count);
	loading->runs = out->runs.at;
	parallel_for(jobs, count, load_run, loading);
	if (own_cache)
		symbol_cache_destroy(own_cache);
	bool ok = all_runs_loaded(loading, err);
	for (size_t run = 0; run < count; run++)
		vec_free(&misses[run]);
	return ok;
}

static bool require_inclusive_costs(const struct loaded *run, struct error *err)
{
	return run->profile.states_inclusive || require_callers(run, err) || blame(run, err);
}

static bool prepare_run(struct sides *sides, struct loaded *run, const struct compare_options *compare,
			const struct options *options, struct error *err)
{
	const struct loaded *first = sides->runs.at;
	if (run->events.len > 1)
		return fail(err, "a comparison is of one event; give --event one name, or a pair as A=B");
	if (run != first && !options->events && !pair_event(first, first->events.at[0], run, &run->events.at[0], err))
		return false;
	if (!keys_available(&compare->keys, &run->profile, err))
		return blame(run, err);
	if (compare->inclusive && !require_inclusive_costs(run, err))
		return false;
	struct health health = health_of(&run->profile, run->events.at[0]);
	health_note_missing_files(&health, &run->profile);
	return true;
}

static bool load_sides(struct capture *new, size_t new_count, struct captures *base, const struct options *options,
		       unsigned needs, struct sides *out, struct error *err)
{
	struct compare_options *compare = &out->comparison.options;
	*compare = (struct compare_options){
		.inclusive = options->inclusive,
		.normalize = options->normalize,
		.exact_names = options->exact_names,
		.thresholds = {options->threshold, options->total_threshold, options->min_share, options->significance},
	};
	if (options->self && options->inclusive)
		return fail(err, "--self and --inclusive exclude each other; give one");
	if (!keys_parse(options->by ? options->by : "function", &compare->keys, err))
		return false;

	struct loading loading = {.options = *options};
	for (size_t i = 0; i < new_count + base->found.len; i++)
		vec_push(&loading.captures, i < new_count ? &new[i] : &base->found.at[i - new_count]);
	loading.needs = needs | keys_needs(&compare->keys) | WITH_CALLS | WITH_ALL_EVENTS;
	loading.needs |= (compare->inclusive ? WITH_STACKS : 0U) |
			 (options->format == FORMAT_TEXT || options->format == FORMAT_MARKDOWN ? 0U : WITH_FILES);
	out->new_count = new_count;
	bool ok = load_runs(&loading, out, err);
	vec_free(&loading.captures);
	for (size_t run = 0; ok && run < out->runs.len; run++)
		ok = prepare_run(out, &out->runs.at[run], compare, options, err);
	return ok;
}

static struct run run_of(struct loaded *loaded)
{
	return (struct run){&loaded->profile, loaded->events.at[0]};
}

static bool judge_sides(struct sides *sides, bool quiet, struct error *err)
{
	SCOPED_VEC VEC(struct run) runs = {0};
	VEC_EACH(run, &sides->runs)
		vec_push(&runs, run_of(run));
	struct compare_options compare = sides->comparison.options;
	comparison_init(&sides->comparison, runs.at, sides->new_count, runs.len - sides->new_count, &compare);
	if (sides->comparison.profile.fault)
		return fail(err, "%s: %s", sides->runs.at->name, sides->comparison.profile.fault);
	say_notes(&sides->comparison.profile, quiet);
	return true;
}

bool compare_sides(struct capture *new, size_t new_count, struct captures *base, const struct options *options,
		   unsigned needs, struct sides *out, struct error *err)
{
	return load_sides(new, new_count, base, options, needs, out, err) && judge_sides(out, options->quiet, err);
}

void sides_deinit(struct sides *sides)
{
	VEC_EACH(run, &sides->runs)
		loaded_deinit(run);
	vec_free(&sides->runs);
	comparison_deinit(&sides->comparison);
}

bool load_rules(const struct options *options, struct rules *rules, struct error *err)
{
	if (!options->rules)
		return true;
	SCOPED(input_deinit) struct input in = input_at(options->rules);
	if (!input_load(&in, &options->request, err))
		return false;
	const char *advice = advice_on_look_alike(in.data);
	return advice ? fail_at(err, &in, 0, "%s", advice)
		      : rules_parse(bytes_as_text(in.data), options->rules, rules, err);
}

// A gate that passes on nothing, or on half a capture, is worse than none.
static bool can_be_judged(const struct loaded *run, struct error *err)
{
	if (run->profile.partial)
		return fail(err, "%s: the capture is partial, so no verdict is safe; record it again", run->name);
	return run->profile.events.at[run->events.at[0]].total.cost ||
	       fail(err, "%s: it has no cost of %s; check that the workload ran", run->name,
		    event_name(&run->profile, run->events.at[0]));
}

static bool write_verdict(const struct sides *sides, const struct gate *gate, const struct options *options,
			  const char *path, struct error *err)
{
	if (options->format == FORMAT_JUNIT || options->format == FORMAT_GITHUB) {
		SCOPED(output_deinit) struct output out = {0};
		if (!open_result(&out, options, path, err))
			return false;
		if (options->format == FORMAT_JUNIT)
			gate_write_junit(gate, sides->runs.at->name, &out);
		else
			gate_write_github(gate, &out);
		return output_commit(&out, err);
	}
	SCOPED(report_deinit) struct report report = {0};
	comparison_report(&sides->comparison, row_limit(options, USUAL_ROWS),
			  is_for_people(options) && options->rows == NOT_GIVEN, &report);
	gate_report(gate, &report);
	return write_report(&report, options, path, err);
}

bool check_runs(struct capture *new, size_t new_count, const char *baseline, const struct rules *rules,
		const struct options *options, const char *path, struct gate *gate, struct error *err)
{
	SCOPED(captures_deinit) struct captures base = {0};
	SCOPED(sides_deinit) struct sides sides = {0};
	if ((baseline && !find_runs(baseline, options, &base, err)) ||
	    !load_sides(new, new_count, &base, options, rules_needs(rules), &sides, err))
		return false;
	for (size_t i = 0; i < sides.runs.len; i++) {
		struct loaded *run = &sides.runs.at[i];
		if (!can_be_judged(run, err) ||
		    (rules_limit_inclusive_cost(rules) && !require_inclusive_costs(run, err)) ||
		    (i < new_count && !gate_check_health(gate, rules, run_of(run), run->name, err)))
			return false;
	}
	return judge_sides(&sides, options->quiet, err) && gate_check_costs(gate, rules, &sides.comparison, err) &&
	       write_verdict(&sides, gate, options, path, err);
}

enum status status_of(enum outcome outcome)
{
	return outcome == OUTCOME_REGRESSION     ? STATUS_REGRESSION
	       : outcome == OUTCOME_INCONCLUSIVE ? STATUS_INCONCLUSIVE
						 : STATUS_DONE;
}
