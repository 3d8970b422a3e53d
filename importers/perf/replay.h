// Follows the kernel's records in time order, and writes their samples and switches to a journal.
#pragma once

#include "importers/perf/deferred.h"
#include "importers/perf/frames.h"
#include "model/base/sort.h"

struct replay {
	struct recording *recording;
	struct profile *profile;
	struct tasks tasks;
	struct frame_finder finder;
	struct deferred deferred;
	struct journal *journal; // the one being written
	struct keyset counters; // that samples read
	vec_u64 counter_totals;
	vec_u32 user_frames;
	vec_char detail;

	uint64_t samples, first_time, last_time;
	uint64_t lost_records, lost_samples, lost_restated, filtered, throttled;
	uint64_t unknown_records, unknown_events, damaged;
	bool has_switches, has_markers, has_one_sided_switches;
	struct record first_damaged; // valid for as long as its batch
};

void perf_replay_init(struct replay *replay, struct recording *recording, const char *capture_path);
// Adds code, tasks and markers to the profile, and no costs.
void perf_replay_records(struct replay *replay, const vec_keyed *records, struct journal *journal);
void perf_replay_deinit(struct replay *replay);
