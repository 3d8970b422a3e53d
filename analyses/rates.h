// Ratios of hardware counters: instructions per cycle, and the shares of cache accesses and branches that missed.
#pragma once

#include "analyses/hotspots.h"

// Its two sides are sums of events, given as bit sets over the columns of a hotspots result.
struct rate {
	struct column column;
	uint64_t above, below;
	bool sampled;
};

typedef VEC(struct rate) vec_rate;

// Finds the rates whose events the profile has, and appends those events to the list where they are missing.
vec_rate rates_find(const struct profile *profile, vec_event *events);
// Unknown where too few samples back it.
struct cell rate_cell(const struct rate *rate, const struct figures *figures);
