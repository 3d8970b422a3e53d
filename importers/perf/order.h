// Puts the records of a recording in time order, a batch at a time, holding back no more than it must.
//
// perf copies each processor's buffer in turn, so a sample often precedes the map or the fork that explains it. A
// marker ends each round of copying, and nothing after a marker is older than what came before the previous one. Where
// markers are missing or do not suffice, a survey finds for each part of each file the earliest time still to come.
#pragma once

#include "importers/perf/stream.h"
#include "model/base/sort.h"

// Bytes that can be given back once every record up to `latest` has been used.
struct hold {
	struct perf_stream *stream;
	size_t offset;
	uint64_t latest;
	vec_buffer buffers;
};

typedef VEC(struct hold) vec_hold;

// Ready when zeroed. Its records stay valid until it is filled again; fill two by turns.
struct batch {
	vec_keyed records; // of the kernel: the time, and the address of the header
	VEC(struct record) about_recording; // of the recorder, in file order; they take effect first
	vec_hold spent;
};

struct record_order {
	const struct recording *recording;
	VEC(struct source) sources;
	vec_keyed queue;
	vec_hold holds;
	size_t held_buffers;
	uint64_t safe_time; // no record still to come is earlier
	uint64_t latest_at_marker;
	bool seen_marker, seen_start, surveyed, finished;
};

void perf_record_order_init(struct record_order *order, const struct recording *recording);
// Reads the recording's events and changes nothing but the order, the batch and the inputs' resident pages.
void perf_record_order_fill(struct record_order *order, struct batch *batch);
// When finished: reports a file that was cut or damaged.
bool perf_record_order_check(const struct record_order *order, struct profile *profile, struct error *err);
// The batches go first.
void perf_record_order_deinit(struct record_order *order);
void perf_batch_deinit(struct batch *batch);
