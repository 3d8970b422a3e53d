#include "importers/symbols/plt.h"

#include "importers/cursor.h"
#include "model/base/hash.h"

static const struct layout {
	uint16_t machine;
	uint8_t header_size, stub_size;
	uint32_t jump_slot, indirect, global_data; // types of relocation
} layouts[] = {
	{EM_X86_64, 16, 16, R_X86_64_JUMP_SLOT, R_X86_64_IRELATIVE, R_X86_64_GLOB_DAT},
	{EM_386, 16, 16, R_386_JMP_SLOT, R_386_IRELATIVE, R_386_GLOB_DAT},
	{EM_AARCH64, 32, 16, R_AARCH64_JUMP_SLOT, R_AARCH64_IRELATIVE, R_AARCH64_GLOB_DAT},
	{EM_ARM, 20, 12, R_ARM_JUMP_SLOT, R_ARM_IRELATIVE, R_ARM_GLOB_DAT},
	{EM_RISCV, 32, 16, R_RISCV_JUMP_SLOT, R_RISCV_IRELATIVE, R_RISCV_JUMP_SLOT},
	{EM_S390, 32, 32, R_390_JMP_SLOT, R_390_IRELATIVE, R_390_GLOB_DAT},
};

// A pointer that the loader fills in and a stub jumps through.
struct slot {
	uint64_t address;
	const char *target; // NULL if unknown
};

struct stubs {
	struct symbol_table *table;
	struct elf_file *file;
	struct symbol_table *functions;
	const struct layout *layout;
	VEC(struct slot) lazy_slots; // one for each stub of .plt, in its order
	struct map targets; // of all slots, by address
};

static bool is_plt(const struct elf_section *section)
{
	return text_starts(text_of(section->name), ".plt") || !strcmp(section->name, ".iplt");
}

bool is_in_plt(const struct elf_file *binary, uint64_t address)
{
	VEC_EACH(section, &binary->sections)
		if (address - section->header.sh_addr < section->header.sh_size && is_plt(section))
			return true;
	return false;
}

static const char *target_of(const struct stubs *stubs, const struct elf_section *relocations, const GElf_Rela *entry)
{
	if (GELF_R_TYPE(entry->r_info) == stubs->layout->indirect) {
		const struct symbol *resolver = symbol_table_find(stubs->functions, (uint64_t)entry->r_addend);
		return resolver ? resolver->name : NULL;
	}
	size_t symbols = relocations->header.sh_link;
	GElf_Sym symbol;
	if (!gelf_getsym(elf_getdata(elf_getscn(stubs->file->elf, symbols), NULL), (int)GELF_R_SYM(entry->r_info),
			 &symbol))
		return NULL;
	return elf_strptr(stubs->file->elf, stubs->file->sections.at[symbols].header.sh_link, symbol.st_name);
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *entry)
{
	GElf_Rel plain;
	if (!gelf_getrel(data, index, &plain))
		return gelf_getrela(data, index, entry);
	*entry = (GElf_Rela){plain.r_offset, plain.r_info};
	return true;
}

static void read_slots(struct stubs *stubs, const char *section_name, bool lazy)
{
	const struct elf_section *section = elf_file_section(stubs->file, section_name);
	if (!section || section->header.sh_link >= stubs->file->sections.len)
		return;
	Elf_Data *data = elf_getdata(elf_getscn(stubs->file->elf, (size_t)(section - stubs->file->sections.at)), NULL);
	const struct layout *layout = stubs->layout;
	GElf_Rela entry;
	for (int i = 0; read_relocation(data, i, &entry); i++) {
		uint64_t type = GELF_R_TYPE(entry.r_info);
		if (type != layout->jump_slot && type != layout->indirect && type != layout->global_data)
			continue;
		struct slot slot = {entry.r_offset, target_of(stubs, section, &entry)};
		*map_at(&stubs->targets, slot.address) = (uintptr_t)slot.target;
		if (lazy)
			vec_push(&stubs->lazy_slots, slot);
	}
}

static void add_stub(struct stubs *stubs, uint64_t address, uint64_t size, const char *target)
{
	if (!target || !*target)
		return;
	const char *name = arena_printf(&stubs->file->arena, "%.4096s@plt", target);
	vec_push(&stubs->table->symbols, (struct symbol){address, size, name, .sized = true});
}

// On x86-64 every linker has layouts of its own, but each stub holds a `jmp *slot(%rip)`.
static void decode_stubs(struct stubs *stubs, struct elf_section *section)
{
	enum { JUMP_SIZE = 6, SHORT_STUB = 8, LONG_STUB = 16 };
	struct bytes code = elf_file_contents(stubs->file, section);
	bool is_short = code.len >= SHORT_STUB && !memcmp(code.ptr, "\xFF\x25", 2) &&
			!memcmp(code.ptr + JUMP_SIZE, "\x66\x90", 2);
	size_t size = is_short ? SHORT_STUB : LONG_STUB;
	for (size_t at = 0; at + size <= code.len; at += size) {
		const uint8_t *jump = memmem(code.ptr + at, size - sizeof(int32_t), "\xFF\x25", 2);
		if (!jump)
			continue;
		uint64_t next = section->header.sh_addr + (uint64_t)(jump - code.ptr) + JUMP_SIZE;
		uint64_t slot = next + (uint64_t)(int32_t)load_le32(jump + 2);
		add_stub(stubs, section->header.sh_addr + at, size, (const char *)map_get(&stubs->targets, slot));
	}
}

static void count_off_stubs(struct stubs *stubs, const struct elf_section *section, uint64_t header_size)
{
	size_t count = stubs->lazy_slots.len;
	if (!section || !count || section->header.sh_size <= header_size)
		return;
	// Branch protection makes the stubs of arm64 longer, and lld makes those of ARM so.
	uint64_t room = section->header.sh_size - header_size, size = stubs->layout->stub_size;
	if (stubs->file->machine == EM_AARCH64 && room == count * 24)
		size = 24;
	if (stubs->file->machine == EM_ARM && section->header.sh_size == 32 + count * 16) {
		header_size = 32;
		size = 16;
	}
	for (size_t i = 0; i < count && count * size <= room; i++)
		add_stub(stubs, section->header.sh_addr + header_size + i * size, size, stubs->lazy_slots.at[i].target);
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct slot *)a)->address, ((const struct slot *)b)->address);
}

void symbol_table_add_stubs(struct symbol_table *table, struct elf_file *binary, struct symbol_table *functions)
{
	struct stubs stubs = {table, binary, functions};
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (layouts[i].machine == binary->machine)
			stubs.layout = &layouts[i];
	if (!stubs.layout)
		return;
	read_slots(&stubs, ".rela.plt", true);
	read_slots(&stubs, ".rel.plt", true);
	vec_sort(&stubs.lazy_slots, by_address);

	// Where there is a .plt.sec, calls go there, and .plt only holds the way to the loader.
	const struct elf_section *second = elf_file_section(binary, ".plt.sec");
	if (binary->machine != EM_X86_64 || second)
		count_off_stubs(&stubs, elf_file_section(binary, ".plt"), stubs.layout->header_size);
	if (binary->machine == EM_X86_64) {
		read_slots(&stubs, ".rela.dyn", false);
		static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
		for (size_t i = 0; i < COUNT_OF(names); i++)
			decode_stubs(&stubs, elf_file_section(binary, names[i]));
	} else {
		count_off_stubs(&stubs, second, 0);
	}
	vec_free(&stubs.lazy_slots);
	map_deinit(&stubs.targets);
}
