// What C hands to the scripts of a page: JSON that can stand as it is inside HTML and XML. types.js has its shapes.
#pragma once

#include "exporters/output.h"
#include "model/report.h"

enum { LONGEST_NAME = 300 }; // characters

// Defines `name` as the contents of a file, which is given from the top of the source tree.
#define EMBED_FILE(name, path)                                                                           \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n.incbin \"" path \
		"\"\n.byte 0\n.popsection");                                                             \
	extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */

// Control characters are spelled out and very long text is cut. NULL is null.
void data_text(struct output *out, const char *text);
// The same, shortened as names are.
void data_name(struct output *out, const char *name, size_t width);
// A Figure: the number, and how people read it. An unknown cost is null.
void data_cost(struct output *out, struct cell cost, const char *unit);
// A Report: what people see of it, as far as a page has room.
void data_report(struct output *out, const struct report *report);

// These begin the next item of a list or member of an object, and give the output for its value. It must be in memory.
struct output *data_item(struct output *out);
struct output *data_member(struct output *out, const char *key);
