#include "importers/etw/xca.h"

#include "importers/cursor.h"

enum { SHORTEST_MATCH = 3 };

struct output {
	uint8_t *start, *at, *end;
};

static inline void copy_block(uint8_t *to, const uint8_t *from)
{
	memmove(to, from, 16);
	memmove(to + 16, from + 16, 16);
}

// A match may overlap its own output, and then repeats it.
static inline bool copy_match(struct output *out, size_t distance, size_t length)
{
	uint8_t *to = out->at;
	if (distance > (size_t)(to - out->start) || length > (size_t)(out->end - to))
		return false;
	const uint8_t *from = to - distance;
	out->at += length;
	if (distance >= MIN(length, 16)) {
		for (copy_block(to, from); (to += 32) < out->at;)
			copy_block(to, from += 32);
	} else if (distance >= 8) {
		for (; to < out->at; to += 8, from += 8)
			memcpy(to, from, 8);
	} else {
		while (to < out->at)
			*to++ = *from++;
	}
	return true;
}

// The end of a length that its short fields could not hold: a byte to add, or the whole length in 16 or 32 bits.
static inline size_t long_length(struct cursor *in, size_t so_far)
{
	size_t length = cursor_u8(in);
	if (length < 255)
		return so_far + length;
	length = cursor_u16(in);
	return length ? length : cursor_u32(in);
}

// --- Plain LZ77, section 2.4

// Flags are used from the top down. A set bit follows the last, so that a count of leading zeros always ends.
#define NO_FLAGS (UINT64_C(1) << 63)

static inline bool copy_literals(struct cursor *in, struct output *out, size_t count)
{
	size_t left = in->end - in->pos, taken = MIN(count, left);
	if (left >= 32)
		copy_block(out->at, in->file + in->pos);
	else if (taken)
		memcpy(out->at, in->file + in->pos, taken);
	in->pos += taken;
	out->at += taken;
	return taken == count && out->at < out->end;
}

static uint8_t *expand_lz77(struct cursor in, struct output out)
{
	uint64_t flags = NO_FLAGS;
	size_t shared = 0; // two matches share a byte: the half that is left, plus one
	for (;;) {
		if (flags == NO_FLAGS)
			flags = (uint64_t)cursor_u32(&in) << 32 | NO_FLAGS >> 32;
		unsigned literals = (unsigned)__builtin_clzll(flags);
		if (in.failed || !copy_literals(&in, &out, literals))
			return MIN(out.at, out.end);
		flags <<= literals;
		if (flags == NO_FLAGS)
			continue;
		flags <<= 1;
		size_t token = cursor_u16(&in), length = token & 7;
		if (length == 7) {
			size_t halves = shared ? shared - 1 : cursor_u8(&in);
			shared = shared ? 0 : (halves >> 4) + 1;
			length += halves & 15;
			if (length == 7 + 15)
				length = long_length(&in, length);
		}
		if (in.failed || !copy_match(&out, (token >> 3) + 1, length + SHORTEST_MATCH))
			return out.at;
	}
}

// --- LZ77 with Huffman codes, section 2.2

enum { BLOCK_SIZE = 1 << 16, SYMBOLS = 512, LONGEST_CODE = 15, TABLE_SIZE = 1 << LONGEST_CODE };

// An entry is a symbol times 16 plus the length of its code. The codes must fill the table exactly.
static bool build_table(const uint8_t *lengths, uint16_t *table)
{
	size_t filled = 0;
	for (unsigned length = 1; length <= LONGEST_CODE; length++) {
		size_t span = TABLE_SIZE >> length;
		for (unsigned symbol = 0; symbol < SYMBOLS; symbol++) {
			if ((lengths[symbol / 2] >> symbol % 2 * 4 & 15U) != length)
				continue;
			if (filled + span > TABLE_SIZE)
				return false;
			table[filled] = (uint16_t)(symbol << 4 | length);
			for (size_t done = 1; done < span; done *= 2)
				memcpy(table + filled + done, table + filled, done * sizeof *table);
			filled += span;
		}
	}
	return filled == TABLE_SIZE;
}

// Length bytes lie between the words, so a word must be fetched at exactly the moment that the format says.
struct bit_reader {
	uint32_t window;
	int spare; // bits beyond the top 16
	int invented; // zero bits supplied past the end of the input
};

