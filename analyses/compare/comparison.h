// Two sets of runs side by side, with a verdict on every row.
#pragma once

#include "analyses/compare/match.h"
#include "analyses/compare/verdict.h"
#include "analyses/hotspots.h"

struct compare_options {
	struct keys keys;
	bool inclusive, normalize, exact_names;
	struct thresholds thresholds;
};

// Safe to release when zeroed.
struct comparison {
	struct profile profile; // all runs, as an event each: first the new ones, then the base's
	vec_event runs;
	size_t new_count, base_count; // there may be no base
	VEC(double) scales; // of each run
	struct compare_options options;
	struct hotspots hotspots;
	enum method method;
	VEC(struct change) changes; // one for each row of the hotspots, and last the total
	vec_u32 order; // rows, most notable first
	double unmatched_percent; // of both sides' self cost, in rows that only one side has
};

// `runs` has the new ones first, and their events must pair. Changes their names.
void comparison_init(struct comparison *comparison, const struct run *runs, size_t new_count, size_t base_count,
		     const struct compare_options *options);
void comparison_deinit(struct comparison *comparison);

static inline const struct change *comparison_total(const struct comparison *comparison)
{
	return &vec_last(&comparison->changes);
}

// The mean cost of a row of hotspots that were computed over `runs`.
uint64_t comparison_mean(const struct comparison *comparison, const struct figures *row, bool of_base, bool inclusive);

// The two sides as the events 0, "base", and 1, "new", of a fresh profile; each is the mean of its runs.
void comparison_as_profile(struct comparison *comparison, struct profile *out);

// Lists at most `limit` rows, or all if 0; with `only_verdicts`, none that is `same`.
void comparison_report(const struct comparison *comparison, size_t limit, bool only_verdicts, struct report *report);
// Such as "parse (app)".
const char *comparison_label(const struct comparison *comparison, size_t row, struct arena *arena);
