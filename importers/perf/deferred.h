// Newer kernels can leave the user part of a call chain until the thread returns to user mode. Until then the thread's
// entries wait here, its switches too, since a wait takes its stack from a sample.
#pragma once

#include "importers/perf/journal.h"

// Ready when zeroed.
struct deferred {
	VEC(struct waiting_thread) threads; // by id
};

// Moves the journal's entries from `first_entry` on, which are one thread's, and their frames, to wait with that
// thread's others if there are any or if they have a cookie. Samples that wait for another cookie are given up.
void perf_deferred_hold(struct deferred *deferred, struct journal *journal, size_t first_entry, const uint64_t *cookie);
// Completes the thread's samples that have this cookie, and gives all its entries back.
void perf_deferred_complete(struct deferred *deferred, thread_id thread, uint64_t cookie, const vec_u32 *user_frames,
			    struct journal *journal);
void perf_deferred_give_up(struct deferred *deferred, struct journal *journal);
void perf_deferred_deinit(struct deferred *deferred);
