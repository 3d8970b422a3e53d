// When and where each image and .NET method lay. Code lives from its load to its unload; where the capture lacks one
// of those, from the start or to the end.
#pragma once

#include "importers/etw/roster.h"

struct span {
	uint64_t base, size;
	uint64_t from, until; // ticks; `until` is NO_TIME for code that stays
	uint64_t first_seen, last_seen;
	task_id process; // 0 for the kernel
	blob_id name; // an image's path, or a method's type, a NUL and its name
	blob_id debug_id; // an image's PDB: GUID, age and path
	uint32_t link_time;
	bool is_method, loaded, precompiled;
};

struct spans {
	struct pool *pool;
	VEC(struct span_note) notes;
	VEC(struct span) all; // by process, with images before methods, then by address
	uint64_t kernel_start; // the lowest kernel address
};

// Takes RECORD_IMAGE, RECORD_IMAGE_ID, RECORD_DEBUG_ID and RECORD_METHOD, in any order. False if it is too short.
bool spans_note(struct spans *spans, const struct record *record);
void spans_settle(struct spans *spans, struct roster *roster, unsigned kernel_pointer_size);
// The method that begins nearest below the address, if it reaches it; at whatever time.
struct span *spans_method_at(const struct spans *spans, task_id process, uint64_t address);
void spans_deinit(struct spans *spans);
