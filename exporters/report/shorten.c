#include "exporters/report/shorten.h"

#include <wchar.h>

#include "model/base/vec.h"

enum { DEEPEST_KEPT = 3 };

static inline size_t take_width(struct text *rest)
{
	if ((uint8_t)*rest->ptr < 0x80) {
		*rest = text_skip(*rest, 1);
		return 1;
	}
	int width = wcwidth((wchar_t)text_take_character(rest));
	return width < 0 ? 1 : (size_t)width;
}

size_t display_width(const char *text)
{
	size_t width = 0;
	for (struct text rest = text_of(text); rest.len;)
		width += take_width(&rest);
	return width;
}

// The number of bytes that fill at most so many columns.
static int bytes_within(const char *text, size_t width)
{
	struct text rest = text_of(text);
	for (size_t used = 0; rest.len;) {
		struct text after = rest;
		used += take_width(&after);
		if (used > width)
			break;
		rest = after;
	}
	return (int)(rest.ptr - text);
}

// No character is wider than its bytes.
static bool fits(const char *text, size_t width)
{
	return strlen(text) <= width || !text[bytes_within(text, width)];
}

// A bracket that opens the name, as in `<T as Trait>::f` or `(anonymous namespace)`, is no argument list.
static const char *without_nesting(const char *name, size_t kept, struct arena *arena)
{
	SCOPED_VEC vec_char result = {0};
	size_t depth = 0;
	for (const char *c = name; *c; c++) {
		struct text before = text_between(name, c);
		bool opens = (*c == '<' || *c == '(') && before.len && c[1] != ')' && !text_ends(before, "operator") &&
			     !text_ends(before, "operator<");
		bool closes = depth && (*c == '>' || *c == ')') && c[-1] != '(' && c[-1] != '-';
		depth -= closes;
		if (depth <= kept)
			vec_push(&result, *c);
		if (opens && depth++ == kept)
			vec_append(&result, "…", strlen("…"));
	}
	return arena_text(arena, (struct text){result.at, result.len});
}

// The return type that the name of a function template starts with, such as the void of `void f<…>(…)`.
static const char *without_return_type(const char *name)
{
	const char *arguments = strstr(name, "<…>("), *start = name;
	for (const char *c = name;
	     arguments && c < arguments && *name != '<' && strncmp(c, "operator", strlen("operator")); c++)
		start = *c == ' ' && strncmp(c, " namespace)", strlen(" namespace)")) ? c + 1 : start;
	return start;
}

static const char *without_empty_brackets(const char *name, struct arena *arena)
{
	struct text rest = text_of(name);
	while (text_ends(rest, "(…)") || text_ends(rest, "<…>"))
		rest = text_trim((struct text){rest.ptr, rest.len - strlen("(…)")});
	return rest.len ? arena_text(arena, rest) : name;
}

const char *shorten_name(const char *name, size_t width, struct arena *arena)
{
	const char *short_name = name;
	for (size_t kept = DEEPEST_KEPT + 1; !fits(short_name, width) && kept--;)
		short_name = without_nesting(name, kept, arena);
	if (!fits(short_name, width))
		short_name = without_return_type(short_name);
	if (!fits(short_name, width))
		short_name = without_empty_brackets(short_name, arena);
	if (fits(short_name, width))
		return short_name;
	size_t full = display_width(short_name), head = width / 3, tail = width - head - 1;
	return arena_printf(arena, "%.*s…%s", bytes_within(short_name, head), short_name,
			    short_name + bytes_within(short_name, full - tail));
}

const char *shorten_line(const char *line, size_t width, struct arena *arena)
{
	return fits(line, width) ? line : arena_printf(arena, "%.*s…", bytes_within(line, width - 1), line);
}
