#include "importers/perf/stream.h"

enum { LONGEST_TRACING_RECORD = 16, LONGEST_RECORD = 1 << 16, READ_AHEAD = 4096, LONGEST_FETCHED = 1536 };
enum framing { WHOLE, INCOMPLETE, NONSENSE };

struct perf_stream perf_stream_over(const struct recording *recording, const struct record_span *span)
{
	return (struct perf_stream){
		.in = span->in,
		.file = {span->in->data.ptr, span->start, span->end, recording->big_endian},
		.is_pipe = recording->is_pipe,
		.unpacked.big_endian = recording->big_endian,
	};
}

void perf_stream_reuse(struct perf_stream *stream, vec_buffer *buffers)
{
	vec_append(&stream->spare, buffers->at, buffers->len);
	vec_free(buffers);
}

void perf_stream_deinit(struct perf_stream *stream)
{
	ZSTD_freeDStream(stream->zstd);
	free(stream->buffer);
	perf_stream_reuse(stream, &stream->filled);
	VEC_EACH(buffer, &stream->spare)
		free(*buffer);
	vec_free(&stream->spare);
}

// Some records are longer than the size in their header.
static uint64_t bytes_beyond_size(struct record record)
{
	if (record.type >= RECORD_FIRST_OF_SIMPLEPERF)
		return (uint64_t)record.misc << 16;
	if (record.type == RECORD_AUXTRACE)
		return cursor_u64(&record.body);
	// Old versions of simpleperf keep the tracing data inside the record.
	if (record.type == RECORD_TRACING_DATA && record.body.end <= LONGEST_TRACING_RECORD)
		return cursor_u32(&record.body);
	return 0;
}

static inline enum framing take_record(struct cursor *from, struct record *record)
{
	size_t left = from->end - from->pos;
	if (left < RECORD_HEADER_SIZE)
		return INCOMPLETE;
	*record = record_at(from->file + from->pos, from->big_endian);
	size_t size = record->body.end;
	bool may_be_long = record->type >= RECORD_FIRST_OF_SIMPLEPERF && record->misc;
	if (!record->type || record->type > RECORD_LAST_POSSIBLE || (size < RECORD_HEADER_SIZE && !may_be_long))
		return NONSENSE;
	if (size > left)
		return INCOMPLETE;
	if (record->type >= RECORD_FIRST_OF_TOOL) {
		uint64_t more = bytes_beyond_size(*record);
		if (more > left - size)
			return INCOMPLETE;
		record->body.end += more;
	}
	from->pos += record->body.end;
	return WHOLE;
}

static bool stop(struct perf_stream *stream, unsigned state, size_t offset, const char *cause)
{
	stream->state = state;
	stream->fault_offset = offset;
	stream->cause = cause;
	return false;
}

static bool begin_piece(struct perf_stream *stream, struct record record)
{
	stream->piece_offset = (size_t)(record.body.file - stream->file.file);
	size_t size = record.type == RECORD_COMPRESSED2 ? cursor_u64(&record.body) : cursor_left(&record.body);
	stream->piece = (ZSTD_inBuffer){cursor_take(&record.body, size), size, 0};
	if (record.body.failed)
		return stop(stream, STREAM_CUT, stream->piece_offset, "compressed data is longer than its record");
	if (!stream->zstd && !(stream->zstd = ZSTD_createDStream()))
		mem_exhausted();
	stream->in_piece = true;
	return true;
}

// Records stay where they were unpacked, so a full buffer is set aside and only its unfinished record moves on.
static void begin_buffer(struct perf_stream *stream)
{
	struct cursor *unpacked = &stream->unpacked;
	size_t left = unpacked->end - unpacked->pos;
	uint8_t *buffer = stream->spare.len ? stream->spare.at[--stream->spare.len] : mem_alloc(STREAM_BUFFER_SIZE, 1);
	if (stream->buffer) {
		memcpy(buffer, stream->buffer + unpacked->pos, left);
		vec_push(&stream->filled, stream->buffer);
	}
	unpacked->file = stream->buffer = buffer;
	unpacked->pos = 0;
	unpacked->end = left;
}

