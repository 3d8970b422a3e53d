// The DWARF of one module, opened for libdw to decode, with the address ranges of its units.
#pragma once

#include <elfutils/libdw.h>

#include "importers/symbols/elf_search.h"

struct dwarf_handle {
	struct elf_file *file;
	Elf *view; // what libdw is shown of the file
	Dwarf *dwarf;
};

// Shows libdw the sections whose names match these patterns, and no others. Accepts NULL. The file stays the caller's.
struct dwarf_handle dwarf_handle_open(struct elf_file *file, const char *sections);
void dwarf_handle_close(struct dwarf_handle *handle);

struct unit_range {
	uint64_t low, high;
	uint32_t unit;
};

struct dwarf_file {
	struct dwarf_handle main, supplement; // the first borrows its file, the second owns it
	uint64_t code_start; // linkers give discarded code addresses below this
	VEC(Dwarf_Die) units; // those with code
	VEC(struct unit_range) ranges;
};

// Without usable DWARF the result has no units.
void dwarf_file_open(const struct elf_search *search, struct elf_file *file, struct dwarf_file *debug);
void dwarf_file_deinit(struct dwarf_file *debug);

// The entry under which a unit's functions are: that of its .dwo file if it has one that can be found, else its own.
Dwarf_Die dwarf_file_unit_root(const struct dwarf_file *debug, Dwarf_Die *unit);

// NULL if the entry does not have the attribute, itself or through the entries that it completes.
const char *die_string(Dwarf_Die *die, unsigned attribute);
