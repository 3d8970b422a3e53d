#include "importers/gcov/coverage.h"

#include <limits.h>

#include "importers/symbols/demangle.h"
#include "model/graph.h"

enum { LINE_FOUND = 1, LINE_HIT };

static event_id add_event(struct profile *profile, const char *name, const char *description)
{
	struct event event = {.name = profile_string(profile, name), .kind = EVENT_EXACT};
	event.description = profile_string(profile, description);
	return profile_add_event(profile, event);
}

void coverage_init(struct coverage *coverage, struct profile *profile)
{
	*coverage = (struct coverage){.profile = profile};
	coverage->executions = add_event(profile, "executions", "how often lines ran: counts, not time");
	profile->default_event = profile->events.at[coverage->executions].name;
	profile->shape = SHAPE_GRAPH;
}

void coverage_deinit(struct coverage *coverage)
{
	map_deinit(&coverage->name_of_symbol);
	map_deinit(&coverage->lines);
	keyset_deinit(&coverage->branch_keys);
	vec_free(&coverage->branches);
}

static string_id readable_name(struct coverage *coverage, string_id symbol)
{
	uint64_t *name = map_at(&coverage->name_of_symbol, symbol);
	if (!*name) {
		SCOPED_FREE char *readable = demangle(profile_text(coverage->profile, symbol));
		*name = readable ? profile_string(coverage->profile, readable) : symbol;
	}
	return (string_id)*name;
}

function_id coverage_function(struct coverage *coverage, string_id symbol, string_id file, uint32_t line)
{
	struct profile *profile = coverage->profile;
	struct function function = {.symbol = symbol, .file = file, .line = line};
	function.name = symbol ? readable_name(coverage, symbol)
			       : profile_printf(profile, "[%.*s]", TEXT_ARG(text_base_name(profile->strings.at[file])));
	return profile_function(profile, function);
}

static uint64_t not_negative(struct coverage *coverage, int64_t count)
{
	coverage->negative_counts += count < 0;
	return count < 0 ? 0 : (uint64_t)count;
}

void coverage_add_calls(struct coverage *coverage, function_id function, int64_t count)
{
	struct profile *profile = coverage->profile;
	struct arc entry = {.callee = graph_entry(profile, function), .cpu = NO_CPU};
	entry.calls = not_negative(coverage, count);
	profile_add_arc(profile, entry);
	profile->has |= WITH_CALLS;
}

static void charge(struct coverage *coverage, struct place place, event_id event, uint64_t cost)
{
	struct profile *profile = coverage->profile;
	if (!(profile->needs & WITH_LINES))
		place.line = 0;
	if (memcmp(&place, &coverage->last_place, sizeof place) != 0) {
		coverage->last_place = place;
		coverage->last_location = profile_location(profile, place.function, place.file, place.line, NO_ADDRESS);
	}
	profile_add_cost(profile, coverage->last_location, 0, event, (struct tally){.cost = cost});
}

void coverage_add_line(struct coverage *coverage, struct place place, int64_t count)
{
	charge(coverage, place, coverage->executions, not_negative(coverage, count));
	if (!(coverage->profile->needs & WITH_DETAILS))
		return;
	uint64_t *state = map_at(&coverage->lines, pair_key(place.file, place.line));
	coverage->lines_found += !*state;
	coverage->lines_hit += count > 0 && *state != LINE_HIT;
	*state = MAX(*state, count > 0 ? LINE_HIT : LINE_FOUND);
}

void coverage_add_branch(struct coverage *coverage, struct place place, uint32_t which, int64_t count)
{
	coverage->has_branches = true;
	if (!coverage_wants_branches(coverage->profile))
		return;
	const uint32_t key[] = {place.function, place.file, place.line, which};
	uint32_t id = keyset_intern(&coverage->branch_keys, key, sizeof key);
	if (id == coverage->branches.len)
		vec_push(&coverage->branches, (struct branch_total){.place = place});
	profile_sum(coverage->profile, &coverage->branches.at[id].count, not_negative(coverage, count));
}

static void finish_branches(struct coverage *coverage)
{
	struct profile *profile = coverage->profile;
	if (!coverage->branches_uncounted) {
		event_id taken = add_event(profile, "branches", "how often conditions were decided: counts, not time");
		VEC_EACH(branch, &coverage->branches)
			charge(coverage, branch->place, taken, branch->count);
	}
	event_id untaken = add_event(profile, "untaken-branches", "outcomes of conditions that never came about");
	VEC_EACH(branch, &coverage->branches)
		charge(coverage, branch->place, untaken, !branch->count);
	if (profile->needs & WITH_DETAILS) {
		profile_count_detail(profile, "branches.found", coverage->branches.len);
		profile_count_detail(profile, "branches.hit",
				     coverage->branches.len - profile->events.at[untaken].total.cost);
	}
}

static void count_details(const struct coverage *coverage)
{
	struct profile *profile = coverage->profile;
	profile_count_detail(profile, "lines.found", coverage->lines_found);
	profile_count_detail(profile, "lines.hit", coverage->lines_hit);
	if (!(profile->has & WITH_CALLS))
		return;
	uint64_t entered = 0;
	VEC_EACH(entry, &profile->arcs)
		entered += entry->calls > 0;
	profile_count_detail(profile, "functions.found", profile->arcs.len);
	profile_count_detail(profile, "functions.hit", entered);
}

void coverage_finish(struct coverage *coverage)
{
	struct profile *profile = coverage->profile;
	if (profile->needs & WITH_DETAILS)
		count_details(coverage);
	if (coverage->has_branches)
		finish_branches(coverage);
	profile_count_skipped(profile, "negative counts", coverage->negative_counts);
	if (coverage->negative_counts)
		profile_note(profile,
			     "negative counts, which come from racing threads, fork or longjmp, are taken as 0; "
			     "build a threaded program with -fprofile-update=atomic");
	if (profile->events.at[coverage->executions].total.cost)
		return;
	const char *why = coverage->lacks_counters ? "there is no .gcda file beside the .gcno" : "all counts are 0";
	profile->why_empty = profile_printf(
		profile, "no line was executed: %s; run the program to a normal exit, which writes the counts", why);
	if (profile->samples.rows.len)
		profile_note(profile, "%s", profile_text(profile, profile->why_empty));
}

bool coverage_is_absolute(struct text path)
{
	return text_starts(path, "/") || text_starts(path, "\\") || (path.len > 1 && path.ptr[1] == ':');
}

char *coverage_path(struct text folder, struct text name)
{
	bool joined = folder.len && folder.len < PATH_MAX && !coverage_is_absolute(name);
	char *path = mem_printf("%.*s%s%.*s", joined ? (int)folder.len : 0, folder.ptr, joined ? "/" : "",
				(int)MIN(name.len, LIMIT_NAME_BYTES), name.ptr);
	char *start = path + (*path == '/'), *end = start;
	size_t removable = 0; // parts written since the last `..` that had to stay
	for (struct text rest = text_of(start); rest.len;) {
		struct text part = text_cut(&rest, '/');
		if (!part.len || text_is(part, "."))
			continue;
		if (text_is(part, "..") && removable) {
			char *slash = memrchr(start, '/', (size_t)(end - start));
			end = slash ? slash : start;
			removable--;
			continue;
		}
		removable += !text_is(part, "..");
		if (end > start)
			*end++ = '/';
		end = (char *)memmove(end, part.ptr, part.len) + part.len;
	}
	*end = '\0';
	return path;
}
