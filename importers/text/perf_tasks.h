// The threads that `perf script` text names, and their scheduling.
#pragma once

#include "importers/schedule.h"
#include "importers/text/perf_line.h"

// Zero it and set the schedule's profile.
struct script_tasks {
	struct schedule schedule;
	struct map threads; // by tid; without one, by name
	struct map processes; // by pid; without one, by name
	bool whole_system; // the idle thread was seen, so every thread was recorded
};

thread_id script_tasks_thread(struct script_tasks *tasks, const struct sample_line *line);
// Follows the scheduler's tracepoints and PERF_RECORD_SWITCH; passes over any other line.
void script_tasks_follow(struct script_tasks *tasks, const struct sample_line *line, thread_id thread, stack_id stack);
// A thread has its program's name until it chooses another: marks such modules as main.
void script_tasks_mark_programs(struct profile *profile);
void script_tasks_deinit(struct script_tasks *tasks);
