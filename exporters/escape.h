// Names from a capture are arbitrary bytes. These write them so that they stay text; all repair invalid UTF-8.
#pragma once

#include "exporters/output.h"

// For terminals and formats without escapes. Control characters, newlines and direction overrides become \xNN or
// \uNNNN, spelled out.
void put_plain(struct output *out, struct text text);
// With its quotes. `<` is escaped, so the string is safe inside a <script> element too.
void put_json_string(struct output *out, struct text text);
// With its quotes, for JSON that stands inside XML or HTML. Only for text that put_plain wrote.
void put_embedded_json_string(struct output *out, struct text plain);
// For the content or a quoted attribute of XML, SVG and HTML.
void put_xml(struct output *out, struct text text);
// For a paragraph or a table cell.
void put_markdown(struct output *out, struct text text);
// An RFC 4180 field. Unless `raw`, one that a spreadsheet would run as a formula gets a leading apostrophe.
void put_csv_field(struct output *out, struct text text, char separator, bool raw);
