#include "importers/archive/compound.h"

// Offsets in the header
enum {
	AT_SECTOR_SHIFT = 0x1E,
	AT_FAT_COUNT = 0x2C,
	AT_DIRECTORY = 0x30,
	AT_CUTOFF = 0x38,
	AT_SMALL_FAT = 0x3C,
	AT_MORE_FAT_LISTS = 0x44,
	AT_FAT_LIST = 0x4C,
	HEADER_SIZE = 512,
};

// Offsets in a directory entry
enum { AT_TYPE = 0x42, AT_FIRST_PIECE = 0x74, AT_SIZE = 0x78, ENTRY_SIZE = 128 };

enum { TYPE_STREAM = 2, SMALL_SHIFT = 6 };

// Short if the file is cut.
static struct bytes piece_at(const struct allocation *allocation, uint32_t piece)
{
	uint64_t start = (uint64_t)piece << allocation->shift;
	if (start >= allocation->pieces.len)
		return (struct bytes){0};
	return (struct bytes){allocation->pieces.ptr + start,
			      MIN(allocation->pieces.len - start, (size_t)1 << allocation->shift)};
}

static void set_pieces(struct allocation *allocation, struct bytes pieces, unsigned shift)
{
	allocation->pieces = pieces;
	allocation->shift = shift;
	allocation->unvisited = (pieces.len >> shift) + 1;
}

bool stream_read(struct stream *stream, uint64_t size, vec_char *out)
{
	struct allocation *allocation = stream->allocation;
	while (size) {
		if (stream->used >> allocation->shift) {
			if (stream->piece >= allocation->next.len / 4)
				return false;
			stream->piece = load_le32((const uint8_t *)allocation->next.at + (size_t)stream->piece * 4);
			stream->used = 0;
		}
		struct bytes piece = piece_at(allocation, stream->piece);
		size_t taken = MIN(MIN(size, stream->left), piece.len - stream->used);
		if (!piece.ptr || !taken || (!stream->used && !allocation->unvisited))
			return false;
		allocation->unvisited -= !stream->used;
		vec_append(out, piece.ptr + stream->used, taken);
		stream->used += taken;
		stream->left -= taken;
		size -= taken;
	}
	return true;
}

// For the tables that have no stated size.
static void read_chain(struct compound *compound, uint32_t first, vec_char *out)
{
	stream_read(&(struct stream){.allocation = &compound->sectors, .piece = first, .left = UINT64_MAX}, UINT64_MAX,
		    out);
}

// The header lists the FAT's first sectors. Further lists fill a sector each, and end in the number of the next.
static void read_fat(struct allocation *sectors, const uint8_t *header)
{
	struct cursor list = cursor_over((struct bytes){header + AT_FAT_LIST, HEADER_SIZE - AT_FAT_LIST});
	uint32_t next_list = load_le32(header + AT_MORE_FAT_LISTS);
	for (size_t count = MIN(load_le32(header + AT_FAT_COUNT), sectors->unvisited); count; count--) {
		if (!cursor_left(&list)) {
			struct bytes more = piece_at(sectors, next_list);
			if (!(more.len >> sectors->shift))
				return;
			list = cursor_over((struct bytes){more.ptr, more.len - 4});
			next_list = load_le32(more.ptr + more.len - 4);
		}
		struct bytes sector = piece_at(sectors, cursor_u32(&list));
		vec_append(&sectors->next, sector.ptr, sector.len);
		if (!(sector.len >> sectors->shift))
			return;
	}
}

static struct stream stream_at(struct compound *compound, size_t index)
{
	const uint8_t *entry = (const uint8_t *)compound->directory.at + index * ENTRY_SIZE;
	struct stream stream = {.piece = load_le32(entry + AT_FIRST_PIECE)};
	// With 512-byte sectors, some writers leave rubbish in the upper half of a size.
	stream.left = compound->sectors.shift == 9 ? load_le32(entry + AT_SIZE) : load_le64(entry + AT_SIZE);
	stream.allocation =
		index && stream.left < compound->smallest_in_sectors ? &compound->small : &compound->sectors;
	for (size_t i = 0, unit; i + 1 < sizeof stream.name && (unit = load_le16(entry + 2 * i)); i++)
		stream.name[i] = (char)(unit >= ' ' && unit <= '~' ? unit : '?');
	return stream;
}

bool compound_open(struct compound *compound, const struct input *in, struct error *err)
{
	const uint8_t *header = in->data.ptr;
	unsigned shift = in->data.len >= HEADER_SIZE ? load_le16(header + AT_SECTOR_SHIFT) : 0;
	if ((shift != 9 && shift != 12) || !(in->data.len >> shift))
		return fail_at(err, in, 0, "the header of the compound file is cut short or wrong; " CURE_DAMAGED);
	size_t sector_size = (size_t)1 << shift;
	set_pieces(&compound->sectors, (struct bytes){header + sector_size, in->data.len - sector_size}, shift);
	compound->smallest_in_sectors = load_le32(header + AT_CUTOFF);
	read_fat(&compound->sectors, header);
	read_chain(compound, load_le32(header + AT_DIRECTORY), &compound->directory);
	if (compound->directory.len < ENTRY_SIZE)
		return fail_at(err, in, AT_DIRECTORY, "the directory of the compound file is missing; " CURE_DAMAGED);

	struct stream root = stream_at(compound, 0);
	stream_read(&root, root.left, &compound->small_pieces);
	set_pieces(&compound->small,
		   (struct bytes){(const uint8_t *)compound->small_pieces.at, compound->small_pieces.len}, SMALL_SHIFT);
	read_chain(compound, load_le32(header + AT_SMALL_FAT), &compound->small.next);
	return true;
}

void compound_deinit(struct compound *compound)
{
	vec_free(&compound->sectors.next);
	vec_free(&compound->small.next);
	vec_free(&compound->directory);
	vec_free(&compound->small_pieces);
}

bool compound_next_stream(struct compound *compound, size_t *entry, struct stream *stream)
{
	while (++*entry < compound->directory.len / ENTRY_SIZE) {
		if (compound->directory.at[*entry * ENTRY_SIZE + AT_TYPE] == TYPE_STREAM) {
			*stream = stream_at(compound, *entry);
			return true;
		}
	}
	return false;
}
