#include "model/base/text.h"

struct text text_cut(struct text *rest, char separator)
{
	const char *found = rest->len ? memchr(rest->ptr, separator, rest->len) : NULL;
	struct text head = found ? text_between(rest->ptr, found) : *rest;
	*rest = text_skip(*rest, head.len + 1);
	return head;
}

struct text text_word(struct text *rest)
{
	while (rest->len && is_blank(*rest->ptr))
		*rest = text_skip(*rest, 1);
	struct text word = {rest->ptr, 0};
	while (word.len < rest->len && !is_blank(word.ptr[word.len]))
		word.len++;
	*rest = text_skip(*rest, word.len);
	return word;
}

struct text text_base_name(struct text path)
{
	size_t start = path.len;
	while (start && path.ptr[start - 1] != '/' && path.ptr[start - 1] != '\\')
		start--;
	return text_skip(path, start);
}

bool text_take_hex(struct text *rest, uint64_t *value)
{
	return text_take_digits(rest, text_starts(*rest, "0x") ? 2 : 0, 16, value);
}

static int take_exponent(struct text *rest)
{
	struct text after = *rest;
	if (!text_eat(&after, "e") && !text_eat(&after, "E"))
		return 0;
	bool negative = !text_eat(&after, "+") && text_eat(&after, "-");
	uint64_t exponent;
	if (!text_take_decimal(&after, &exponent) || exponent > 999)
		return 0;
	*rest = after;
	return negative ? -(int)exponent : (int)exponent;
}

bool text_take_scaled(struct text *rest, int decimals, uint64_t *value)
{
	const unsigned __int128 full = (unsigned __int128)1 << 120;
	unsigned __int128 digits = 0;
	bool fraction = false, any = false;
	struct text after = *rest;
	for (; after.len; after = text_skip(after, 1)) {
		if (*after.ptr == '.' && !fraction && after.len > 1 && is_digit(after.ptr[1])) {
			fraction = true;
		} else if (!is_digit(*after.ptr)) {
			break;
		} else if (digits < full) {
			digits = digits * 10 + (unsigned)(*after.ptr - '0');
			decimals -= fraction;
			any = true;
		} else if (!fraction) {
			return false;
		}
	}
	decimals += take_exponent(&after);
	for (; decimals > 0 && digits < full; decimals--)
		digits *= 10;
	for (; decimals < 0; decimals++)
		digits = (digits + (decimals == -1 ? 5 : 0)) / 10;
	if (!any || digits > UINT64_MAX)
		return false;
	*rest = after;
	*value = (uint64_t)digits;
	return true;
}

uint32_t text_take_character(struct text *rest)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000}; // below these a form is overlong
	const uint8_t *bytes = (const uint8_t *)rest->ptr;
	size_t available = rest->len;
	*rest = text_skip(*rest, 1);
	if (bytes[0] < 0x80)
		return bytes[0];
	size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
	if (length < 2 || length > 4 || length > available)
		return REPLACEMENT_CHARACTER;
	uint32_t character = bytes[0] & (0x7FU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xC0) != 0x80)
			return REPLACEMENT_CHARACTER;
		character = character << 6 | (bytes[i] & 0x3FU);
	}
	if (character < smallest[length] || character > 0x10FFFF || (character >= 0xD800 && character <= 0xDFFF))
		return REPLACEMENT_CHARACTER;
	*rest = text_skip(*rest, length - 1);
	return character;
}
