// Text line by line, as people save it: with or without a byte-order mark, CRLF or a last newline.
#pragma once

#include "importers/input.h"

struct lines {
	struct text rest;
	size_t number; // of the line given last, from 1
	bool unterminated; // that line had no newline
	struct input *in; // NULL when walking a probe's bytes
};

static inline struct lines lines_of(struct bytes bytes)
{
	return (struct lines){.rest = bytes_as_text(bytes)};
}

// Also reports progress and gives back memory as it goes.
static inline struct lines lines_of_input(struct input *in)
{
	return (struct lines){.rest = bytes_as_text(in->data), .in = in};
}

static inline bool lines_next(struct lines *lines, struct text *line)
{
	if (!lines->rest.len)
		return false;
	const char *newline = memchr(lines->rest.ptr, '\n', lines->rest.len);
	*line = newline ? text_between(lines->rest.ptr, newline) : lines->rest;
	lines->rest = text_skip(lines->rest, line->len + 1);
	lines->unterminated = !newline;
	lines->number++;
	while (line->len && line->ptr[line->len - 1] == '\r')
		line->len--;
	if (lines->in)
		input_consumed(lines->in, (size_t)((const uint8_t *)line->ptr - lines->in->data.ptr));
	return true;
}
