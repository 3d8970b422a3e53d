#include "exporters/escape.h"

// Writes one character specially, or gives false to have it copied.
typedef bool escaper(struct output *out, uint32_t character);

static bool is_control(uint32_t c)
{
	bool reorders_text = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
	return c < ' ' || (c >= 0x7F && c <= 0x9F) || reorders_text || c == 0xFFFE || c == 0xFFFF;
}

// `special` marks the printable ASCII characters that the escaper wants to see, one bit each.
static inline void put_escaped(struct output *out, struct text text, unsigned __int128 special, escaper *escape)
{
	const uint64_t stops[4] = {(uint64_t)special | UINT32_MAX, (uint64_t)(special >> 64) | UINT64_C(1) << 63,
				   UINT64_MAX, UINT64_MAX};
	while (text.len) {
		size_t plain = 0;
		while (plain < text.len && !(stops[(uint8_t)text.ptr[plain] / 64] >> (uint8_t)text.ptr[plain] % 64 & 1))
			plain++;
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

#define BIT(c) ((unsigned __int128)1 << (c))

static bool escape_plain(struct output *out, uint32_t c)
{
	if (is_control(c))
		put_format(out, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
	return is_control(c);
}

void put_plain(struct output *out, struct text text)
{
	put_escaped(out, text, 0, escape_plain);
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
	put_escaped(out, text, BIT('"') | BIT('\\') | BIT('<'), escape_json);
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
	put_escaped(out, text, BIT('<') | BIT('>') | BIT('&') | BIT('"') | BIT('\''), escape_xml);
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
	unsigned __int128 special = 0;
	for (const char *c = "\\`*_[]<>&|~#$@"; *c; c++)
		special |= BIT(*c);
	put_escaped(out, text, special, escape_markdown);
}

// Inside quotes CSV can hold line breaks and tabs. Other controls are spelled out: the file may be shown in a terminal.
static bool escape_csv(struct output *out, uint32_t c)
{
	if (c == '"')
		put_string(out, "\"\"");
	return c == '"' || (c != '\n' && c != '\r' && c != '\t' && escape_plain(out, c));
}

void put_csv_field(struct output *out, struct text text, char separator, bool raw)
{
	bool quoted = false;
	for (size_t i = 0; i < text.len; i++) {
		// Whatever the separator, a spreadsheet in another locale may split at any of these.
		char c = text.ptr[i];
		quoted |= (c == separator) | (c == ',') | (c == ';') | (c == '"') | ((uint8_t)c < ' ');
	}
	if (quoted)
		put_char(out, '"');
	if (!raw && text.len && *text.ptr && strchr("=+-@\t\r", *text.ptr))
		put_char(out, '\'');
	put_escaped(out, text, BIT('"'), escape_csv);
	if (quoted)
		put_char(out, '"');
}
