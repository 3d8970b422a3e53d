// Streaming decompression of a whole gzip or zstd file, concatenated members included.
#pragma once

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "model/base/text.h"

enum unpack_state { UNPACK_MORE, UNPACK_DONE, UNPACK_CUT, UNPACK_DAMAGED };

struct unpacker {
	struct bytes packed;
	size_t position;
	enum unpack_state state;
	const char *method, *damage;
	ZSTD_DStream *zstd; // NULL for gzip
	z_stream gzip;
};

bool is_packed(struct bytes data);
void unpacker_init(struct unpacker *unpacker, struct bytes packed);
// Fills `out` unless the state leaves UNPACK_MORE first. Gives the number of bytes made.
size_t unpacker_read(struct unpacker *unpacker, uint8_t *out, size_t size);
void unpacker_deinit(struct unpacker *unpacker);
