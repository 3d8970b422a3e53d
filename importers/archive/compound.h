// Compound Files, as [MS-CFB] specifies them: a FAT file system inside one file.
#pragma once

#include "importers/cursor.h"
#include "importers/input.h"

// Chains of equal pieces: the file's sectors, or the small pieces inside its root stream.
struct allocation {
	struct bytes pieces;
	unsigned shift; // a piece has 2^shift bytes
	vec_char next; // a u32 for each piece
	size_t unvisited; // no piece is in two chains, so running out means a loop
};

struct compound {
	struct allocation sectors, small;
	vec_char directory, small_pieces;
	uint32_t smallest_in_sectors;
};

struct stream {
	char name[32]; // `?` stands for what is not printable ASCII
	struct allocation *allocation;
	uint32_t piece;
	size_t used; // of that piece
	uint64_t left;
};

bool compound_open(struct compound *compound, const struct input *in, struct error *err);
void compound_deinit(struct compound *compound);

// Gives the streams one after another. `*entry` starts at 0.
bool compound_next_stream(struct compound *compound, size_t *entry, struct stream *stream);
// Appends `size` bytes; false if there were fewer.
bool stream_read(struct stream *stream, uint64_t size, vec_char *out);
