#include "analyses/rename.h"

#include "analyses/pattern.h"
#include "model/graph.h"

// Where a function calls one that it is merged with, the stated inclusive costs of the two overlap by that call.
static void remove_overlaps(struct profile *profile, const function_id *target)
{
	for (size_t i = 0, count = profile->arcs.len; i < count; i++) {
		struct arc arc = profile->arcs.at[i];
		function_id caller = graph_caller(profile, &arc), callee = graph_callee(profile, &arc);
		if (!arc.site || caller == callee || target[caller] != target[callee])
			continue;
		uint32_t stated =
			profile_add_arc(profile, (struct arc){0, graph_entry(profile, callee), arc.thread, arc.cpu});
		for (event_id event = 0; event < profile->events.len; event++) {
			uint64_t overlap = profile_arc_cost(profile, i, event).cost;
			if (profile_arc_cost(profile, stated, event).cost)
				profile->events.at[event].arcs.at[stated].cost -=
					MIN(overlap, profile_arc_cost(profile, stated, event).cost);
		}
	}
}

void redirect_functions(struct profile *profile, const function_id *target, size_t count)
{
	// Joining functions can close cycles that never ran, which would take inclusive cost from all their members.
	if (profile->shape == SHAPE_GRAPH && profile->has & WITH_STACKS)
		graph_state_inclusive(profile);
	if (profile->states_inclusive)
		remove_overlaps(profile, target);
	VEC_EACH(location, &profile->locations) {
		location->function = location->function < count ? target[location->function] : location->function;
		location->module = profile->functions.at[location->function].module;
	}
	VEC_EACH(call, &profile->inlined)
		call->function = call->function < count ? target[call->function] : call->function;
}

static bool apply_rule(struct profile *profile, const char *rule, const struct selection *selection, string_id *names,
		       struct error *err)
{
	// The last `=` divides them, so that a pattern can hold operator= and look-ahead.
	const char *equals = strrchr(rule, '=');
	if (!equals || equals == rule)
		return fail(err, "--rename %s is no rule; write PATTERN=REPLACEMENT", rule);
	SCOPED(pattern_deinit) struct pattern pattern = {0};
	if (!pattern_init(&pattern, arena_text(&profile->arena, text_between(rule, equals)), err))
		return false;
	SCOPED_VEC vec_char renamed = {0};
	bool any = false;
	for (size_t id = 1; id < profile->functions.len; id++) {
		struct text name = profile->strings.at[names[id]];
		if (!pattern_matches(&pattern, name))
			continue;
		if (!pattern_replace(&pattern, name, equals + 1, &renamed, err))
			return false;
		struct text result = {renamed.at, renamed.len};
		result = text_is(name, pattern.source) && text_equal(name, result) ? text_of(equals + 1) : result;
		names[id] = result.len ? profile_intern(profile, result) : names[id];
		any = true;
	}
	return pattern_finished(&pattern, err) &&
	       (any || fail(err, "--rename %s matches no function; see their names with top", rule) ||
		selection_bears_miss(selection, rule, err));
}

bool rename_functions(struct profile *profile, const struct selection *selection, struct error *err)
{
	size_t count = profile->functions.len;
	if (!selection->renames.len)
		return true;
	SCOPED_FREE string_id *names = mem_alloc(count, sizeof *names);
	for (size_t id = 0; id < count; id++)
		names[id] = profile->functions.at[id].name;
	VEC_EACH(rule, &selection->renames)
		if (!apply_rule(profile, *rule, selection, names, err))
			return false;

	// Each new name leads to one function; one that had that name all along joins it.
	SCOPED(map_deinit) struct map by_name = {0};
	for (size_t id = 0; id < count; id++) {
		struct function old = profile->functions.at[id];
		if (names[id] == old.name || map_get(&by_name, pair_key(old.module, names[id])))
			continue;
		struct function renamed = {.module = old.module, .name = names[id], .file = old.file, .line = old.line};
		*map_at(&by_name, pair_key(old.module, names[id])) = profile_function(profile, renamed);
	}
	SCOPED_FREE function_id *target = mem_alloc(count, sizeof *target);
	for (function_id id = 0; id < count; id++) {
		function_id joined =
			(function_id)map_get(&by_name, pair_key(profile->functions.at[id].module, names[id]));
		target[id] = joined ? joined : id;
	}
	redirect_functions(profile, target, count);
	profile->functions_joined = true;
	return true;
}
