#include "importers/gprof/gmon_program.h"

#include <errno.h>

#include "importers/cursor.h"

enum { SMALLEST_PAGE = 4096, MOST_PADDING = 64 };

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct code_range *)a)->start, ((const struct code_range *)b)->start);
}

bool gmon_program_open(struct gmon_program *program, const struct elf_search *search, struct error *err)
{
	// The search would go on to other files of that name, but a mistyped --exe should not pass.
	const char *path = search->want->exe;
	SCOPED(elf_file_close) struct elf_file *named = elf_file_open(path);
	if (!named || !elf_pair_find(search, &program->files))
		return fail(err, "%s: %s; --exe must name the program that was built with -pg", path,
			    named || errno == ENOEXEC || errno == EINVAL ? "not an ELF program" : strerror(errno));

	struct elf_file *with_symbols = elf_pair_holder(&program->files, ".symtab");
	if (with_symbols)
		symbol_table_add_elf(&program->symbols, with_symbols, SHT_SYMTAB);
	symbol_table_finish(&program->symbols);
	VEC_EACH(section, &elf_pair_layout(&program->files)->sections) {
		const GElf_Shdr *header = &section->header;
		if (header->sh_flags & SHF_EXECINSTR && header->sh_size)
			vec_push(&program->code,
				 (struct code_range){header->sh_addr, header->sh_addr + header->sh_size});
	}
	vec_sort(&program->code, by_start);
	return true;
}

void gmon_program_deinit(struct gmon_program *program)
{
	elf_pair_deinit(&program->files);
	symbol_table_deinit(&program->symbols);
	vec_free(&program->code);
}

static int against_range(const void *address, const void *item)
{
	const struct code_range *range = item;
	return *(const uint64_t *)address < range->start ? -1 : *(const uint64_t *)address >= range->end;
}

static const struct code_range *section_at(const struct gmon_program *program, uint64_t address)
{
	return program->code.len
		       ? bsearch(&address, program->code.at, program->code.len, sizeof *program->code.at, against_range)
		       : NULL;
}

bool gmon_program_has_code_at(const struct gmon_program *program, uint64_t address)
{
	return section_at(program, address);
}

// --- Nothing in the file names its program, so the two are compared by their addresses.

static bool uses_glibc(const struct gmon_program *program)
{
	return elf_file_section(elf_pair_layout(&program->files), ".note.ABI-tag");
}

// AArch64's direct call.
static bool is_branch_with_link(const uint8_t *instruction)
{
	return load_le32(instruction) >> 26 == 0x25;
}

static uint64_t round_to_bin(uint64_t address)
{
	return (address + 3) & ~UINT64_C(3);
}

// Linkers put `etext` at the end of the code, or of a segment that also holds constants.
static bool could_be_etext(const struct gmon_program *program, uint64_t address)
{
	VEC_EACH(segment, &elf_pair_layout(&program->files)->segments)
		if (round_to_bin(segment->address + segment->size) == round_to_bin(address))
			return true;
	return round_to_bin(vec_last(&program->code).end) == round_to_bin(address);
}

static bool histograms_match(struct gmon_program *program, const struct gmon *gmon)
{
	const struct elf_file *file = elf_pair_layout(&program->files);
	uint64_t low = gmon->histograms.at[0].shape.low, high = vec_last(&gmon->histograms).shape.high;
	uint64_t image_start = file->segments.at[0].address, code_end = vec_last(&program->code).end;
	// Older C libraries write the run-time addresses of a position-independent program.
	if (file->type == ET_DYN && low >= code_end) {
		program->bias = (low - image_start) & -(uint64_t)SMALLEST_PAGE;
		if (!could_be_etext(program, high - program->bias))
			program->bias = (high - code_end) & -(uint64_t)SMALLEST_PAGE;
		return could_be_etext(program, high - program->bias);
	}
	// glibc covers exactly the image up to `etext`, which moves with almost any change. Others choose their range.
	if (low == image_start && uses_glibc(program))
		return could_be_etext(program, high);
	return low < code_end && high > program->code.at[0].start;
}

