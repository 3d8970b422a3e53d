// Borrowed runs of bytes and of characters. Neither ends in NUL.
#pragma once

#include "model/base/memory.h"

struct bytes {
	const uint8_t *ptr;
	size_t len;
};

struct text {
	const char *ptr;
	size_t len;
};

// For messages: printf("%.*s", TEXT_ARG(name)). Shows at most 200 bytes.
#define TEXT_ARG(text) (int)MIN((text).len, 200), (text).ptr

static inline struct text text_of(const char *string)
{
	return (struct text){string, strlen(string)};
}

static inline struct text text_between(const char *start, const char *end)
{
	return (struct text){start, (size_t)(end - start)};
}

static inline struct text text_skip(struct text text, size_t count)
{
	count = MIN(count, text.len);
	return count ? (struct text){text.ptr + count, text.len - count} : text;
}

static inline bool text_equal(struct text a, struct text b)
{
	return a.len == b.len && (!a.len || !memcmp(a.ptr, b.ptr, a.len));
}

static inline bool text_is(struct text text, const char *string)
{
	return text_equal(text, text_of(string));
}

static inline bool text_starts(struct text text, const char *prefix)
{
	return text.len >= strlen(prefix) && text_is((struct text){text.ptr, strlen(prefix)}, prefix);
}

static inline bool text_ends(struct text text, const char *suffix)
{
	return text.len >= strlen(suffix) && text_is(text_skip(text, text.len - strlen(suffix)), suffix);
}

// Removes the prefix if it is there.
static inline bool text_eat(struct text *text, const char *prefix)
{
	if (!text_starts(*text, prefix))
		return false;
	*text = text_skip(*text, strlen(prefix));
	return true;
}

static inline const char *text_find(struct text text, const char *needle)
{
	return text.len ? memmem(text.ptr, text.len, needle, strlen(needle)) : NULL;
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline struct text text_trim(struct text text)
{
	while (text.len && is_blank(text.ptr[text.len - 1]))
		text.len--;
	while (text.len && is_blank(*text.ptr))
		text = text_skip(text, 1);
	return text;
}

// Takes what precedes the first separator, or everything, and leaves what follows it.
struct text text_cut(struct text *rest, char separator);
// Takes the next run of non-blank characters; empty at the end.
struct text text_word(struct text *rest);
// The part after the last `/` or `\`.
struct text text_base_name(struct text path);

static inline unsigned text_digit_value(char c)
{
	unsigned letter = (unsigned)(c | 0x20) - 'a';
	return is_digit(c) ? (unsigned)(c - '0') : letter < 6 ? letter + 10 : 16;
}

static inline bool text_take_digits(struct text *rest, size_t start, unsigned base, uint64_t *value)
{
	uint64_t sum = 0;
	size_t end = start;
	for (; end < rest->len && text_digit_value(rest->ptr[end]) < base; end++)
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, text_digit_value(rest->ptr[end]), &sum))
			return false;
	if (end == start)
		return false;
	*rest = text_skip(*rest, end);
	*value = sum;
	return true;
}

// Take the leading digits. False, with nothing taken, if there are none or the number exceeds 64 bits.
static inline bool text_take_decimal(struct text *rest, uint64_t *value)
{
	return text_take_digits(rest, 0, 10, value);
}

bool text_take_hex(struct text *rest, uint64_t *value); // with or without 0x
// Takes a number such as 12, 0.25 or 1.5e+06 and gives it times 10^decimals, rounded, without floating point.
bool text_take_scaled(struct text *rest, int decimals, uint64_t *value);

// Takes one UTF-8 character from text that is not empty. A byte that starts none is taken alone, as U+FFFD.
uint32_t text_take_character(struct text *rest);
#define REPLACEMENT_CHARACTER 0xFFFDU
