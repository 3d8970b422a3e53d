// Which functions a detailed view is about.
#pragma once

#include "analyses/hotspots.h"

// Leaves in `order` those rows of hotspots by function that match any of the patterns; all if there are none. False,
// with the names nearest to it, if a pattern matches nothing.
bool pick_functions(const struct profile *profile, const struct hotspots *hotspots, const vec_string *patterns,
		    vec_u32 *order, struct error *err);

// "name (module)".
const char *function_title(const struct profile *profile, function_id id, struct arena *arena);

static inline function_id hotspot_function(const struct profile *profile, const struct hotspots *hotspots, size_t row)
{
	return profile->locations.at[hotspots->rows.at[row].place.location].function;
}
