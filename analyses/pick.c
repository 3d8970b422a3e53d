#include "analyses/pick.h"

#include "analyses/pattern.h"
#include "model/base/suggest.h"

static bool no_match(const struct profile *profile, const struct hotspots *hotspots, const vec_u32 *order,
		     const char *pattern, struct error *err)
{
	enum { MOST_COMPARED = 20000, MOST_NAMED = 3 };
	SCOPED(arena_deinit) struct arena arena = {0};
	struct suggestion suggestion = {.typed = text_of(pattern)};
	const char *hottest = "";
	for (size_t i = 0; i < MIN(order->len, MOST_COMPARED); i++) {
		const char *name = profile_text(
			profile, profile->functions.at[hotspot_function(profile, hotspots, order->at[i])].name);
		suggestion_offer(&suggestion, name);
		if (i < MOST_NAMED)
			hottest = arena_printf(&arena, "%s%.80s, ", hottest, name);
	}
	return fail(err, "--function %s matches no function%s; there is %sand top lists them all", pattern,
		    suggestion_phrase(&suggestion), hottest);
}

bool pick_functions(const struct profile *profile, const struct hotspots *hotspots, const vec_string *patterns,
		    vec_u32 *order, struct error *err)
{
	SCOPED_FREE bool *picked = mem_zeroed(hotspots->rows.len, sizeof *picked);
	VEC_EACH(source, patterns) {
		SCOPED(pattern_deinit) struct pattern pattern = {0};
		if (!pattern_init(&pattern, *source, err))
			return false;
		bool any = false;
		VEC_EACH(row, order)
			if (pattern_matches_function(&pattern, profile, hotspot_function(profile, hotspots, *row)))
				any = picked[*row] = true;
		if (!pattern_finished(&pattern, err))
			return false;
		if (!any)
			return no_match(profile, hotspots, order, *source, err);
	}
	size_t kept = 0;
	VEC_EACH(row, order)
		if (picked[*row] || !patterns->len)
			order->at[kept++] = *row;
	order->len = kept;
	return true;
}

const char *function_title(const struct profile *profile, function_id id, struct arena *arena)
{
	const struct function *function = &profile->functions.at[id];
	string_id module = profile->modules.at[function->module].name;
	const char *name = profile_text(profile, function->name);
	return module ? arena_printf(arena, "%s (%s)", name, profile_text(profile, module)) : name;
}
