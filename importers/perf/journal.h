// What replay found in one batch of records, waiting to be folded into the profile. Replay and folding touch different
// parts of the profile, so one journal can be folded while the next is written.
#pragma once

#include "importers/schedule.h"

enum entry_kind {
	ENTRY_SAMPLE,
	ENTRY_WAIT_SAMPLE, // its stack is also where the thread is about to wait
	ENTRY_SWITCH_OUT,
	ENTRY_PREEMPTED,
	ENTRY_SWITCH_IN,
	ENTRY_RUNNING,
	ENTRY_WOKEN,
};

struct entry {
	uint64_t time, weight;
	uint32_t depth; // how many of the frames are its own; a sample with 0 has the stack of the sample before it
	thread_id thread;
	event_id event;
	uint16_t cpu;
	uint8_t kind;
	uint8_t flags; // of enum sample_flag
};

// Ready when zeroed.
struct journal {
	VEC(struct entry) entries;
	vec_u32 frames;
	bool has_idle, has_switches;
};

// Adds to the profile the names and the event that folding will need. Nothing else may use the profile meanwhile.
void perf_journal_prepare(const struct journal *journal, struct schedule *schedule);
// Changes only the profile's samples, totals and slices, and leaves the journal empty.
void perf_journal_fold(struct journal *journal, struct schedule *schedule);
void perf_journal_deinit(struct journal *journal);
