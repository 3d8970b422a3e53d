#include "cli/load.h"

#include <libgen.h>
#include <sys/stat.h>

#include "analyses/merge.h"
#include "analyses/rewrite.h"
#include "model/base/file.h"

static bool is_file(uint64_t identity, const char *path)
{
	return path && file_identity(path) == identity;
}

static bool check_output(const struct options *options, const struct captures *captures, struct error *err)
{
	struct stat status;
	const char *path = options->output;
	if (!path || !strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode))
		return true;
	// Where a whole folder is one capture, its files are called data, data.0 and so on.
	SCOPED_FREE char *copy = mem_printf("%s", path);
	uint64_t file = file_identity(path),
		 folder = file_name_matches(path, "data data.[0-9]*") ? file_identity(dirname(copy)) : file;
	bool clash = is_file(file, options->request.exe) || is_file(file, options->rules);
	VEC_EACH(capture, &captures->found)
		VEC_EACH(in, &capture->inputs)
			clash |= is_file(file, in->path) || is_file(folder, in->path);
	return !clash || fail(err, "%s: the output is also an input; choose another name with -o", path);
}

bool find_captures(const vec_string *paths, enum capture_use use, const struct options *options, struct captures *out,
		   struct error *err)
{
	captures_find(paths, use, &options->request, out);
	return captures_all_good(out, err) && check_output(options, out, err);
}

bool blame(const struct loaded *loaded, struct error *err)
{
	error_prefix(err, loaded->name);
	return false;
}

static bool load_one(struct capture *capture, const struct options *options, unsigned needs, struct loaded *out,
		     struct error *err)
{
	profile_init(&out->profile, needs);
	out->name = arena_text(&out->profile.arena, text_of(capture->name));
	if (!capture_read(capture, &options->request, &out->profile, err))
		return false;
	if (options->inline_calls)
		expand_inlined_calls(&out->profile);
	return events_choose(&out->profile, options->events, &out->events, err) || blame(out, err);
}

bool pair_event(const struct loaded *first, event_id event, struct loaded *other, event_id *partner, struct error *err)
{
	if (events_pair(&other->profile, &first->profile, event, partner))
		return true;
	if (!other->events.len)
		return require_costs(other, err);
	const char *name = event_name(&first->profile, event),
		   *other_name = event_name(&other->profile, other->events.at[0]);
	return fail(err,
		    "%s measures %s and %s measures %s, which do not pair; if they mean the same, say --event %s=%s",
		    first->name, name, other->name, other_name, name, other_name);
}

static bool merge_captures(struct capture *captures, size_t count, const struct options *options, unsigned needs,
			   struct loaded *out, struct error *err)
{
	profile_init(&out->profile, needs);
	out->name = arena_text(&out->profile.arena, text_of(captures->name));
	SCOPED(merger_deinit) struct merger merger = {.into = &out->profile};
	for (size_t i = 0; i < count; i++) {
		SCOPED(loaded_deinit) struct loaded part = {0};
		if (!load_one(&captures[i], options, needs, &part, err))
			return false;
		if (!options->events && out->events.len && part.events.len &&
		    !pair_event(out, 0, &part, &part.events.at[0], err))
			return false;
		// A capture without events adds no cost, and must not take the place of the chosen ones.
		if (!part.events.len)
			events_keep(&part.profile, &part.events);
		merger_add_paired(&merger, &part.profile, &part.events);
		while (out->events.len < part.events.len) {
			event_id next = (event_id)out->events.len;
			vec_push(&out->events, next);
		}
	}
	out->name = arena_printf(&out->profile.arena, "%s and %zu more", captures->name, count - 1);
	return true;
}

bool load_captures(struct capture *captures, size_t count, const struct options *options, unsigned needs,
		   struct loaded *out, struct error *err)
{
	needs |= selection_needs(&options->selection);
	needs |= options->events || count > 1 ? WITH_ALL_EVENTS : 0U;
	needs |= options->inline_calls ? WITH_INLINES : 0U;
	if (!(count == 1 ? load_one(captures, options, needs, out, err)
			 : merge_captures(captures, count, options, needs, out, err)))
		return false;
	out->capture_count = count;
	progress_begin(options->request.progress, "analysing", 0);
	unsigned had = out->profile.has;
	if (out->profile.samples.rows.len && !selection_apply(&options->selection, &out->profile, err))
		return blame(out, err);
	out->selection_took_callers = had & ~out->profile.has & WITH_STACKS;
	return !out->profile.fault || fail(err, "%s: %s", out->name, out->profile.fault);
}

bool load_inputs(const struct options *options, unsigned needs, struct loaded *out, struct error *err)
{
	SCOPED(captures_deinit) struct captures captures = {0};
	return find_captures(&options->inputs, CAPTURES_MERGED, options, &captures, err) &&
	       load_captures(captures.found.at, captures.found.len, options, needs, out, err);
}

void loaded_deinit(struct loaded *loaded)
{
	profile_deinit(&loaded->profile);
	vec_free(&loaded->events);
}

bool require_callers(const struct loaded *loaded, struct error *err)
{
	if (loaded->selection_took_callers)
		return fail(err, "a call graph cannot tell how much of a call was idle or fell in a module; drop "
				 "--module, or convert the capture again with --no-idle");
	return profile_require(&loaded->profile, WITH_STACKS, err);
}

bool require_costs(const struct loaded *loaded, struct error *err)
{
	const struct profile *profile = &loaded->profile;
	// Rows without cost are results too: lines that never ran, or the call counts of a run too short to be sampled.
	for (size_t i = 0; loaded->events.len && i < profile->samples.rows.len; i++)
		if (profile->samples.rows.at[i].event == loaded->events.at[0])
			return true;
	SCOPED(arena_deinit) struct arena arena = {0};
	const char *others = events_list(profile, &loaded->events, &arena);
	if (loaded->events.len && profile->arcs.len && profile->has & WITH_CALLS && !*others)
		return true;
	if (profile->why_empty)
		return fail(err, "%s: %s", loaded->name, profile_text(profile, profile->why_empty));
	if (*others)
		return fail(err, "%s: there are no samples of %s; choose one of %s with --event", loaded->name,
			    loaded->events.len ? event_name(profile, loaded->events.at[0]) : "the usual event", others);
	return fail(err, "%s: it holds no samples or costs; record again, with a longer run", loaded->name);
}
