// Windows executables and libraries. An address is an offset from the image base.
#pragma once

#include "importers/cursor.h"
#include "model/base/sort.h"
#include "model/limits.h"

enum {
	PE_MACHINE_X86 = 0x14C,
	PE_MACHINE_X64 = 0x8664,
	PE_MACHINE_ARM64 = 0xAA64,
	PE_SECTION_HEADER_SIZE = 40,
	PE_GUID_SIZE = 16,
	PE_IDENTITY_SIZE = 2 * PE_GUID_SIZE + 8 + 1,
	PE_LONGEST_NAME = 65535, // of a symbol or a path; linkers write no longer ones
};

struct pe_section {
	uint32_t address, size;
	uint32_t file_offset, file_size;
	bool is_code;
};

// A name for where some code begins, which does not say where it ends.
struct landmark {
	uint32_t address;
	struct text name;
	bool has_c_prefix; // as the linker's symbols have on x86
};

struct pe_image {
	struct bytes file;
	uint16_t machine;
	uint32_t link_time, size;
	char pdb_identity[PE_IDENTITY_SIZE]; // empty if it names no PDB
	struct text pdb_path;

	VEC(struct pe_section) sections;
	struct cursor directories, coff_symbols;
	uint32_t coff_symbol_count;
	VEC(struct landmark) landmarks;
	vec_keyed landmark_order;
	bool landmarks_read;
	bool lists_all_functions; // the landmarks are a symbol table, not merely exports
};

// Code that the unwind table describes as one.
struct pe_fragment {
	uint32_t start, end;
	uint32_t function; // its entry; not `start` in a part that was split off
};

// The file must outlive the image. After a failure there is nothing to release.
bool pe_image_open(struct pe_image *image, struct bytes file);
void pe_image_deinit(struct pe_image *image);

// From an address to the end of its section; failed if the file does not hold it.
struct cursor pe_bytes_at(const struct pe_image *image, uint32_t address);
const struct pe_section *pe_section_at(const struct pe_image *image, uint32_t address);

enum pe_directory { PE_EXPORTS = 0, PE_UNWIND_TABLE = 3, PE_DEBUG = 6 };
// The bytes of a directory, and where they lie.
struct cursor pe_directory(const struct pe_image *image, enum pe_directory which, uint32_t *address);

// The last export or COFF symbol at or before the address, in its section.
bool pe_find_landmark(struct pe_image *image, uint32_t address, struct landmark *found);
// The last fragment that begins at or before the address. Only x64 and ARM64 have them, and not for leaf functions.
bool pe_find_fragment(const struct pe_image *image, uint32_t address, struct pe_fragment *found);
// Whether the code from `start` to `address` looks like one function. For where no fragment can tell.
bool pe_is_one_function(const struct pe_image *image, uint32_t start, uint32_t address);

// --- Shared with PDBs

struct pe_section pe_take_section(struct cursor *headers);
// As symbol stores spell it: the GUID, then the age, in upper-case hex.
void pe_spell_identity(const uint8_t *guid, uint32_t age, char identity[PE_IDENTITY_SIZE]);
// For a table whose entries are sorted by the 32-bit number that they begin with.
size_t pe_count_entries_up_to(struct cursor table, size_t entry_size, uint32_t key);
