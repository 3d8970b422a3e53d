#include "importers/reports/number.h"

enum { LONGEST_FIGURE = 64 };

struct number number_in(struct text cell)
{
	struct text rest = text_ends(cell, "%)") ? text_trim(text_cut(&cell, '(')) : cell;
	struct number number = {.negative = text_eat(&rest, "-")};
	text_eat(&rest, "+");
	number.figure = rest;
	while (number.figure.len && !is_digit(rest.ptr[number.figure.len - 1]))
		number.figure.len--;
	number.suffix = text_trim(text_skip(rest, number.figure.len));
	return number;
}

static bool take_group_separator(struct text *rest, char mark)
{
	// After the ASCII ones: the no-break space, its narrow form, and the Swiss apostrophe.
	static const char *const separators[] = {",", ".", " ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99"};
	if (!rest->len || *rest->ptr == mark)
		return false;
	for (size_t i = 0; i < COUNT_OF(separators); i++)
		if (text_eat(rest, separators[i]))
			return true;
	return false;
}

static size_t move_digits(struct text *rest, char **to)
{
	size_t count = 0;
	for (; count < rest->len && is_digit(rest->ptr[count]); count++)
		*(*to)++ = rest->ptr[count];
	*rest = text_skip(*rest, count);
	return count;
}

bool number_value(struct text figure, char mark, int decimals, uint64_t *value)
{
	char plain[LONGEST_FIGURE], *end = plain;
	if (!figure.len || figure.len > sizeof plain)
		return false;
	bool leading_zero = *figure.ptr == '0';
	size_t first_group = move_digits(&figure, &end), group = 3;
	while (take_group_separator(&figure, mark)) {
		group = move_digits(&figure, &end);
		if (leading_zero || !first_group || first_group > 3 || group < 2 || group > 3) // India groups by two
			return false;
	}
	if (group != 3)
		return false;
	for (size_t i = 0; i < figure.len; i++) {
		if (figure.ptr[i] == '.' && mark != '.')
			return false;
		*end++ = figure.ptr[i] == mark ? '.' : figure.ptr[i];
	}
	struct text text = text_between(plain, end);
	return text_take_scaled(&text, decimals, value) && !text.len;
}

char number_mark(struct text figure)
{
	uint64_t unused;
	bool point = number_value(figure, '.', 0, &unused), comma = number_value(figure, ',', 0, &unused);
	return point == comma ? 0 : point ? '.' : ',';
}
