// One record of an ETW buffer: its header, whichever of the six kinds that is, and what it means to us.
#pragma once

#include "importers/cursor.h"
#include "model/profile.h"

enum record_kind {
	RECORD_OTHER, // of a provider or a type that we do not read
	RECORD_UNKNOWN_VERSION,
	RECORD_TOO_SHORT,
	RECORD_LOGFILE,
	// What the capture says about its machine, tasks and code
	RECORD_MACHINE,
	RECORD_CPU_MODEL,
	RECORD_PRODUCT,
	RECORD_VOLUME,
	RECORD_TARGET, // the process that Visual Studio profiled
	RECORD_PROCESS,
	RECORD_THREAD,
	RECORD_THREAD_NAME,
	RECORD_IMAGE,
	RECORD_IMAGE_ID,
	RECORD_DEBUG_ID,
	RECORD_METHOD,
	// Both that and a part of the timeline
	RECORD_INTERVAL,
	RECORD_KEY_DEFINITION,
	// The timeline
	RECORD_STACK,
	RECORD_KERNEL_KEY,
	RECORD_USER_KEY,
	RECORD_SAMPLE,
	RECORD_SAMPLE_BATCH,
	RECORD_COUNTER_SAMPLE,
	RECORD_SWITCH,
	RECORD_SWITCH_BATCH,
	RECORD_PACKED_SWITCH, // one of a batch: `tid` leaves the CPU, and `type` is its packed state
	RECORD_READY,
	RECORD_DPC,
	RECORD_ISR,
	RECORD_HEAP,
	RECORD_MARK,
	RECORD_TRACELOGGING,
	RECORD_KINDS
};

// A set of kinds, from the first to the last.
#define KINDS(first, last) ((UINT64_C(2) << (last)) - (UINT64_C(1) << (first)))
#define KIND(kind) (UINT64_C(1) << (kind))

// `record.type` for processes, threads, images and methods. Rundown lists what is there as tracing starts and ends.
enum lifecycle { LIFE_BEGINS = 1, LIFE_ENDS, LIFE_AT_START, LIFE_AT_END, LIFE_DEFUNCT = 39 };

enum { EVENT_HEADER_SIZE = 80 };
enum item_type { ITEM_STACK32 = 5, ITEM_STACK64 = 6, ITEM_SCHEMA = 11, ITEM_PROVIDER_NAME = 12 };

struct record {
	uint64_t time; // clock ticks
	const uint8_t *start;
	uint32_t pid, tid; // of whoever wrote it, or NO_ID
	uint16_t size, payload_offset;
	uint8_t kind, type, version, pointer_size;
};

typedef VEC(struct record) vec_record;

struct walk {
	struct bytes bytes;
	size_t position;
	bool damaged;
};

// Reads the next records, up to `most`, and gives their number. Each payload holds its kind's fields of fixed size.
size_t walk_records(struct walk *walk, struct record *records, size_t most);

static inline bool record_may_have_items(const struct record *record)
{
	return record->payload_offset > EVENT_HEADER_SIZE;
}

// The data of an extended item; empty if the record has none of that type.
struct bytes record_item(const struct record *record, enum item_type type);
// Of a TraceLogging record: 16 bytes that are the same for the start and the stop of a span.
const uint8_t *record_activity(const struct record *record);

// Adds a RECORD_PACKED_SWITCH for each switch in a RECORD_SWITCH_BATCH.
void record_unpack_switches(const struct record *batch, vec_record *switches);

static inline struct cursor record_payload(const struct record *record)
{
	return (struct cursor){.file = record->start, .pos = record->payload_offset, .end = record->size};
}

// Records begin on 8-byte boundaries.
static inline size_t record_span(const struct record *record)
{
	return ((size_t)record->size + 7) & ~(size_t)7;
}

struct frames {
	const uint8_t *words; // leaf first
	size_t depth, word_size;
};

static inline struct frames frames_to_end(struct cursor *c, size_t word_size)
{
	size_t left = cursor_left(c);
	const uint8_t *words = cursor_take(c, left);
	return (struct frames){words, !words ? 0 : word_size == 8 ? left / 8 : left / 4, word_size};
}

static inline struct frames frames_from(struct frames frames, size_t first)
{
	return (struct frames){frames.words + first * frames.word_size, frames.depth - first, frames.word_size};
}

static inline uint64_t frame_at(struct frames frames, size_t index)
{
	return frames.word_size == 8 ? load_le64(frames.words + index * 8) : load_le32(frames.words + index * 4);
}
