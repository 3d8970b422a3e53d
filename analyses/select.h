// Keeping a part of a profile. Every filter looks at the samples as they were read, so filters commute; names are
// hidden and changed afterwards.
#pragma once

#include "model/profile.h"

// A pattern that matched nothing.
struct miss {
	const char *pattern;
	struct error why;
};

typedef VEC(struct miss) vec_miss;

// Lists are patterns, of which any may match.
struct selection {
	vec_string processes, threads; // a number is a pid or tid
	vec_string modules; // of the leaf
	const char *cpus; // such as 0,2-3
	const char *time; // FROM..TO
	vec_string focus, ignore; // of any frame's function
	vec_string hide;
	vec_string renames; // PATTERN=REPLACEMENT
	bool no_idle;
	// If set, such patterns are listed here and are no error: in a comparison, a function may well be new or gone.
	vec_miss *misses;
};

static inline bool selection_bears_miss(const struct selection *selection, const char *pattern, const struct error *why)
{
	if (selection->misses)
		vec_push(selection->misses, (struct miss){pattern, *why});
	return selection->misses;
}

// Of enum aspect.
unsigned selection_needs(const struct selection *selection);
bool selection_apply(const struct selection *selection, struct profile *profile, struct error *err);

// Reads a time such as 1.5, 250ms or 80us; a bare number is seconds.
bool parse_duration(struct text text, uint64_t *ns);
