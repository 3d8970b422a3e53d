// The layouts of tracepoints, from a recording's tracing data. They differ from kernel to kernel.
#pragma once

#include "importers/cursor.h"
#include "model/profile.h"

enum trace_field_kind { TRACE_UNSIGNED, TRACE_SIGNED, TRACE_POINTER, TRACE_TEXT, TRACE_TEXT_ELSEWHERE, TRACE_OTHER };

struct trace_field {
	const char *name;
	uint16_t offset, size; // in a sample's raw data
	enum trace_field_kind kind;
	bool relative; // text that lies elsewhere is found from the end of this field, not from the start of the data
};

struct tracepoint {
	string_id name; // "system:event"
	const struct trace_field *fields; // without those that all tracepoints have
	size_t field_count;
};

// Ready when zeroed.
struct tracepoints {
	struct map by_id; // pointers into the arena
	struct arena arena;
};

// False if the data is damaged.
bool tracepoints_read(struct tracepoints *tracepoints, struct cursor data, struct profile *profile);
void tracepoints_deinit(struct tracepoints *tracepoints);

static inline const struct tracepoint *tracepoint_with_id(const struct tracepoints *tracepoints, uint64_t id)
{
	return (const struct tracepoint *)(uintptr_t)map_get(&tracepoints->by_id, id);
}

// False, or empty, if the tracepoint is NULL, has no such field, or the data is too short.
bool tracepoint_number(const struct tracepoint *tracepoint, const char *name, struct cursor raw, uint64_t *value);
struct text tracepoint_text(const struct tracepoint *tracepoint, const char *name, struct cursor raw);
// Replaces `out` with "name=value" for each number and text.
void tracepoint_describe(const struct tracepoint *tracepoint, struct cursor raw, vec_char *out);
