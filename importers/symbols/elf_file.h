// One open ELF file: its identity, layout and sections. Like libelf, it serves one thread at a time, but the bytes
// that it hands out may be read by any, and stay until it is closed.
#pragma once

#include <gelf.h>

#include "model/base/arena.h"
#include "model/base/vec.h"

enum { BUILD_ID_MOST_BYTES = 64 };

struct build_id {
	char hex[2 * BUILD_ID_MOST_BYTES + 1]; // lower case; empty if there is none
};

struct elf_segment {
	uint64_t offset, address, size;
};

struct elf_section {
	const char *name;
	GElf_Shdr header;
	struct bytes inflated; // of a compressed section, once it has been asked for
};

struct elf_file {
	const char *path;
	Elf *elf;
	struct bytes image; // the whole file
	uint16_t machine, type; // EM_X86_64, ET_DYN and the like
	uint8_t address_size; // 4 or 8
	bool big_endian;
	bool has_code; // false for a separate debug file
	struct build_id build_id;
	VEC(struct elf_segment) segments; // those that are loaded
	VEC(struct elf_section) sections; // by their index in the file
	struct arena arena;
};

// Both give NULL for what is no ELF file, with errno ENOEXEC if it could be read. The second copies the bytes.
struct elf_file *elf_file_open(const char *path);
struct elf_file *elf_file_of_bytes(const char *name, struct bytes image);
// Accepts NULL and leaves NULL, so it serves as a scope guard.
void elf_file_close(struct elf_file **file);
// The most that it can occupy as it stands, if all of it has been paged in. Accepts NULL.
size_t elf_file_memory(const struct elf_file *file);

// From a file offset to a link-time address. False outside the loaded segments.
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
// What is loaded from this address to the end of its segment; empty in a debug file.
struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t address);

// NULL if the file is NULL, or has no such section with contents. ".debug_x" also finds ".zdebug_x".
struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
// Inflated if need be. Empty if the section is NULL or damaged.
struct bytes elf_file_contents(struct elf_file *file, struct elf_section *section);

struct build_id build_id_of_bytes(struct bytes raw);
struct build_id build_id_in_notes(struct bytes notes, bool big_endian);
// Allows for perf, which cuts or pads every id to 20 bytes.
bool build_id_matches(const struct build_id *id, const char *recorded);
