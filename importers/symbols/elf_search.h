// Finds the files of a module. A file from another build is never used.
#pragma once

#include "importers/symbols/elf_file.h"
#include "importers/symbols/naming.h"

#define WITH_SOURCE (WITH_FILES | WITH_LINES | WITH_INLINES) // the needs that take DWARF

struct elf_search {
	const struct profile *profile;
	const struct module *module; // of any kind from MODULE_ELF to MODULE_KERNEL_MODULE
	const struct request *want;
	const char *capture_path; // may be NULL
};

// Either file may be missing.
struct elf_pair {
	struct elf_file *binary; // has the code and .eh_frame
	struct elf_file *debug; // a separate file with the .symtab or the DWARF that the binary lacks
	char *problem; // if both are missing: the cause, "; " and the cure
	bool refused; // and that is because the file that was found belongs to another build
};

// False if neither file was found. Release the pair in any case.
bool elf_pair_find(const struct elf_search *search, struct elf_pair *pair);
void elf_pair_deinit(struct elf_pair *pair);

// The file to ask for addresses, machine, class and byte order.
static inline struct elf_file *elf_pair_layout(const struct elf_pair *pair)
{
	return pair->binary ? pair->binary : pair->debug;
}

// The file that has this section, such as ".debug_frame", or NULL. The debug file comes first.
static inline struct elf_file *elf_pair_holder(const struct elf_pair *pair, const char *section)
{
	if (elf_file_section(pair->debug, section))
		return pair->debug;
	return elf_file_section(pair->binary, section) ? pair->binary : NULL;
}

// The file of strings and entries that dwz has moved out of this one, or NULL.
struct elf_file *elf_find_supplement(const struct elf_search *search, struct elf_file *file);
