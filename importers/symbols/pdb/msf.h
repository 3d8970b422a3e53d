// The container of a PDB: numbered streams, each scattered over blocks of one size.
#pragma once

#include "importers/cursor.h"
#include "model/base/arena.h"
#include "model/base/vec.h"

struct msf_stream {
	const uint8_t *file;
	const uint8_t *blocks; // their numbers, 32 bits each; all lie within the file
	uint32_t size;
	unsigned block_bits;
};

struct msf {
	VEC(struct msf_stream) streams;
	struct arena arena;
};

// A symbol or a type.
struct record {
	uint16_t kind;
	struct cursor body;
};

bool msf_probe(struct bytes file);
// The file must outlive the result. Call msf_deinit even after a failure.
bool msf_open(struct msf *msf, struct bytes file);
void msf_deinit(struct msf *msf);

// A stream that does not exist is empty.
struct msf_stream msf_stream(const struct msf *msf, uint32_t number);
// Points into the file where the range lies in one piece, and else at a copy in the arena. Failed if it passes the end.
struct cursor msf_read(const struct msf_stream *stream, uint64_t offset, uint64_t size, struct arena *arena);
struct cursor msf_read_stream(const struct msf *msf, uint32_t number, struct arena *arena);
// Reads the record at `offset` and steps past it. False if it is not whole.
bool msf_take_record(const struct msf_stream *stream, uint32_t *offset, struct record *record, struct arena *arena);

// Steps over the padding that brings a position to a multiple of 4, which the last entry of a table may lack.
static inline void skip_padding(struct cursor *c)
{
	cursor_take(c, MIN(-c->pos % 4, cursor_left(c)));
}
