// Nearly all of a file is cost lines, so they are not measured first. Every line ends in a newline, which stops each of
// these scanners. They give the place after what they read, or NULL if it is not there.
#pragma once

#include "model/base/text.h"

static inline bool starts_cost_line(char first)
{
	return is_digit(first) || first == '+' || first == '-' || first == '*';
}

static inline bool is_space(char c)
{
	return (uint8_t)c <= ' ' && (is_blank(c) || c == '\r');
}

static inline const char *skip_blanks(const char *at)
{
	while (is_space(*at))
		at++;
	return at;
}

// Decimal, or hexadecimal after 0x.
static inline const char *scan_number(const char *at, uint64_t *value)
{
	const size_t safe_digits = 19;
	const char *start = at;
	for (*value = 0; is_digit(*at); at++)
		*value = *value * 10 + (unsigned)(*at - '0');
	if (*at != 'x' && (size_t)(at - start) <= safe_digits)
		return at == start ? NULL : at;
	struct text rest = text_between(start, rawmemchr(at, '\n'));
	uint64_t large;
	if (!(text_starts(rest, "0x") ? text_take_hex(&rest, &large) : text_take_decimal(&rest, &large)))
		return NULL;
	*value = large;
	return rest.ptr;
}

static inline const char *scan_field_end(const char *at)
{
	if (!at || *at == '\n')
		return at;
	return is_space(*at) ? skip_blanks(at + 1) : NULL;
}

// NUMBER, +NUMBER, -NUMBER or *. Changes `position` from the last one to the new one.
static inline const char *scan_position(const char *at, uint64_t *position)
{
	char sign = *at;
	if (sign == '*')
		return scan_field_end(at + 1);
	uint64_t number;
	at = scan_number(at + (sign == '+' || sign == '-'), &number);
	if (!at)
		return NULL;
	*position = sign == '+' ? *position + number : sign == '-' ? *position - MIN(number, *position) : number;
	if (*at == '+' || *at == '-' || *at == ':') // of a range, such as 10-12 or 0x40+8, the start is used
		at = scan_number(at + 1, &number);
	return scan_field_end(at);
}

// For when the function is all that is needed of a place.
static inline const char *skip_positions(size_t count, const char *at)
{
	static const bool is_position[256] = {
		['0' ... ':'] = true, ['a' ... 'f'] = true, ['A' ... 'F'] = true, ['x'] = true,
		['+'] = true,         ['-'] = true,         ['*'] = true};
	for (; at && count; count--) {
		if (!is_position[(uint8_t)*at++])
			return NULL;
		while (is_position[(uint8_t)*at])
			at++;
		at = scan_field_end(at);
	}
	return at;
}

// A dot is 0. Xdebug 2.0 counts freed memory as a negative cost, which is counted and taken as 0.
static inline const char *scan_cost(const char *at, uint64_t *cost, uint64_t *negatives)
{
	bool negative = *at == '-';
	*cost = 0;
	at = scan_field_end(*at == '.' ? at + 1 : scan_number(at + negative, cost));
	if (negative) {
		++*negatives;
		*cost = 0;
	}
	return at;
}
