// Bounded reads of binary data with a sticky error: read a whole record, then check `failed` once.
#pragma once

#include <endian.h>

#include "model/base/text.h"

struct cursor {
	const uint8_t *file; // offsets count from here, in nested cursors too
	size_t pos, end;
	bool big_endian, failed; // once failed, reads give 0 and pos stays at the fault
};

// Unchecked loads, for bytes that are known to be there. File data is not aligned.
#define DEFINE_LOAD(bits)                                                             \
	static inline uint##bits##_t load_u##bits(const uint8_t *at, bool big_endian) \
	{                                                                             \
		uint##bits##_t raw;                                                   \
		memcpy(&raw, at, sizeof raw);                                         \
		return big_endian ? be##bits##toh(raw) : le##bits##toh(raw);          \
	}                                                                             \
	static inline uint##bits##_t load_le##bits(const uint8_t *at)                 \
	{                                                                             \
		return load_u##bits(at, false);                                       \
	}
DEFINE_LOAD(16)
DEFINE_LOAD(32)
DEFINE_LOAD(64)
#undef DEFINE_LOAD

static inline struct cursor cursor_over(struct bytes bytes)
{
	return (struct cursor){.file = bytes.ptr, .end = bytes.len};
}

static inline size_t cursor_left(const struct cursor *c)
{
	return c->failed ? 0 : c->end - c->pos;
}

// The next n bytes, or NULL.
static inline const uint8_t *cursor_take(struct cursor *c, uint64_t n)
{
	if (c->failed || n > c->end - c->pos) { // not pos + n > end, which can wrap
		c->failed = true;
		return NULL;
	}
	c->pos += n;
	return c->file ? c->file + c->pos - n : NULL;
}

static inline const uint8_t *cursor_take_array(struct cursor *c, uint64_t count, uint64_t size)
{
	uint64_t bytes;
	return cursor_take(c, __builtin_mul_overflow(count, size, &bytes) ? UINT64_MAX : bytes);
}

// Takes n bytes as a cursor of their own; both fail if they are not there.
static inline struct cursor cursor_split(struct cursor *c, uint64_t n)
{
	struct cursor part = *c;
	cursor_take(c, n);
	part.end = c->pos;
	part.failed = c->failed;
	return part;
}

// A cursor for `size` bytes at a file offset, failed if they pass the end of `c`.
static inline struct cursor cursor_range(const struct cursor *c, uint64_t offset, uint64_t size)
{
	struct cursor whole = {.file = c->file, .end = c->end, .big_endian = c->big_endian};
	cursor_take(&whole, offset);
	return cursor_split(&whole, size);
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	const uint8_t *at = cursor_take(c, 1);
	return at ? *at : 0;
}

static inline uint16_t cursor_u16(struct cursor *c)
{
	const uint8_t *at = cursor_take(c, 2);
	return at ? load_u16(at, c->big_endian) : 0;
}

static inline uint32_t cursor_u32(struct cursor *c)
{
	const uint8_t *at = cursor_take(c, 4);
	return at ? load_u32(at, c->big_endian) : 0;
}

static inline uint64_t cursor_u64(struct cursor *c)
{
	const uint8_t *at = cursor_take(c, 8);
	return at ? load_u64(at, c->big_endian) : 0;
}

// A pointer-sized value; `size` is 4 or 8.
static inline uint64_t cursor_word(struct cursor *c, size_t size)
{
	return size == 8 ? cursor_u64(c) : cursor_u32(c);
}

// Unsigned LEB128, as protobuf and DWARF use it.
static inline uint64_t cursor_varint(struct cursor *c)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 70; shift += 7) {
		uint8_t byte = cursor_u8(c);
		value |= (uint64_t)(byte & 0x7F) << shift;
		if (byte < 0x80)
			return c->failed ? 0 : value;
	}
	c->failed = true;
	return 0;
}

// A field of n bytes, up to its first NUL.
static inline struct text cursor_text(struct cursor *c, uint64_t n)
{
	const char *at = (const char *)cursor_take(c, n);
	return at ? (struct text){at, strnlen(at, n)} : text_of("");
}

// Up to a NUL, which is taken too, or to the end.
static inline struct text cursor_string(struct cursor *c)
{
	struct cursor ahead = *c;
	struct text text = cursor_text(&ahead, cursor_left(c));
	cursor_take(c, MIN(text.len + 1, cursor_left(c)));
	return text;
}
