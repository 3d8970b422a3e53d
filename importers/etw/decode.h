// A pass over buffers: they are expanded and split into records in parallel, and handed over one by one, in order.
#pragma once

#include "importers/etw/record.h"
#include "importers/etw/trace.h"

typedef VEC(uint8_t) vec_byte;

struct decoded {
	struct buffer *buffer;
	vec_record records; // those that the pass wants, in the buffer's order
	vec_byte copies; // what they point into. The taker may exchange both vectors for others
	uint32_t counts[RECORD_KINDS]; // of all its records
	uint32_t packed_switches;
	uint64_t first_time; // of the records that the pass times
	const char *damage; // why the records end early, or NULL
	struct bytes extract; // see struct pass. To keep it, the taker clears this, and frees it later
};

struct pass {
	uint64_t wanted, timed; // sets of record kinds
	_Atomic bool extracts; // copy the timed records of each compressed buffer, in one piece; `take` may clear this
	bool unpack_switches;
	// Returning false ends the pass. It runs on one thread.
	bool (*take)(void *context, struct decoded *decoded);
	void *context;
};

bool decode_buffers(struct trace *trace, struct pass *pass, const struct request *want);
