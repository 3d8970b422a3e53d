#include "importers/pprof/prune.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "importers/symbols/naming.h"

// The patterns come from the file, so the work that they can cause is bounded.
enum { MATCH_STEPS = 100000 };

struct matcher {
	pcre2_code *drop, *keep;
	pcre2_match_data *data;
	pcre2_match_context *context;
	bool failed;
};

// What becomes of a location.
struct verdict {
	bool ends_stack;
	bool goes; // else it stays as `rest`: itself, or the callers of an inlined call that matched
	location_id rest;
};

static pcre2_code *compile(const char *pattern)
{
	int error;
	PCRE2_SIZE offset;
	return pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_ANCHORED | PCRE2_ENDANCHORED, &error,
			     &offset, NULL);
}

static bool matches(struct matcher *matcher, const pcre2_code *pattern, struct text name)
{
	if (matcher->failed)
		return false;
	int result = pcre2_match(pattern, (PCRE2_SPTR)name.ptr, name.len, 0, 0, matcher->data, matcher->context);
	matcher->failed = result < PCRE2_ERROR_NOMATCH;
	return result >= 0;
}

static struct text without_parameters(struct text name)
{
	struct text rest = name;
	while (rest.len && *rest.ptr != '(')
		if (!text_eat(&rest, "(anonymous namespace)") && !text_eat(&rest, "operator()"))
			rest = text_skip(rest, 1);
	return text_between(name.ptr, rest.ptr);
}

// For each function, whether it is dropped; NULL if a pattern is unusable. The caller frees.
static bool *dropped_functions(const struct profile *profile, const struct pruning *pruning)
{
	struct matcher matcher = {compile(pruning->drop), compile(pruning->keep), pcre2_match_data_create(1, NULL),
				  pcre2_match_context_create(NULL)};
	if (!matcher.data || !matcher.context)
		mem_exhausted();
	pcre2_set_match_limit(matcher.context, MATCH_STEPS);
	matcher.failed = !matcher.drop || !matcher.keep;
	bool *dropped = mem_zeroed(profile->functions.len, sizeof *dropped);
	for (size_t id = 0; id < profile->functions.len && !matcher.failed; id++) {
		const struct function *function = &profile->functions.at[id];
		struct text name = without_parameters(profile->strings.at[function->name]);
		dropped[id] = !function->unnamed && matches(&matcher, matcher.drop, name) &&
			      !matches(&matcher, matcher.keep, name);
	}
	pcre2_code_free(matcher.drop);
	pcre2_code_free(matcher.keep);
	pcre2_match_data_free(matcher.data);
	pcre2_match_context_free(matcher.context);
	if (!matcher.failed)
		return dropped;
	free(dropped);
	return NULL;
}

static struct verdict judge(struct profile *profile, const bool *dropped, location_id id)
{
	struct location location = profile->locations.at[id];
	if (dropped[location.function])
		return (struct verdict){.ends_stack = true, .goes = true};
	for (size_t i = location.inlined_count; i--;) {
		const struct inlined_call *call = &profile->inlined.at[location.first_inlined + i];
		if (!dropped[call->function])
			continue;
		SCOPED_VEC VEC(struct inlined_call) callers = {0};
		vec_append(&callers, call + 1, location.inlined_count - i - 1);
		location.file = call->file;
		location.line = call->line;
		return (struct verdict){true, false,
					profile_inlined_location(profile, location, callers.at, callers.len)};
	}
	return (struct verdict){.rest = id};
}

// Gives how many frames go from the leaf end, and may replace the new leaf.
static size_t prune_stack(const struct verdict *verdicts, location_id *frames, size_t depth)
{
	while (depth && verdicts[frames[depth - 1]].ends_stack)
		depth--;
	while (depth && !verdicts[frames[depth - 1]].ends_stack)
		depth--;
	if (!depth || verdicts[frames[depth - 1]].goes)
		return depth;
	frames[depth - 1] = verdicts[frames[depth - 1]].rest;
	return depth - 1;
}

void prune_frames(struct profile *profile, unsigned needs, struct pruning pruning)
{
	name_profile(profile, pruning.want, pruning.capture_path);
	SCOPED_FREE bool *dropped = dropped_functions(profile, &pruning);
	if (!dropped)
		profile_note(profile, "its drop_frames or keep_frames pattern is invalid or too slow, so no frames "
				      "were dropped; use --hide to leave some out");
	size_t locations = profile->locations.len;
	SCOPED_FREE struct verdict *verdicts = mem_zeroed(locations, sizeof *verdicts);
	for (location_id id = 0; dropped && id < locations; id++)
		verdicts[id] = judge(profile, dropped, id);

	profile->needs = needs;
	SCOPED(samples_deinit) struct samples old = profile_take_samples(profile);
	SCOPED_FREE stack_id *pruned = mem_alloc(old.stacks.len, sizeof *pruned);
	for (stack_id id = 0; id < old.stacks.len; id++) {
		location_id *frames = old.frames.at + old.stacks.at[id].start;
		size_t depth = samples_depth(&old, id), gone = prune_stack(verdicts, frames, depth);
		pruned[id] = profile_stack(profile, frames + gone, depth - gone);
	}
	VEC_EACH(sample, &old.rows) {
		sample->stack = pruned[sample->stack];
		profile_add_sample(profile, *sample);
	}
}
