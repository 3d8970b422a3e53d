#include "exporters/pack.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "model/base/file.h"

// Profiles repeat themselves so much that the fastest level gets most of the gain.
enum { LEVEL = 1, GZIP_WRAPPER = 16, GZIP_MEMORY = 8, CHUNK_SIZE = 128 << 10 };

struct packer {
	ZSTD_CStream *zstd; // NULL for gzip
	z_stream gzip;
	uint8_t chunk[CHUNK_SIZE];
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
	} else if (deflateInit2(&packer->gzip, LEVEL, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER, GZIP_MEMORY,
				Z_DEFAULT_STRATEGY) != Z_OK) {
		mem_exhausted();
	}
	return packer;
}

static bool write_zstd(struct packer *packer, struct bytes data, bool last, int fd)
{
	ZSTD_inBuffer from = {data.ptr, data.len, 0};
	for (;;) {
		ZSTD_outBuffer to = {packer->chunk, CHUNK_SIZE, 0};
		size_t pending = ZSTD_compressStream2(packer->zstd, &to, &from, last ? ZSTD_e_end : ZSTD_e_continue);
		if (ZSTD_isError(pending))
			mem_exhausted();
		if (!file_write_all(fd, packer->chunk, to.pos))
			return false;
		if (last ? !pending : from.pos == from.size)
			return true;
	}
}

static bool write_gzip(struct packer *packer, struct bytes data, bool last, int fd)
{
	z_stream *z = &packer->gzip;
	z->next_in = data.ptr;
	do {
		uInt offered = (uInt)MIN(data.len, CHUNK_SIZE);
		z->avail_in = offered;
		z->next_out = packer->chunk;
		z->avail_out = CHUNK_SIZE;
		deflate(z, last && offered == data.len ? Z_FINISH : Z_NO_FLUSH);
		data.len -= offered - z->avail_in;
		if (!file_write_all(fd, packer->chunk, CHUNK_SIZE - z->avail_out))
			return false;
	} while (data.len || !z->avail_out);
	return true;
}

bool packer_write(struct packer *packer, struct bytes data, bool last, int fd)
{
	return (packer->zstd ? write_zstd : write_gzip)(packer, data, last, fd);
}

void packer_destroy(struct packer *packer)
{
	if (packer && packer->zstd)
		ZSTD_freeCStream(packer->zstd);
	else if (packer)
		deflateEnd(&packer->gzip);
	free(packer);
}
