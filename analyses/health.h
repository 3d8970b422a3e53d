// How far a profile can be trusted.
#pragma once

#include "model/report.h"

// Costs of one event. The shares of all but `idle` are of the cost that is not idle.
struct health {
	uint64_t busy, idle;
	uint64_t unnamed; // self cost in code without a name
	uint64_t broken, truncated;
	bool knows_stacks; // else the last two are unknown
	struct unnamed_module {
		module_id module;
		uint64_t cost;
	} least_named[3]; // the modules with the most unnamed cost
	double lost_percent; // of all that was recorded and lost; 0 if unknown
};

struct health health_of(const struct profile *profile, event_id event);

// These add a remark, with the cure, for each thing that is bad enough to mislead.
void health_remark(const struct health *health, const struct profile *profile, struct report *report);
void health_remark_on_names(const struct health *health, const struct profile *profile, struct report *report);
// Notes why the modules that matter most have no names.
void health_note_missing_files(const struct health *health, struct profile *profile);

static inline double health_percent(const struct health *health, uint64_t cost)
{
	return health->busy ? 100.0 * (double)cost / (double)health->busy : 0;
}
