// Buffered output to a file, standard output or memory. A file appears whole or not at all: it is written under
// another name and renamed by output_commit. Write errors are sticky and come out there too.
#pragma once

#include "model/base/error.h"
#include "model/base/parallel.h"
#include "model/base/text.h"

struct output {
	char *buffer; // in memory: everything written so far
	size_t used, capacity;
	uint64_t flushed; // bytes that have left the buffer, before compression
	int fd; // -1 in memory
	int failure; // an errno value
	const char *path; // borrowed, for messages
	char *target, *temporary;
	struct packer *packer;
	unsigned jobs; // threads; above 1, a large file is compressed and written while its next buffer fills
	struct leaving {
		char *buffer;
		size_t used, capacity;
		bool last;
		struct errand errand; // while it runs, `failure` and `packer` are its own
	} leaving;
};

// NULL or "-" is standard output. A name that ends in .gz or .zst is compressed.
bool output_open(struct output *out, const char *path, struct error *err);
void output_open_memory(struct output *out);
// For formats that are gzip whatever their name. Call it before writing; does nothing if the name chose a method.
void output_use_gzip(struct output *out);
// Returns once all that was put so far has gone to the packer or the file.
void output_flush(struct output *out);
bool output_commit(struct output *out, struct error *err);
// Discards what was not committed.
void output_deinit(struct output *out);
// Removes every unfinished file. Safe in a signal handler.
void output_abandon_all(void);

void output_make_room(struct output *out, size_t size);

// Room for `size` bytes; add what was really written to `used`.
static inline char *output_room(struct output *out, size_t size)
{
	if (size > out->capacity - out->used)
		output_make_room(out, size);
	return out->buffer + out->used;
}

static inline uint64_t output_size(const struct output *out)
{
	return out->flushed + out->used;
}

static inline void put_bytes(struct output *out, const void *bytes, size_t size)
{
	if (size)
		memcpy(output_room(out, size), bytes, size);
	out->used += size;
}

static inline void put_text(struct output *out, struct text text)
{
	put_bytes(out, text.ptr, text.len);
}

static inline void put_string(struct output *out, const char *string)
{
	put_bytes(out, string, strlen(string));
}

static inline void put_char(struct output *out, char c)
{
	*output_room(out, 1) = c;
	out->used++;
}

void put_repeated(struct output *out, char c, size_t count);
void put_u64(struct output *out, uint64_t value);
void put_hex(struct output *out, uint64_t value); // with 0x
PRINTF_LIKE(2, 3) void put_format(struct output *out, const char *format, ...);
