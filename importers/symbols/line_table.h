// One unit's part of .debug_line, in DWARF 2 to 5.
//
// This is not left to libdw, which stores and sorts every row before it gives even a file's name, and in sorting mixes
// the rows of discarded functions with those of the code that lies at their addresses.
#pragma once

#include "importers/cursor.h"
#include "importers/symbols/claims.h"
#include "importers/symbols/elf_file.h"

struct line_file {
	const char *name, *path; // the path is made on first use
	uint64_t folder;
};

struct line_table {
	struct cursor program; // failed if the table is damaged
	const char *compile_folder;
	vec_string folders;
	VEC(struct line_file) files;
	const uint8_t *operand_counts; // of the standard opcodes
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
};

struct source_line {
	uint64_t file; // an index in the table
	uint32_t line;
	bool known;
};

// `compile_folder` may be NULL. A damaged table has no files and no rows.
struct line_table line_table_at(struct elf_file *file, uint64_t offset, const char *compile_folder);
void line_table_deinit(struct line_table *table);

// The path as addr2line puts it together, or NULL. Always pass the same arena for one table.
const char *line_table_path(struct line_table *table, uint64_t index, struct arena *arena);
// Sets the line of each address that the table covers. Rows that begin below `code_start` are of discarded code.
void line_table_find(const struct line_table *table, uint64_t code_start, struct claims *addresses,
		     struct source_line *lines);
