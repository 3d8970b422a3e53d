// The container that .gcno and .gcda files share: a header, then tagged records of 32-bit words.
#pragma once

#include "importers/cursor.h"
#include "importers/input.h"

enum gcov_kind { GCOV_NEITHER, GCOV_NOTES, GCOV_DATA };

enum gcov_tag {
	TAG_FUNCTION = 0x01000000,
	TAG_BLOCKS = 0x01410000,
	TAG_ARCS = 0x01430000,
	TAG_LINES = 0x01450000,
	TAG_ARC_COUNTERS = 0x01A10000,
};

// Versions are those of the GCC whose layout a file has; clang poses as one of them.
#define GCC_VERSION(major, minor) ((major)*100U + (minor))

struct gcov_file {
	const struct input *in;
	enum gcov_kind kind;
	unsigned version;
	uint32_t stamp; // made anew by each compilation
	struct text folder; // notes: where the compiler ran, if they say
	struct cursor rest;
	bool terminated; // the records ended with a zero tag, which not all writers add
};

struct gcov_record {
	uint32_t tag;
	size_t offset;
	struct cursor body;
	uint64_t zero_bytes; // the size of a body that was left out because it is all zero
};

// What ties a function's counters to its notes.
struct function_key {
	uint32_t ident, line_checksum, graph_checksum;
};

enum gcov_kind gcov_kind_of(struct bytes head);
// Reads the header of a loaded input, which must be of that kind.
bool gcov_open(struct gcov_file *file, const struct input *in, enum gcov_kind kind, struct error *err);
// False at the end. If the file is cut, `rest` has failed, and `record->offset` is where the cut record begins.
bool gcov_next_record(struct gcov_file *file, struct gcov_record *record);
struct text gcov_string(const struct gcov_file *file, struct cursor *c);
struct function_key gcov_function_key(const struct gcov_file *file, struct cursor *c);
