// What each processor did, and when.
#pragma once

#include "model/report.h"

// Cost that is not idle, by processor and stretch of time.
struct activity {
	vec_u32 cpus; // those with a row, ascending
	size_t bins; // 0 if the capture has no times
	uint64_t start, bin_ns;
	uint64_t *costs; // a row of bins for each of `cpus`
	uint64_t full; // the cost of a bin in which a processor was busy throughout; else of the busiest bin
	bool is_utilisation; // which of those two
};

// Needs WITH_TIMES and WITH_CPUS. Without recorded CPUs there is one row, for NO_CPU.
struct activity activity_compute(const struct profile *profile, event_id event, size_t bins);
void activity_deinit(struct activity *activity);

// Whether the event's cost on a processor, over the capture's duration, is that processor's utilisation.
bool gives_utilisation(const struct profile *profile, event_id event);
// The processors that have samples or slices; with `all_cpus`, every one that was not filtered out. Ascending.
vec_u32 cpus_in_use(const struct profile *profile, event_id event);

// Uses up the profile. `limit` is how many processes, modules and functions to list for each processor; 0 for all.
bool cpus_report(struct profile *profile, event_id event, size_t limit, struct report *report, struct error *err);