static bool unpack_more(struct perf_stream *stream)
{
	if (stream->unpacked.end - stream->unpacked.pos >= LONGEST_RECORD)
		return stop(stream, STREAM_CUT, stream->piece_offset,
			    "compressed data holds a record of impossible size");
	if (!stream->buffer || stream->unpacked.end == STREAM_BUFFER_SIZE)
		begin_buffer(stream);
	ZSTD_outBuffer out = {stream->buffer, STREAM_BUFFER_SIZE, stream->unpacked.end};
	if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &stream->piece)))
		return stop(stream, STREAM_CUT, stream->piece_offset, "compressed data is damaged");
	stream->unpacked.end = out.pos;
	stream->in_piece = stream->piece.pos < stream->piece.size || out.pos == out.size;
	return true;
}

bool perf_stream_refuse(struct perf_stream *stream)
{
	return stop(stream, STREAM_REFUSED, stream->piece_offset, "compressed data expands past the limit");
}

// Stack dumps are mostly padding and rightly shrink more than other data, so the limit weighs records, not bytes.
static bool within_limit(struct perf_stream *stream, const struct record *record)
{
	stream->unpacked_weight += 64 + record->body.end / 8;
	return stream->unpacked_weight <= limit_expanded_size(stream->file.pos) || perf_stream_refuse(stream);
}

// A stream that was saved with 2>&1 has lines of perf's own messages between its records.
static bool skip_text(struct perf_stream *stream)
{
	const uint8_t *start = stream->file.file + stream->file.pos, *end = stream->file.file + stream->file.end;
	size_t length = 0;
	for (const uint8_t *at = start; at < end && (*at >= ' ' || (*at && strchr("\n\r\t\033", *at))); at++)
		if (at + 1 == end ||
		    (*at == '\n' && (at == start || at[-1] != '\n' || at[1]))) // else a record of type 10
			length = (size_t)(at + 1 - start);
	if (length < RECORD_HEADER_SIZE)
		return false;
	stream->file.pos += length;
	stream->text_bytes += length;
	return true;
}

static bool end_of_records(struct perf_stream *stream, enum framing framing)
{
	if (framing == NONSENSE)
		return stop(stream, STREAM_CUT, stream->file.pos, "the bytes here are no record");
	if (stream->file.pos < stream->file.end)
		return stop(stream, STREAM_CUT, stream->file.pos, "the last record is cut short");
	if (stream->unpacked.pos < stream->unpacked.end)
		return stop(stream, STREAM_CUT, stream->piece_offset, "the last compressed record is cut short");
	return stop(stream, STREAM_ENDED, stream->file.pos, NULL);
}

// Each header's place depends on the one before, so without this every record is a wait for memory. Small records
// are fetched whole. Large ones are stack dumps, which all have about one size.
PREFETCHER void read_ahead(const struct cursor *file, size_t last_size)
{
	size_t distance = last_size > LONGEST_FETCHED ? 4 * last_size - 128 : READ_AHEAD;
	size_t length = last_size > LONGEST_FETCHED ? 384 : last_size;
	if (file->end - file->pos > distance + length)
		for (size_t at = 0; at < length; at += 64)
			__builtin_prefetch(file->file + file->pos + distance + at);
}

bool perf_stream_next(struct perf_stream *stream, struct record *record)
{
	while (stream->state == STREAM_OPEN) {
		enum framing framing = stream->zstd ? take_record(&stream->unpacked, record) : INCOMPLETE;
		if (framing == WHOLE)
			return within_limit(stream, record);
		if (framing == NONSENSE)
			return stop(stream, STREAM_CUT, stream->piece_offset,
				    "compressed data holds bytes that are no record");
		if (stream->in_piece) {
			unpack_more(stream);
			continue;
		}
		framing = take_record(&stream->file, record);
		if (framing != WHOLE) {
			if (!stream->is_pipe || !skip_text(stream))
				return end_of_records(stream, framing);
		} else if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2) {
			begin_piece(stream, *record);
		} else {
			read_ahead(&stream->file, record->body.end);
			return true;
		}
	}
	return false;
}
