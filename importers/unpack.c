#include "importers/unpack.h"

#include <limits.h>

enum { GZIP_ONLY = 16 }; // added to zlib's window bits

static bool starts_gzip(struct bytes data, size_t at)
{
	return data.len - at >= 3 && !memcmp(data.ptr + at, "\x1F\x8B\x08", 3);
}

bool is_packed(struct bytes data)
{
	if (data.len < 4)
		return false;
	bool skippable_frame = (data.ptr[0] & 0xF0) == 0x50 && !memcmp(data.ptr + 1, "\x2A\x4D\x18", 3);
	return starts_gzip(data, 0) || !memcmp(data.ptr, "\x28\xB5\x2F\xFD", 4) || skippable_frame;
}

void unpacker_init(struct unpacker *unpacker, struct bytes packed)
{
	bool gzip = starts_gzip(packed, 0);
	*unpacker = (struct unpacker){.packed = packed, .method = gzip ? "gzip" : "zstd"};
	unpacker->zstd = gzip ? NULL : ZSTD_createDStream();
	if (gzip ? inflateInit2(&unpacker->gzip, MAX_WBITS + GZIP_ONLY) != Z_OK : !unpacker->zstd)
		mem_exhausted();
}

static size_t step_gzip(struct unpacker *u, uint8_t *out, size_t size)
{
	z_stream *z = &u->gzip;
	z->next_in = u->packed.ptr + u->position;
	z->avail_in = (uInt)MIN(u->packed.len - u->position, UINT_MAX);
	z->next_out = out;
	z->avail_out = (uInt)MIN(size, UINT_MAX);
	int status = inflate(z, Z_NO_FLUSH);
	u->position = (size_t)(z->next_in - u->packed.ptr);
	if (status == Z_STREAM_END) {
		// Like gzip itself, take zeros after the last member for padding.
		while (u->position < u->packed.len && !u->packed.ptr[u->position])
			u->position++;
		u->state = u->position == u->packed.len ? UNPACK_DONE : UNPACK_MORE;
		inflateReset(z);
	} else if (status != Z_OK) {
		u->state = status == Z_BUF_ERROR ? UNPACK_CUT : UNPACK_DAMAGED;
		u->damage = z->msg ? z->msg : zError(status);
	}
	return (size_t)(z->next_out - out);
}

static size_t step_zstd(struct unpacker *u, uint8_t *out, size_t size)
{
	ZSTD_inBuffer from = {u->packed.ptr, u->packed.len, u->position};
	ZSTD_outBuffer to = {out, size, 0};
	size_t status = ZSTD_decompressStream(u->zstd, &to, &from);
	u->position = from.pos;
	if (ZSTD_isError(status)) {
		u->state = UNPACK_DAMAGED;
		u->damage = ZSTD_getErrorName(status);
	} else if (from.pos == from.size && (!status || to.pos < to.size)) {
		u->state = status ? UNPACK_CUT : UNPACK_DONE;
	}
	return to.pos;
}

size_t unpacker_read(struct unpacker *unpacker, uint8_t *out, size_t size)
{
	size_t made = 0;
	while (made < size && unpacker->state == UNPACK_MORE)
		made += (unpacker->zstd ? step_zstd : step_gzip)(unpacker, out + made, size - made);
	return made;
}

void unpacker_deinit(struct unpacker *unpacker)
{
	if (unpacker->zstd)
		ZSTD_freeDStream(unpacker->zstd);
	else
		inflateEnd(&unpacker->gzip);
}
