// Section 6.2 of the DWARF 5 standard.
#include "importers/symbols/line_table.h"

#include <dwarf.h>

struct header_reader {
	struct cursor c;
	size_t offset_size;
	struct bytes strings, line_strings;
};

static const char *string_in(struct bytes section, uint64_t offset)
{
	return offset < section.len && !section.ptr[section.len - 1] ? (const char *)section.ptr + offset : "";
}

static const char *read_string(struct cursor *c)
{
	const char *string = cursor_string(c).ptr;
	c->failed |= !cursor_left(c); // something follows every string, so this one may have no end
	return c->failed ? "" : string;
}

struct field {
	const char *string;
	uint64_t number;
};

static struct field read_field(struct header_reader *reader, uint64_t form)
{
	struct cursor *c = &reader->c;
	switch (form) {
	case DW_FORM_string:
		return (struct field){read_string(c)};
	case DW_FORM_line_strp:
		return (struct field){string_in(reader->line_strings, cursor_word(c, reader->offset_size))};
	case DW_FORM_strp:
		return (struct field){string_in(reader->strings, cursor_word(c, reader->offset_size))};
	case DW_FORM_udata:
		return (struct field){"", cursor_varint(c)};
	case DW_FORM_data1:
		return (struct field){"", cursor_u8(c)};
	case DW_FORM_data2:
		return (struct field){"", cursor_u16(c)};
	case DW_FORM_data4:
	case DW_FORM_data8:
		return (struct field){"", cursor_word(c, form == DW_FORM_data8 ? 8 : 4)};
	case DW_FORM_data16:
	case DW_FORM_block:
		cursor_take(c, form == DW_FORM_block ? cursor_varint(c) : 16);
		return (struct field){""};
	default:
		c->failed = true;
		return (struct field){""};
	}
}

// DWARF 5 lists folders and files alike: first the fields of an entry, then the entries.
static void read_described_list(struct header_reader *reader, struct line_table *table, bool of_files)
{
	struct cursor *c = &reader->c;
	uint64_t contents[UINT8_MAX], forms[UINT8_MAX];
	size_t field_count = cursor_u8(c);
	for (size_t i = 0; i < field_count; i++) {
		contents[i] = cursor_varint(c);
		forms[i] = cursor_varint(c);
	}
	for (uint64_t left = cursor_varint(c); left && field_count && !c->failed; left--) {
		struct line_file entry = {""};
		for (size_t i = 0; i < field_count; i++) {
			struct field field = read_field(reader, forms[i]);
			if (contents[i] == DW_LNCT_path)
				entry.name = field.string;
			if (contents[i] == DW_LNCT_directory_index)
				entry.folder = field.number;
		}
		if (of_files)
			vec_push(&table->files, entry);
		else
			vec_push(&table->folders, entry.name);
	}
}

// Before DWARF 5, both lists count from 1.
static void read_plain_lists(struct cursor *c, struct line_table *table)
{
	vec_push(&table->folders, table->compile_folder);
	for (const char *folder; *(folder = read_string(c));)
		vec_push(&table->folders, folder);
	vec_push(&table->files, (struct line_file){""});
	while (cursor_left(c) && c->file[c->pos]) {
		struct line_file file = {read_string(c)};
		file.folder = cursor_varint(c);
		cursor_varint(c); // time
		cursor_varint(c); // size
		vec_push(&table->files, file);
	}
}

struct line_table line_table_at(struct elf_file *file, uint64_t offset, const char *compile_folder)
{
	struct cursor section = cursor_over(elf_file_contents(file, elf_file_section(file, ".debug_line")));
	section.big_endian = file->big_endian;
	cursor_take(&section, offset);
	uint32_t short_length = cursor_u32(&section);
	struct header_reader reader = {.offset_size = short_length == UINT32_MAX ? 8 : 4};
	reader.c = cursor_split(&section, short_length == UINT32_MAX ? cursor_u64(&section) : short_length);

