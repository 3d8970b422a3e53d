// Context switches, in their full and their packed form, as slices and waits.
#pragma once

#include "importers/etw/stitch.h"
#include "importers/etw/trace.h"
#include "importers/schedule.h"

struct switches {
	struct schedule schedule;
	struct stitcher *stitcher;
	const struct trace *trace;
	vec_u64 last_packed; // by CPU: the time of its last packed switch, or 0
	uint64_t last_ns;
};

// Adds the event `off-cpu`.
void switches_init(struct switches *switches, struct stitcher *stitcher, const struct trace *trace);
// Takes RECORD_SWITCH, RECORD_PACKED_SWITCH and RECORD_READY. Gives the thread that the record's stack belongs to.
task_id switches_apply(struct switches *switches, const struct record *record, uint16_t cpu);
// A sample shows that the thread runs, which starts the slice of one that was running before tracing began.
void switches_see_running(struct switches *switches, task_id thread, uint64_t time, uint16_t cpu);
void switches_finish(struct switches *switches);
