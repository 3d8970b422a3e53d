#pragma once

#include "analyses/events.h"
#include "model/report.h"

// What a capture holds, and its health. `events` may be empty. At most `limit` modules are listed, or all if 0.
void info_report(const struct profile *profile, const vec_event *events, size_t limit, struct report *report);
