#include "importers/symbols/pe_image.h"

#include <inttypes.h>
#include <stdio.h>

#include "model/base/sort.h"

enum {
	PE_OFFSET_AT = 0x3C,
	MAGIC_32_BIT = 0x10B,
	IMAGE_SIZE_AT = 56,
	DEBUG_ENTRY_SIZE = 28,
	DEBUG_CODEVIEW = 2,
	SECTION_IS_CODE = 0x20000020, // it holds code, or may be executed
};

void pe_spell_identity(const uint8_t *guid, uint32_t age, char identity[PE_IDENTITY_SIZE])
{
	snprintf(identity, PE_IDENTITY_SIZE, "%08X%04X%04X%016" PRIX64 "%X", load_le32(guid), load_le16(guid + 4),
		 load_le16(guid + 6), load_u64(guid + 8, true), age);
}

size_t pe_count_entries_up_to(struct cursor table, size_t entry_size, uint32_t key)
{
	return COUNT_LEADING(i, cursor_left(&table) / entry_size,
			     load_le32(table.file + table.pos + i * entry_size) <= key);
}

struct pe_section pe_take_section(struct cursor *headers)
{
	struct pe_section section = {0};
	cursor_take(headers, 8); // name
	section.size = cursor_u32(headers);
	section.address = cursor_u32(headers);
	section.file_size = cursor_u32(headers);
	section.file_offset = cursor_u32(headers);
	cursor_take(headers, 12); // relocations and line numbers
	section.is_code = cursor_u32(headers) & SECTION_IS_CODE;
	section.size = section.size ?: section.file_size;
	return section;
}

const struct pe_section *pe_section_at(const struct pe_image *image, uint32_t address)
{
	VEC_EACH(section, &image->sections)
		if (address >= section->address && address - section->address < section->size)
			return section;
	return NULL;
}

struct cursor pe_bytes_at(const struct pe_image *image, uint32_t address)
{
	const struct pe_section *section = pe_section_at(image, address);
	if (!section)
		return (struct cursor){.failed = true};
	struct cursor file = cursor_over(image->file);
	struct cursor bytes = cursor_range(&file, section->file_offset, section->file_size);
	cursor_take(&bytes, address - section->address);
	return bytes;
}

struct cursor pe_directory(const struct pe_image *image, enum pe_directory which, uint32_t *address)
{
	struct cursor entry = image->directories;
	cursor_take_array(&entry, which, 8);
	*address = cursor_u32(&entry);
	struct cursor bytes = pe_bytes_at(image, *address);
	uint32_t size = cursor_u32(&entry);
	return cursor_split(&bytes, MIN(size, cursor_left(&bytes)));
}

// Precompiled .NET code names two PDBs: first that of the native code.
static void find_pdb(struct pe_image *image)
{
	uint32_t address;
	struct cursor file = cursor_over(image->file), entries = pe_directory(image, PE_DEBUG, &address);
	for (const uint8_t *entry; (entry = cursor_take(&entries, DEBUG_ENTRY_SIZE));) {
		struct cursor record = cursor_range(&file, load_le32(entry + 24), load_le32(entry + 16));
		if (load_le32(entry + 12) != DEBUG_CODEVIEW || !text_is(cursor_text(&record, 4), "RSDS"))
			continue;
		const uint8_t *guid = cursor_take(&record, PE_GUID_SIZE);
		uint32_t age = cursor_u32(&record);
		if (record.failed)
			continue;
		pe_spell_identity(guid, age, image->pdb_identity);
		image->pdb_path = cursor_string(&record);
		return;
	}
}

bool pe_image_open(struct pe_image *image, struct bytes file)
{
	*image = (struct pe_image){.file = file};
	if (file.len < PE_OFFSET_AT + 4 || memcmp(file.ptr, "MZ", 2) != 0)
		return false;
	struct cursor headers = cursor_over(file);
	cursor_take(&headers, load_le32(file.ptr + PE_OFFSET_AT));
	if (!text_is(cursor_text(&headers, 4), "PE"))
		return false;
	image->machine = cursor_u16(&headers);
	uint16_t section_count = cursor_u16(&headers);
	image->link_time = cursor_u32(&headers);
	image->coff_symbols = cursor_over(file);
	cursor_take(&image->coff_symbols, cursor_u32(&headers) ?: UINT64_MAX);
	image->coff_symbol_count = cursor_u32(&headers);
	uint16_t optional_size = cursor_u16(&headers);
	cursor_u16(&headers); // flags

	struct cursor optional = cursor_split(&headers, optional_size);
	bool is_32_bit = cursor_u16(&optional) == MAGIC_32_BIT;
	cursor_take(&optional, IMAGE_SIZE_AT - 2);
	image->size = cursor_u32(&optional);
	cursor_take(&optional, is_32_bit ? 36 : 52);
	image->directories = optional;

	struct cursor sections = cursor_split(&headers, (uint64_t)section_count * PE_SECTION_HEADER_SIZE);
	if (optional.failed || sections.failed || section_count > LIMIT_PE_SECTIONS)
		return false;
	while (cursor_left(&sections))
		vec_push(&image->sections, pe_take_section(&sections));
	find_pdb(image);
	return true;
}

void pe_image_deinit(struct pe_image *image)
{
	vec_free(&image->sections);
	vec_free(&image->landmarks);
	vec_free(&image->landmark_order);
}
