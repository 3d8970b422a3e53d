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

// Paths to try, in order. Ready when zeroed.
struct places {
	vec_string paths;
	struct arena arena;
};

#define places_add(places, ...) vec_push(&(places)->paths, arena_printf(&(places)->arena, __VA_ARGS__))
// The file's base name, in each --symbols folder and beside the capture, and its whole path under each folder.
void places_add_copies(struct places *places, const struct elf_search *search, const char *path);
// What perf's build-id cache holds under a name such as "elf" or "kallsyms". A --symbols folder may be such a cache.
void places_add_cached(struct places *places, const struct elf_search *search, const char *id, const char *name);
void places_deinit(struct places *places);

// Whether a file of notes under /sys, of the kernel or of a module, has this build id.
bool notes_have_build_id(const char *path, const char *build_id);

// Whether the capture gives the name of this host and the release of the kernel that it runs.
bool is_from_this_host(const struct profile *profile);

static inline bool is_running_kernel(const char *build_id)
{
	return notes_have_build_id("/sys/kernel/notes", build_id);
}
