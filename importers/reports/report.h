// What the readers of other tools' text reports have in common.
#pragma once

#include "importers/importer.h"

#define CURE_EXPORT "export the report again"

// Decimal places that turn a printed time into ns.
enum { SECONDS = 9, MILLISECONDS = 6, MICROSECONDS = 3 };

// One input on its way into a profile.
struct report {
	struct input *in;
	const struct request *want;
	struct profile *profile;
	struct error *err;
	uint64_t frames_left; // see report_spend_frames
};

// Loads the capture's file.
bool report_open(struct report *report, struct capture *capture, const struct request *want, struct profile *out,
		 struct error *err);

#define report_fail(report, line, ...) fail_line((report)->err, (report)->in, line, __VA_ARGS__)

// The file ends `where`, too early. True, with the profile marked as partial, if the request allows that.
bool report_cut(struct report *report, size_t line, const char *where);

// A tree names each frame once, so its stacks can be far larger than its file. Fails once they pass the limit.
bool report_spend_frames(struct report *report, size_t line, size_t count);

// The event `cpu`, in ns.
event_id report_time_event(struct profile *profile, enum event_kind kind, const char *description);
event_id report_event(struct profile *profile, struct text name, const char *unit, enum event_kind kind);

// Windows ignores the case of file names, so those of its modules are shown in lower case.
module_id report_module(struct profile *profile, struct text path, bool windows);

// Takes `module!` from the start of a frame as Windows tools print it. Empty, with nothing taken, if it has none.
struct text windows_take_module(struct text *frame);
location_id windows_frame(struct profile *profile, struct text frame);
// Splits `name (123)` at its last parentheses, which may hold padding or `PID: `.
bool windows_split_id(struct text text, struct text *name, uint32_t *id);

// From the numbers that a file gives its things to values other than 0. Files mostly count up, which needs no hashing.
// Ready when zeroed.
struct numbered {
	vec_u32 small;
	struct map large;
	size_t count;
};

// 0 if the number has no value.
static inline uint32_t numbered_get(const struct numbered *numbered, uint64_t number)
{
	if (number < numbered->small.len && numbered->small.at[number])
		return numbered->small.at[number];
	return (uint32_t)map_get(&numbered->large, number);
}

void numbered_add(struct numbered *numbered, uint64_t number, size_t value);
void numbered_deinit(struct numbered *numbered);

// The processes and threads of a report, found again by what it prints of them. Ready when zeroed.
struct tasks {
	struct map processes; // by pid and name
	struct map threads; // by process and tid
};

process_id tasks_process(struct tasks *tasks, struct profile *profile, uint32_t pid, struct text name);
thread_id tasks_thread(struct tasks *tasks, struct profile *profile, process_id process, uint32_t tid);
// The next look-up starts a new lifetime.
void tasks_forget_process(struct tasks *tasks, struct profile *profile, uint32_t pid, struct text name);
void tasks_forget_thread(struct tasks *tasks, process_id process, uint32_t tid);
void tasks_deinit(struct tasks *tasks);
