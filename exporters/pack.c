#include "exporters/pack.h"

#define ZLIB_CONST
#include <endian.h>
#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

#include "model/base/file.h"

// Profiles repeat themselves so much that the fastest level gets most of the gain.
enum { LEVEL = 1, DEFLATE_MEMORY = 8, CHUNK_SIZE = 128 << 10 };

struct packer {
	ZSTD_CStream *zstd; // NULL for gzip
	struct packed_part part; // as a buffer
	// Of all that a gzip stream holds so far:
	uint64_t plain_size;
	uint32_t checksum;
	bool begun;
};

struct packer *packer_create(enum pack_method method)
{
	struct packer *packer = mem_zeroed(1, sizeof *packer);
	if (method == PACK_ZSTD) {
		packer->zstd = ZSTD_createCStream();
		if (!packer->zstd)
			mem_exhausted();
		ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, LEVEL);
		ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1);
	}
	return packer;
}

static bool write_zstd(struct packer *packer, struct bytes data, bool last, int fd)
{
	ZSTD_inBuffer from = {data.ptr, data.len, 0};
	vec_reserve(&packer->part.bytes, CHUNK_SIZE);
	for (;;) {
		ZSTD_outBuffer to = {packer->part.bytes.at, CHUNK_SIZE, 0};
		size_t pending = ZSTD_compressStream2(packer->zstd, &to, &from, last ? ZSTD_e_end : ZSTD_e_continue);
		if (ZSTD_isError(pending))
			mem_exhausted();
		if (!file_write_all(fd, to.dst, to.pos))
			return false;
		if (last ? !pending : from.pos == from.size)
			return true;
	}
}

bool packer_takes_parts(const struct packer *packer)
{
	return packer && !packer->zstd;
}

// A flush ends the deflate blocks on a byte without ending the stream, so parts can follow one another.
void pack_part(struct bytes data, struct packed_part *part)
{
	part->bytes.len = 0;
	part->plain_size = data.len;
	part->checksum = libdeflate_crc32(0, data.ptr, data.len);
	z_stream z = {.next_in = data.ptr};
	if (deflateInit2(&z, LEVEL, Z_DEFLATED, -MAX_WBITS, DEFLATE_MEMORY, Z_DEFAULT_STRATEGY) != Z_OK)
		mem_exhausted();
	do {
		uInt offered = z.avail_in = (uInt)MIN(data.len, CHUNK_SIZE);
		vec_reserve(&part->bytes, CHUNK_SIZE);
		z.next_out = (Bytef *)part->bytes.at + part->bytes.len;
		z.avail_out = CHUNK_SIZE;
		deflate(&z, offered == data.len ? Z_SYNC_FLUSH : Z_NO_FLUSH);
		data.len -= offered - z.avail_in;
		part->bytes.len += CHUNK_SIZE - z.avail_out;
	} while (data.len || !z.avail_out);
	deflateEnd(&z);
}

bool packer_write_part(struct packer *packer, const struct packed_part *part, int fd)
{
	static const uint8_t header[] = {0x1F, 0x8B, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 0xFF}; // RFC 1952: no name or time
	if (!packer->begun && !file_write_all(fd, header, sizeof header))
		return false;
	packer->begun = true;
	packer->checksum = (uint32_t)crc32_combine(packer->checksum, part->checksum, (z_off_t)part->plain_size);
	packer->plain_size += part->plain_size;
	return file_write_all(fd, part->bytes.at, part->bytes.len);
}

static bool write_gzip(struct packer *packer, struct bytes data, bool last, int fd)
{
	static const uint8_t last_block[] = {0x03, 0x00}; // empty
	pack_part(data, &packer->part);
	if (!packer_write_part(packer, &packer->part, fd))
		return false;
	const uint32_t trailer[] = {htole32(packer->checksum), htole32((uint32_t)packer->plain_size)};
	return !last ||
	       (file_write_all(fd, last_block, sizeof last_block) && file_write_all(fd, trailer, sizeof trailer));
}

bool packer_write(struct packer *packer, struct bytes data, bool last, int fd)
{
	return (packer->zstd ? write_zstd : write_gzip)(packer, data, last, fd);
}

void packer_destroy(struct packer *packer)
{
	if (!packer)
		return;
	ZSTD_freeCStream(packer->zstd);
	vec_free(&packer->part.bytes);
	free(packer);
}
