#include "importers/symbols/pdb/msf.h"

enum { SMALLEST_BLOCK = 512, LARGEST_BLOCK = 65536 };

#define ABSENT_STREAM UINT32_MAX

static const char magic[32] = "Microsoft C/C++ MSF 7.00\r\n\x1a"
			      "DS";

bool msf_probe(struct bytes file)
{
	return file.len >= sizeof magic && !memcmp(file.ptr, magic, sizeof magic);
}

static uint64_t block_count(uint64_t size, unsigned block_bits)
{
	return (size + (1U << block_bits) - 1) >> block_bits;
}

static uint64_t block_number(const struct msf_stream *stream, uint64_t index)
{
	return load_le32(stream->blocks + 4 * index);
}

// Takes the list of a stream's blocks. `room` is what other streams have left of the file: since blocks can be listed
// twice, only this keeps a small file from describing huge streams.
static bool take_stream(struct cursor *list, struct bytes file, uint64_t *room, struct msf_stream *stream)
{
	uint64_t count = block_count(stream->size, stream->block_bits);
	stream->file = file.ptr;
	stream->blocks = cursor_take_array(list, count, 4);
	if (list->failed || stream->size > *room)
		return false;
	*room -= stream->size;
	for (uint64_t i = 0; i < count; i++)
		if (block_number(stream, i) >= file.len >> stream->block_bits)
			return false;
	return true;
}

bool msf_open(struct msf *msf, struct bytes file)
{
	*msf = (struct msf){0};
	struct cursor header = cursor_over(file);
	cursor_take(&header, sizeof magic);
	uint32_t block_size = cursor_u32(&header);
	cursor_take(&header, 8); // the free block map and the block count
	uint32_t directory_size = cursor_u32(&header);
	cursor_u32(&header);
	if (block_size < SMALLEST_BLOCK || block_size > LARGEST_BLOCK || block_size & (block_size - 1))
		return false;

	// The header lists the blocks of a map, and the map lists those of the directory.
	unsigned bits = (unsigned)__builtin_ctz(block_size);
	uint64_t room = file.len;
	struct msf_stream map = {.size = 4 * (uint32_t)block_count(directory_size, bits), .block_bits = bits};
	if (!take_stream(&header, file, &room, &map))
		return false;
	struct cursor directory_blocks = msf_read(&map, 0, map.size, &msf->arena);
	struct msf_stream directory = {.size = directory_size, .block_bits = bits};
	if (!take_stream(&directory_blocks, file, &room, &directory))
		return false;

	struct cursor lists = msf_read(&directory, 0, directory.size, &msf->arena);
	struct cursor sizes = cursor_split(&lists, 4 * (uint64_t)cursor_u32(&lists));
	while (cursor_left(&sizes)) {
		uint32_t size = cursor_u32(&sizes);
		struct msf_stream stream = {.size = size == ABSENT_STREAM ? 0 : size, .block_bits = bits};
		if (!take_stream(&lists, file, &room, &stream))
			return false;
		vec_push(&msf->streams, stream);
	}
	return !lists.failed;
}

void msf_deinit(struct msf *msf)
{
	vec_free(&msf->streams);
	arena_deinit(&msf->arena);
}

struct msf_stream msf_stream(const struct msf *msf, uint32_t number)
{
	return number < msf->streams.len && number != UINT16_MAX ? msf->streams.at[number] : (struct msf_stream){0};
}

static const uint8_t *byte_at(const struct msf_stream *stream, uint64_t offset)
{
	uint64_t block = block_number(stream, offset >> stream->block_bits);
	return stream->file + (block << stream->block_bits) + (offset & ((1U << stream->block_bits) - 1));
}

static bool is_in_one_piece(const struct msf_stream *stream, uint64_t offset, uint64_t size)
{
	for (uint64_t i = offset >> stream->block_bits; i < (offset + size - 1) >> stream->block_bits; i++)
		if (block_number(stream, i + 1) != block_number(stream, i) + 1)
			return false;
	return true;
}

static const uint8_t *copy_range(const struct msf_stream *stream, uint64_t offset, uint64_t size, struct arena *arena)
{
	uint8_t *copy = arena_array(arena, size, 1);
	uint64_t block_size = 1U << stream->block_bits;
	for (uint64_t done = 0, step; done < size; done += step) {
		step = MIN(size - done, block_size - (offset + done) % block_size);
		memcpy(copy + done, byte_at(stream, offset + done), step);
	}
	return copy;
}

static inline const uint8_t *gather(const struct msf_stream *stream, uint64_t offset, uint64_t size,
				    struct arena *arena)
{
	return is_in_one_piece(stream, offset, size) ? byte_at(stream, offset)
						     : copy_range(stream, offset, size, arena);
}

struct cursor msf_read(const struct msf_stream *stream, uint64_t offset, uint64_t size, struct arena *arena)
{
	if (offset > stream->size || size > stream->size - offset)
		return (struct cursor){.failed = true};
	return cursor_over((struct bytes){size ? gather(stream, offset, size, arena) : NULL, size});
}

struct cursor msf_read_stream(const struct msf *msf, uint32_t number, struct arena *arena)
{
	struct msf_stream stream = msf_stream(msf, number);
	return msf_read(&stream, 0, stream.size, arena);
}

bool msf_take_record(const struct msf_stream *stream, uint32_t *offset, struct record *record, struct arena *arena)
{
	uint64_t start = *offset;
	size_t length = 0;
	if (start + 2 <= stream->size)
		length = *byte_at(stream, start) | (size_t)*byte_at(stream, start + 1) << 8;
	if (length < 2 || start + 2 + length > stream->size) {
		*record = (struct record){.body.failed = true};
		return false;
	}
	const uint8_t *bytes = gather(stream, start + 2, length, arena);
	*record = (struct record){load_le16(bytes), {.file = bytes, .pos = 2, .end = length}};
	*offset += (uint32_t)(2 + length);
	return true;
}