	struct cursor *c = &reader.c;
	uint16_t version = cursor_u16(c);
	cursor_take(c, version >= 5 ? 2 : 0); // sizes of an address and of a segment
	uint64_t header_size = cursor_word(c, reader.offset_size);
	struct line_table table = {.program = *c, .compile_folder = compile_folder ? compile_folder : ""};
	cursor_take(&table.program, header_size);
	table.instruction_size = cursor_u8(c);
	cursor_take(c, version >= 4 ? 2 : 1); // operations in an instruction; whether rows begin as statements
	table.line_base = (int8_t)cursor_u8(c);
	table.line_range = cursor_u8(c);
	table.opcode_base = cursor_u8(c);
	table.operand_counts = cursor_take(c, table.opcode_base - 1U);
	if (version >= 5) {
		reader.strings = elf_file_contents(file, elf_file_section(file, ".debug_str"));
		reader.line_strings = elf_file_contents(file, elf_file_section(file, ".debug_line_str"));
		read_described_list(&reader, &table, false);
		read_described_list(&reader, &table, true);
	} else {
		read_plain_lists(c, &table);
	}
	if (c->failed || version < 2 || version > 5 || !table.line_range) {
		table.program.failed = true;
		table.files.len = 0;
	}
	return table;
}

void line_table_deinit(struct line_table *table)
{
	vec_free(&table->folders);
	vec_free(&table->files);
}

static const char *join(struct arena *arena, const char *folder, const char *path)
{
	if (*path == '/' || !*folder)
		return arena_printf(arena, "%.4096s", path);
	return arena_printf(arena, "%.4096s%s%.4096s", folder, text_ends(text_of(folder), "/") ? "" : "/", path);
}

const char *line_table_path(struct line_table *table, uint64_t index, struct arena *arena)
{
	if (index >= table->files.len || !*table->files.at[index].name)
		return NULL;
	struct line_file *file = &table->files.at[index];
	if (!file->path) {
		file->path = join(arena, file->folder < table->folders.len ? table->folders.at[file->folder] : "",
				  file->name);
		if (file->folder && *file->path != '/') // folder 0 is where the compiler ran
			file->path = join(arena, table->compile_folder, file->path);
	}
	return file->path;
}

// --- The program

struct row {
	uint64_t address, file;
	uint32_t line;
};

enum step { STEP_ON, STEP_ROW, STEP_LAST_ROW };

static uint32_t read_line_advance(struct cursor *c)
{
	size_t start = c->pos;
	uint64_t value = cursor_varint(c), bits = 7 * (c->pos - start);
	bool negative = bits && bits < 64 && value >> (bits - 1);
	return (uint32_t)(negative ? value - (UINT64_C(1) << bits) : value);
}

static enum step run_extended_opcode(struct cursor *c, struct row *row)
{
	struct cursor operands = cursor_split(c, cursor_varint(c));
	uint8_t opcode = cursor_u8(&operands);
	if (opcode == DW_LNE_set_address)
		row->address = cursor_word(&operands, cursor_left(&operands));
	return opcode == DW_LNE_end_sequence ? STEP_LAST_ROW : STEP_ON;
}

static inline enum step run_opcode(const struct line_table *table, struct cursor *c, struct row *row)
{
	unsigned opcode = cursor_u8(c);
	if (opcode >= table->opcode_base) {
		opcode -= table->opcode_base;
		row->address += opcode / table->line_range * table->instruction_size;
		row->line += (uint32_t)table->line_base + opcode % table->line_range;
		return STEP_ROW;
	}
	switch (opcode) {
	case 0:
		return run_extended_opcode(c, row);
	case DW_LNS_copy:
		return STEP_ROW;
	case DW_LNS_advance_pc:
		row->address += cursor_varint(c) * table->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += read_line_advance(c);
		break;
	case DW_LNS_set_file:
		row->file = cursor_varint(c);
		break;
	case DW_LNS_const_add_pc:
		row->address += (255U - table->opcode_base) / table->line_range * table->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_u16(c);
		break;
	default:
		for (unsigned left = table->operand_counts[opcode - 1]; left; left--)
			cursor_varint(c);
	}
	return STEP_ON;
}

void line_table_find(const struct line_table *table, uint64_t code_start, struct claims *addresses,
		     struct source_line *lines)
{
	const struct row first_row = {.file = 1, .line = 1};
	struct row row = first_row, previous = first_row;
	bool begun = false, discarded = false;
	for (struct cursor c = table->program; cursor_left(&c) && addresses->left;) {
		enum step step = run_opcode(table, &c, &row);
		if (step == STEP_ON)
			continue;
		if (!begun)
			discarded = row.address < code_start || row.address >= UINT64_MAX - 1;
		else if (!discarded)
			for (size_t i; claims_take(addresses, previous.address, row.address, &i);)
				lines[i] = (struct source_line){previous.file, previous.line, true};
		previous = row;
		begun = step == STEP_ROW;
		if (!begun)
			row = first_row;
	}
}
