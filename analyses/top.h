// The report of `top`.
#pragma once

#include "analyses/hotspots.h"

struct top_options {
	struct keys keys;
	enum order order;
	bool self_only;
	size_t limit; // rows; 0 for all
};

void top_report(struct profile *profile, const vec_event *events, const struct top_options *options,
		struct report *report);

// Sets the heading, and the fields `event`, `unit` and `total` with which every report on one profile begins.
void report_begin(struct report *report, const struct profile *profile, event_id id);
