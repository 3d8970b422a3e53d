#include <ctype.h>

#include "importers/symbols/msvc.h"

const char *msvc_fail(struct msvc_parser *parser)
{
	parser->failed = true;
	parser->next = "";
	return "";
}

char msvc_take(struct msvc_parser *parser)
{
	return *parser->next ? *parser->next++ : *msvc_fail(parser);
}

bool msvc_eat(struct msvc_parser *parser, const char *prefix)
{
	if (*parser->next != *prefix || strncmp(parser->next, prefix, strlen(prefix)) != 0)
		return false;
	parser->next += strlen(prefix);
	return true;
}

bool msvc_descend(struct msvc_parser *parser)
{
	if (parser->depth == LIMIT_MSVC_DEPTH)
		msvc_fail(parser);
	parser->depth += !parser->failed;
	return !parser->failed;
}

// A digit is 1 to 10. Other numbers are hexadecimal in the letters A to P, up to an `@`.
int64_t msvc_number(struct msvc_parser *parser)
{
	bool negative = msvc_eat(parser, "?");
	uint64_t value = 0;
	if (is_digit(*parser->next)) {
		value = (uint64_t)(msvc_take(parser) - '0') + 1;
	} else {
		while (*parser->next >= 'A' && *parser->next <= 'P')
			value = value << 4 | (uint64_t)(msvc_take(parser) - 'A');
		if (!msvc_eat(parser, "@"))
			msvc_fail(parser);
	}
	return (int64_t)(negative ? -value : value);
}

const char *msvc_join_all(struct msvc_parser *parser, const char *const *parts)
{
	if (parser->failed || parser->arena.total > parser->most_text)
		return msvc_fail(parser);
	size_t size = 1;
	for (const char *const *part = parts; *part; part++)
		size += strlen(*part);
	char *joined = arena_array(&parser->arena, size, 1);
	for (char *end = joined; *parts; parts++)
		end = stpcpy(end, *parts);
	return joined;
}

const char *msvc_space_after(const char *text)
{
	unsigned char last = *text ? (unsigned char)text[strlen(text) - 1] : ' ';
	return isalnum(last) || last == '>' || last == '_' || last > 0x7F ? " " : "";
}