// An arc leads to just after the callee's call of mcount, or to its start if `gprof -s` wrote it. True also where
// that cannot be told.
static bool could_be_callee(const struct gmon_program *program, uint64_t address)
{
	enum { CALL = 0xE8, CALL_INDIRECT = 0xFF, LONGEST_CALL = 6 };
	const struct elf_file *file = elf_pair_layout(&program->files);
	size_t count = symbol_table_count_up_to(&program->symbols, address);
	struct bytes code = elf_file_bytes_at(file, address - LONGEST_CALL);
	if (!count || program->symbols.symbols.at[count - 1].address == address || code.len < LONGEST_CALL)
		return true;
	if (file->machine == EM_X86_64 || file->machine == EM_386)
		return code.ptr[1] == CALL || code.ptr[0] == CALL_INDIRECT || code.ptr[4] == CALL_INDIRECT;
	return file->machine != EM_AARCH64 || is_branch_with_link(code.ptr + 2);
}

bool gmon_program_match(struct gmon_program *program, const struct gmon *gmon)
{
	if (!program->code.len || !elf_pair_layout(&program->files)->segments.len ||
	    (gmon->histograms.len && !histograms_match(program, gmon)))
		return false;
	bool touched = !gmon->arcs.len, glibc = uses_glibc(program);
	VEC_EACH(arc, &gmon->arcs) {
		// Calls into a shared library that was built with -pg are recorded too.
		bool inside = section_at(program, arc->to - program->bias);
		if (inside && glibc && !could_be_callee(program, arc->to - program->bias))
			return false;
		touched |= inside || section_at(program, arc->from - program->bias);
	}
	return touched;
}

// --- Addresses

uint64_t gmon_program_next_symbol(const struct gmon_program *program, uint64_t address)
{
	size_t next = symbol_table_count_up_to(&program->symbols, address);
	return next < program->symbols.symbols.len ? program->symbols.symbols.at[next].address : UINT64_MAX;
}

uint64_t gmon_program_skip_padding(const struct gmon_program *program, uint64_t address)
{
	size_t count = symbol_table_count_up_to(&program->symbols, address);
	if (!count)
		return address;
	const struct symbol *before = &program->symbols.symbols.at[program->symbols.symbols.at[count - 1].outer];
	uint64_t last = before->address + before->size - 1;
	const struct code_range *section = section_at(program, address);
	bool is_padding = address > last && address - last <= MOST_PADDING && (!section || section->start <= last);
	return is_padding ? last : address;
}

// Where the direct call that returns to this address leads, or 0 if there is none.
static uint64_t call_target(const struct elf_file *file, uint64_t return_address)
{
	bool x86 = file->machine == EM_X86_64 || file->machine == EM_386;
	size_t length = x86 ? 5 : 4;
	struct bytes code = elf_file_bytes_at(file, return_address - length);
	if (code.len < length)
		return 0;
	if (x86 && code.ptr[0] == 0xE8)
		return return_address + (uint64_t)(int32_t)load_le32(code.ptr + 1);
	if (file->machine == EM_AARCH64 && return_address % 4 == 0 && is_branch_with_link(code.ptr))
		return return_address - 4 + (uint64_t)((int32_t)(load_le32(code.ptr) << 6) >> 4);
	return 0;
}

// glibc rounds the return address down to twice the size of a pointer, which can move it to an earlier line or even
// to the function before. The call is the one in that stretch that leads to the callee.
uint64_t gmon_program_call_site(const struct gmon_program *program, uint64_t from, uint64_t to)
{
	const struct elf_file *file = elf_pair_layout(&program->files);
	size_t count = symbol_table_count_up_to(&program->symbols, to);
	uint64_t entry = count ? program->symbols.symbols.at[count - 1].address : 0;
	for (unsigned ahead = 0; entry && ahead < 2U * file->address_size; ahead++)
		if (call_target(file, from + ahead) == entry)
			return from + ahead - 1;
	return gmon_program_skip_padding(program, from);
}
