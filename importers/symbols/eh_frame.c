// The layout is that of "Exception Frames" in the Linux Standard Base.
#include "importers/symbols/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "importers/cursor.h"
#include "model/base/hash.h"

enum { FORMAT_BITS = 0x0F, BASE_BITS = 0x70 }; // of a pointer encoding

static uint64_t read_encoded(struct cursor *c, uint8_t encoding, size_t address_size)
{
	switch (encoding & FORMAT_BITS) {
	case DW_EH_PE_absptr:
		return cursor_word(c, address_size);
	case DW_EH_PE_udata4:
		return cursor_u32(c);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(c);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(c);
	default:
		c->failed = true;
		return 0;
	}
}

// How the entries that share this CIE store their addresses.
static uint8_t address_encoding(const Dwarf_CIE *cie, size_t address_size)
{
	struct cursor c = cursor_over((struct bytes){cie->augmentation_data, cie->augmentation_data_size});
	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&c);
		if (*letter == 'L')
			cursor_u8(&c);
		if (*letter == 'P')
			read_encoded(&c, cursor_u8(&c), address_size);
	}
	return DW_EH_PE_absptr;
}

void symbol_table_add_frames(struct symbol_table *table, struct elf_file *binary)
{
	struct elf_section *section = elf_file_section(binary, ".eh_frame");
	struct bytes frames = elf_file_contents(binary, section);
	if (!frames.len)
		return;
	Elf_Data data = {.d_buf = (void *)frames.ptr, .d_size = frames.len};
	SCOPED(map_deinit) struct map encodings = {0}; // by the offset of the CIE
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off at = 0, next; !dwarf_next_cfi(binary->image.ptr, &data, true, at, &next, &entry); at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			*map_at(&encodings, at) = address_encoding(&entry.cie, binary->address_size);
			continue;
		}
		uint8_t encoding = (uint8_t)map_get(&encodings, entry.fde.CIE_pointer);
		struct cursor c = {frames.ptr, (size_t)(entry.fde.start - frames.ptr),
				   (size_t)(entry.fde.end - frames.ptr), binary->big_endian};
		uint64_t base = (encoding & BASE_BITS) == DW_EH_PE_pcrel ? section->header.sh_addr + c.pos : 0;
		uint64_t address = base + read_encoded(&c, encoding, binary->address_size);
		uint64_t size = read_encoded(&c, encoding, binary->address_size);
		if (!c.failed && size)
			vec_push(&table->symbols, (struct symbol){address, MIN(size, ~address), "", .sized = true});
	}
}
