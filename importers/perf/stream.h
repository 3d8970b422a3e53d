// The records of one file in the order in which they were written, with compressed ones unpacked as they come.
#pragma once

#include <zstd.h>

#include "importers/perf/recording.h"

typedef VEC(uint8_t *) vec_buffer;

// Start from perf_stream_over.
struct perf_stream {
	struct input *in;
	struct cursor file;
	bool is_pipe;
	size_t text_bytes; // of messages that were saved into a pipe stream
	enum { STREAM_OPEN, STREAM_ENDED, STREAM_CUT, STREAM_REFUSED } state;
	const char *cause; // for the last two
	size_t fault_offset;

	// All compressed records of a file are pieces of one zstd frame, and a piece can end inside a record.
	ZSTD_DStream *zstd;
	ZSTD_inBuffer piece;
	size_t piece_offset;
	bool in_piece;
	uint64_t unpacked_weight; // held against the limit on expansion
	uint8_t *buffer;
	struct cursor unpacked; // over `buffer`
	vec_buffer filled; // earlier buffers: the caller takes them, and gives them back when done with their records
	vec_buffer spare;
};

enum { STREAM_BUFFER_SIZE = 512 << 10 };

struct perf_stream perf_stream_over(const struct recording *recording, const struct record_span *span);
// False at the end or at a fault: see `state`. The record's body includes any payload that follows it.
bool perf_stream_next(struct perf_stream *stream, struct record *record);
// Stops the stream because it expands past the limit. Always false.
bool perf_stream_refuse(struct perf_stream *stream);
// Leaves `buffers` freed.
void perf_stream_reuse(struct perf_stream *stream, vec_buffer *buffers);
void perf_stream_deinit(struct perf_stream *stream);
