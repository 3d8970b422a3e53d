// The bytes of one input file, in one piece, whether it is a file or a stream, plain or compressed.
#pragma once

#include "importers/request.h"
#include "model/base/error.h"
#include "model/base/text.h"

struct input {
	char *path; // owned; "-" is standard input
	struct bytes data; // after gzip and zstd
	bool loaded;
	bool cut; // the compressed stream ended early, and the request allowed that
	bool mapped; // else `data` is on the heap
	size_t released; // see input_consumed
	struct progress *progress;
};

// How much of a file a probe sees.
enum { INPUT_HEAD_SIZE = 64 << 10 };

// Copies the path and opens nothing.
struct input input_at(const char *path);
// Does nothing if the input is loaded. Safe on different inputs in different threads.
bool input_load(struct input *in, const struct request *want, struct error *err);
// Gives the start of the data in `head`, which holds INPUT_HEAD_SIZE bytes. A stream is loaded to get at it.
bool input_peek(struct input *in, const struct request *want, uint8_t *head, size_t *length, struct error *err);
// Drops the data and keeps the path.
void input_unload(struct input *in);
void input_deinit(struct input *in);
int input_by_path(const void *a, const void *b); // for sorting

void input_release(struct input *in, size_t offset);

// Reports progress and gives back the memory of everything before `offset`; those bytes can still be read, at the cost
// of a page fault. Cheap enough to call for each record. A second pass starts with input_rewind.
static inline void input_consumed(struct input *in, size_t offset)
{
	if (offset > in->released + (4U << 20))
		input_release(in, offset);
}

void input_rewind(struct input *in);

// The data as text, without a UTF-8 byte-order mark.
static inline struct text bytes_as_text(struct bytes bytes)
{
	struct text text = {(const char *)bytes.ptr, bytes.len};
	text_eat(&text, "\xEF\xBB\xBF");
	return text;
}

PRINTF_LIKE(5, 6)
void input_error(struct error *err, const struct input *in, bool is_line, size_t place, const char *format, ...);

// "PATH: offset 0x1f: ..." and "PATH: line 7: ...". Give the cause, then "; " and the cure. Both are always false.
#define fail_at(err, in, offset, ...) (input_error(err, in, false, offset, __VA_ARGS__), error_false())
#define fail_line(err, in, line, ...) (input_error(err, in, true, line, __VA_ARGS__), error_false())

#define CURE_PARTIAL "use --partial to read it up to its last whole record"
#define CURE_DAMAGED "the file is damaged, so copy or record it again"
