// Code symbols sorted by address.
#pragma once

#include "importers/symbols/elf_file.h"
#include "model/base/hash.h"

struct symbol {
	uint64_t address;
	uint64_t size; // for a symbol without one: up to the next symbol or the end of its section
	const char *name; // borrowed from where it was read
	uint32_t outer; // of the symbols up to this one, that which reaches farthest
	uint8_t binding, type; // STB_GLOBAL, STT_FUNC and the like
	bool sized; // the size was stated
	bool dynamic; // from .dynsym
};

// Ready when zeroed: add symbols, then finish it.
struct symbol_table {
	VEC(struct symbol) symbols; // aliases stay in the order in which they were added
	struct map chosen; // among the aliases at an address, once it has been asked for: an index plus one
	const struct symbol *answer; // to the last search, and to any other in the range below
	uint64_t answered_from, answered_to;
};

// Adds the functions and labels in the code sections of the file, from its SHT_SYMTAB or its SHT_DYNSYM.
void symbol_table_add_elf(struct symbol_table *table, struct elf_file *file, unsigned section_type);
void symbol_table_finish(struct symbol_table *table);
void symbol_table_deinit(struct symbol_table *table);

// How many symbols begin at or below the address.
size_t symbol_table_count_up_to(const struct symbol_table *table, uint64_t address);
// The symbol that holds the address, or NULL. Among aliases it is the one that perf shows.
const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address);
