#include "exporters/escape.h"

// Writes one character specially, or gives false to have it copied.
typedef bool escaper(struct output *out, uint32_t character);

static bool is_control(uint32_t c)
{
	bool reorders_text = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
	return c < ' ' || (c >= 0x7F && c <= 0x9F) || reorders_text || c == 0xFFFE || c == 0xFFFF;
}

typedef int8_t block __attribute__((vector_size(16)));

// The length of the start of the text that is printable ASCII and has none of the `special` characters.
__attribute__((always_inline)) static inline size_t plain_length(struct text text, const char *special)
{
	size_t length = 0;
	for (block bytes; length + sizeof bytes <= text.len; length += sizeof bytes) {
		memcpy(&bytes, text.ptr + length, sizeof bytes);
		block stops = (bytes < ' ') | (bytes == 0x7F);
#pragma GCC unroll 16
		for (size_t i = 0; i < strlen(special); i++)
			stops |= bytes == (int8_t)special[i];
		if ((unsigned __int128)stops)
			break;
	}
	for (; length < text.len; length++) {
		int8_t byte = (int8_t)text.ptr[length];
		bool stops = (byte < ' ') | (byte == 0x7F);
#pragma GCC unroll 16
		for (size_t i = 0; i < strlen(special); i++)
			stops |= byte == special[i];
		if (stops)
			break;
	}
	return length;
}

// `special` lists the printable ASCII characters that the escaper wants to see.
__attribute__((always_inline)) static inline void put_escaped(struct output *out, struct text text, const char *special,
							      escaper *escape)
{
	while (text.len) {
		size_t plain = plain_length(text, special);
		put_bytes(out, text.ptr, plain);
		text = text_skip(text, plain);
		if (!text.len)
			break;
		const char *start = text.ptr;
		uint32_t character = text_take_character(&text);
		if (character == REPLACEMENT_CHARACTER)
			put_string(out, "\uFFFD");
		else if (!escape(out, character))
			put_text(out, text_between(start, text.ptr));
	}
}

static bool escape_plain(struct output *out, uint32_t c)
{
	if (is_control(c))
		put_format(out, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
	return is_control(c);
}

void put_plain(struct output *out, struct text text)
{
	put_escaped(out, text, "", escape_plain);
}

static bool escape_json(struct output *out, uint32_t c)
{
	if (c == '"' || c == '\\')
		put_string(out, c == '"' ? "\\\"" : "\\\\");
	else if (c == '<')
		put_string(out, "\\u003c");
	else if (is_control(c))
		put_format(out, "\\u%04x", c);
	else
		return false;
	return true;
}

void put_json_string(struct output *out, struct text text)
{
	put_char(out, '"');
	put_escaped(out, text, "\"\\<", escape_json);
	put_char(out, '"');
}

static bool escape_embedded_json(struct output *out, uint32_t c)
{
	if (c < 0x80)
		put_format(out, "\\u%04x", c);
	return c < 0x80;
}

void put_embedded_json_string(struct output *out, struct text plain)
{
	put_char(out, '"');
	put_escaped(out, plain, "\"\\<>&", escape_embedded_json);
	put_char(out, '"');
}

static bool escape_xml(struct output *out, uint32_t c)
{
	if (is_control(c) || c >= 0x80)
		return escape_plain(out, c);
	put_string(out, c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : c == '"' ? "&quot;" : "&#39;");
	return true;
}

void put_xml(struct output *out, struct text text)
{
	put_escaped(out, text, "<>&\"'", escape_xml);
}

static bool escape_markdown(struct output *out, uint32_t c)
{
	if (is_control(c) || c >= 0x80 || c == '<' || c == '>' || c == '&')
		return escape_xml(out, c);
	put_char(out, '\\');
	put_char(out, (char)c);
	return true;
}

void put_markdown(struct output *out, struct text text)
{
	put_escaped(out, text, "\\`*_[]<>&|~#$@", escape_markdown);
}

// Inside quotes CSV can hold line breaks and tabs. Other controls are spelled out: the file may be shown in a terminal.
static bool escape_csv(struct output *out, uint32_t c)
{
	if (c == '"')
		put_string(out, "\"\"");
	return c == '"' || (c != '\n' && c != '\r' && c != '\t' && escape_plain(out, c));
}

// Whatever the separator, a spreadsheet in another locale may split at a comma, a semicolon or a tab.
static bool needs_quotes(struct text text, char separator)
{
	for (size_t at = 0; (at += plain_length(text_skip(text, at), ",;\"")) < text.len; at++)
		if ((uint8_t)text.ptr[at] < 0x7F)
			return true;
	return text.len && memchr(text.ptr, separator, text.len);
}

void put_csv_field(struct output *out, struct text text, char separator, bool raw)
{
	bool quoted = needs_quotes(text, separator);
	if (quoted)
		put_char(out, '"');
	if (!raw && text.len && *text.ptr && strchr("=+-@\t\r", *text.ptr))
		put_char(out, '\'');
	put_escaped(out, text, "\"", escape_csv);
	if (quoted)
		put_char(out, '"');
}