static inline void skip_bits(struct bit_reader *bits, struct cursor *in, unsigned count)
{
	bits->window <<= count;
	bits->spare -= (int)count;
	if (bits->spare >= 0)
		return;
	if (cursor_left(in) >= 2) {
		bits->window |= (uint32_t)cursor_u16(in) << -bits->spare;
	} else {
		cursor_take(in, cursor_left(in));
		bits->invented += 16;
	}
	bits->spare += 16;
}

static inline bool ran_dry(const struct bit_reader *bits)
{
	return bits->invented > 16 + bits->spare;
}

static inline bool expand_block(struct cursor *in, struct output *out, const uint16_t *table)
{
	struct bit_reader bits = {.window = (uint32_t)cursor_u16(in) << 16};
	bits.window |= cursor_u16(in);
	bits.spare = 16;
	const uint8_t *end = out->at + MIN(out->end - out->at, BLOCK_SIZE);
	while (out->at < end) {
		unsigned entry = table[bits.window >> (32 - LONGEST_CODE)], symbol = entry >> 4;
		skip_bits(&bits, in, entry & 15);
		if (in->failed || ran_dry(&bits))
			return false;
		if (symbol < 256) {
			*out->at++ = (uint8_t)symbol;
			continue;
		}
		size_t length = (symbol & 15) < 15 ? symbol & 15 : long_length(in, 15);
		unsigned width = symbol >> 4 & 15;
		size_t distance = (UINT64_C(1) << 32 | bits.window) >> (32 - width);
		skip_bits(&bits, in, width);
		if (in->failed || ran_dry(&bits) || !copy_match(out, distance, length + SHORTEST_MATCH))
			return false;
	}
	return true;
}

static uint8_t *expand_huffman(struct cursor in, struct output out)
{
	uint16_t table[TABLE_SIZE];
	while (out.at < out.end) {
		const uint8_t *lengths = cursor_take(&in, SYMBOLS / 2);
		if (!lengths || !build_table(lengths, table) || !expand_block(&in, &out, table))
			break;
	}
	return out.at;
}

// --- LZNT1, section 2.5

enum { CHUNK_SIZE = 4096, CHUNK_COMPRESSED = 0x8000 };

// The further into its chunk a token is, the more of its bits go to the distance.
static bool copy_token(struct output *chunk, size_t token)
{
	size_t made = (size_t)(chunk->at - chunk->start);
	unsigned length_bits = made <= 16 ? 12 : (unsigned)__builtin_clz((unsigned)made - 1) - 16;
	return copy_match(chunk, (token >> length_bits) + 1, (token & ((1U << length_bits) - 1)) + SHORTEST_MATCH);
}

static bool expand_chunk(struct cursor in, struct output *chunk, bool compressed)
{
	for (unsigned flags = 1; cursor_left(&in) && chunk->at < chunk->end; flags >>= 1) {
		if (flags == 1)
			flags = 0x100U | (compressed ? cursor_u8(&in) : 0);
		size_t item = flags & 1 ? cursor_u16(&in) : cursor_u8(&in);
		if (in.failed)
			break;
		if (!(flags & 1))
			*chunk->at++ = (uint8_t)item;
		else if (!copy_token(chunk, item))
			return false;
	}
	return true;
}

static uint8_t *expand_lznt1(struct cursor in, struct output out)
{
	for (size_t header; out.at < out.end && (header = cursor_u16(&in));) {
		struct cursor body = cursor_split(&in, MIN((header & 0xFFF) + 1, cursor_left(&in)));
		struct output chunk = {out.at, out.at, out.at + MIN(out.end - out.at, CHUNK_SIZE)};
		bool sound = expand_chunk(body, &chunk, header & CHUNK_COMPRESSED);
		out.at = chunk.at;
		if (!sound)
			break;
	}
	return out.at;
}

size_t xca_expand(enum xca_format format, struct bytes packed, uint8_t *out, size_t size)
{
	struct cursor in = cursor_over(packed);
	struct output output = {out, out, out + size};
	switch (format) {
	case XCA_LZNT1:
		return (size_t)(expand_lznt1(in, output) - out);
	case XCA_LZ77:
		return (size_t)(expand_lz77(in, output) - out);
	case XCA_HUFFMAN:
		return (size_t)(expand_huffman(in, output) - out);
	}
	return 0;
}
