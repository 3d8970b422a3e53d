// The threads that `perf script` text names, and their scheduling.
#pragma once

#include "importers/schedule.h"
#include "importers/text/perf_line.h"

// Zero it and set the schedule's profile.
struct tasks {
	struct schedule schedule;
	struct map threads; // by tid; without one, by name
	struct map processes; // by pid; without one, by name
	bool whole_system; // the idle thread was seen, so every thread was recorded
};

thread_id tasks_thread(struct tasks *tasks, const struct sample_line *line);
// Follows the scheduler's tracepoints and PERF_RECORD_SWITCH; passes over any other line.
void tasks_follow(struct tasks *tasks, const struct sample_line *line, thread_id thread, stack_id stack);
// A thread has its program's name until it chooses another: marks such modules as main.
void tasks_mark_programs(struct profile *profile);
void tasks_deinit(struct tasks *tasks);
