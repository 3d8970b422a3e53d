// The compound-file form of Visual Studio's .diagsession. Its resources are the streams E1, E2 and so on.
//
// Such a stream is a row of chunks: a plain and a packed size, then blocks. A block is the CRC-32 and the size of its
// plain bytes, the same for its packed bytes, and then those, as LZ77 with Huffman codes.
#include <zlib.h>

#include "importers/archive/compound.h"
#include "importers/archive/members.h"
#include "importers/etw/xca.h"
#include "model/base/parallel.h"

enum { CHUNK_HEADER_SIZE = 8, LARGEST_BLOCK = 64 << 10, BLOCKS_AT_ONCE = 16 };

struct block {
	struct bytes packed;
	uint32_t size, checksum;
	bool sound;
	uint8_t plain[LARGEST_BLOCK + XCA_SLACK];
};

enum outcome { CHUNK_READ, CHUNK_CUT, CHUNK_DAMAGED, CHUNK_FAILED };

struct unpacking {
	struct members *members;
	struct block *blocks;
	vec_char chunk;
	struct error *err;
};

static bool matches_checksum(const struct block *block, const uint8_t *plain)
{
	return crc32(0, plain, block->size) == block->checksum;
}

static void expand_block(void *context, size_t item)
{
	struct block *block = (struct block *)context + item;
	bool stored = block->packed.len == block->size && matches_checksum(block, block->packed.ptr);
	if (stored)
		memcpy(block->plain, block->packed.ptr, block->size);
	block->sound = stored || (xca_expand(XCA_HUFFMAN, block->packed, block->plain, block->size) == block->size &&
				  matches_checksum(block, block->plain));
}

static bool read_block(struct cursor *c, struct block *block)
{
	block->checksum = cursor_u32(c);
	block->size = cursor_u32(c);
	cursor_u32(c); // the check of the plain bytes covers the packed ones too
	block->packed.len = cursor_u32(c);
	block->packed.ptr = cursor_take(c, block->packed.len);
	c->failed |= !block->size || block->size > LARGEST_BLOCK;
	return !c->failed;
}

static enum outcome expand_blocks(struct unpacking *unpacking, struct cursor *c)
{
	while (cursor_left(c)) {
		size_t count = 0;
		while (count < BLOCKS_AT_ONCE && cursor_left(c) && read_block(c, &unpacking->blocks[count]))
			count++;
		parallel_for(unpacking->members->want->jobs, count, expand_block, unpacking->blocks);
		for (const struct block *block = unpacking->blocks; block < unpacking->blocks + count; block++) {
			if (!block->sound)
				return CHUNK_DAMAGED;
			if (!member_write(unpacking->members, block->plain, block->size, unpacking->err))
				return CHUNK_FAILED;
		}
	}
	return c->failed ? CHUNK_DAMAGED : CHUNK_READ;
}

static enum outcome unpack_chunk(struct unpacking *unpacking, struct stream *stream)
{
	vec_char *chunk = &unpacking->chunk;
	chunk->len = 0;
	if (!stream_read(stream, CHUNK_HEADER_SIZE, chunk))
		return CHUNK_CUT;
	bool whole = stream_read(stream, load_le32((const uint8_t *)chunk->at + 4), chunk);
	struct cursor c = {.file = (const uint8_t *)chunk->at, .pos = CHUNK_HEADER_SIZE, .end = chunk->len};
	enum outcome outcome = expand_blocks(unpacking, &c);
	return whole || outcome == CHUNK_FAILED ? outcome : CHUNK_CUT;
}

static bool unpack_resource(struct unpacking *unpacking, struct stream *stream)
{
	struct members *members = unpacking->members;
	enum outcome outcome = CHUNK_READ;
	size_t offset = 0;
	member_begin(members, stream->name);
	while (outcome == CHUNK_READ && stream->left && members->role != MEMBER_UNWANTED) {
		offset = MIN(((size_t)stream->piece + 1) << stream->allocation->shift, members->archive->data.len);
		input_consumed(members->archive, offset);
		outcome = unpack_chunk(unpacking, stream);
	}
	if (outcome == CHUNK_FAILED)
		return false;
	if (outcome != CHUNK_READ && !members->want->partial)
		return fail_at(unpacking->err, members->archive, offset, "the stream %s %s; " CURE_PARTIAL,
			       stream->name, outcome == CHUNK_CUT ? "is cut short" : "has a damaged block");
	members->profile->partial |= outcome != CHUNK_READ;
	return member_end(members, outcome != CHUNK_READ, unpacking->err);
}

static bool is_resource(const char *name)
{
	return name[0] == 'E' && is_digit(name[1]);
}

bool unpack_diagsession(struct members *members, struct error *err)
{
	SCOPED(compound_deinit) struct compound compound = {0};
	if (!compound_open(&compound, members->archive, err))
		return false;
	SCOPED_FREE struct block *blocks = mem_alloc(BLOCKS_AT_ONCE, sizeof *blocks);
	struct unpacking unpacking = {members, blocks, .err = err};
	struct stream stream;
	bool ok = true;
	for (size_t entry = 0; ok && compound_next_stream(&compound, &entry, &stream);)
		ok = !is_resource(stream.name) || unpack_resource(&unpacking, &stream);
	vec_free(&unpacking.chunk);
	return ok;
}
