// What an image tells about its functions without a PDB: some of their names, and the bounds of most.
#include "importers/symbols/pe_image.h"

enum {
	COFF_SYMBOL_SIZE = 18,
	COFF_FUNCTION = 0x20, // a type
	COFF_EXTERNAL = 2, // a storage class
	X64_ENTRY_SIZE = 12,
	X64_CHAINED = 4 << 3, // in the first byte of unwind data
	LONGEST_CHAIN = 32,
	ARM64_ENTRY_SIZE = 8,
	FUNCTION_ALIGNMENT = 16,
	LONGEST_GUESS = 16 << 10, // bytes of a function whose bounds nothing gives
};

// --- Names

// Finding where each name ends would be slow if all were one huge string, so until one is needed its length is a bound.
static void add_landmark(struct pe_image *image, uint32_t address, struct cursor name)
{
	size_t room = MIN(cursor_left(&name), PE_LONGEST_NAME);
	const char *start = (const char *)cursor_take(&name, room);
	if (!room || !*start)
		return;
	bool has_c_prefix = image->lists_all_functions && image->machine == PE_MACHINE_X86;
	vec_push(&image->landmark_order, (struct keyed){address, image->landmarks.len});
	vec_push(&image->landmarks, (struct landmark){address, {start, room}, has_c_prefix});
}

// MinGW leaves a symbol table, which Microsoft's linker does not.
static void read_coff_symbols(struct pe_image *image)
{
	struct cursor strings = image->coff_symbols;
	struct cursor symbols = cursor_split(&strings, (uint64_t)image->coff_symbol_count * COFF_SYMBOL_SIZE);
	while (cursor_left(&symbols)) {
		struct cursor name = cursor_split(&symbols, 8);
		uint32_t offset = cursor_u32(&symbols), section = cursor_u16(&symbols) - 1U;
		bool is_function = cursor_u16(&symbols) == COFF_FUNCTION;
		is_function |= cursor_u8(&symbols) == COFF_EXTERNAL;
		cursor_take_array(&symbols, cursor_u8(&symbols), COFF_SYMBOL_SIZE); // auxiliary records
		if (!is_function || section >= image->sections.len || !image->sections.at[section].is_code)
			continue;
		struct cursor long_name = name;
		if (!cursor_u32(&long_name)) {
			name = strings;
			cursor_take(&name, cursor_u32(&long_name));
		}
		image->lists_all_functions = true;
		add_landmark(image, image->sections.at[section].address + offset, name);
	}
}

static void read_exports(struct pe_image *image)
{
	uint32_t start;
	struct cursor directory = pe_directory(image, PE_EXPORTS, &start);
	size_t size = cursor_left(&directory);
	cursor_take(&directory, 24);
	uint32_t count = cursor_u32(&directory);
	struct cursor functions = pe_bytes_at(image, cursor_u32(&directory));
	struct cursor names = pe_bytes_at(image, cursor_u32(&directory));
	struct cursor indexes = pe_bytes_at(image, cursor_u32(&directory));
	while (count-- && cursor_left(&names) >= 4 && cursor_left(&indexes) >= 2) {
		struct cursor function = functions;
		cursor_take_array(&function, cursor_u16(&indexes), 4);
		uint32_t address = cursor_u32(&function), name = cursor_u32(&names);
		if (address && address - start >= size) // else it is forwarded to another library
			add_landmark(image, address, pe_bytes_at(image, name));
	}
}

static void read_landmarks(struct pe_image *image)
{
	image->landmarks_read = true;
	read_coff_symbols(image);
	if (!image->lists_all_functions)
		read_exports(image);
	sort_keyed(image->landmark_order.at, image->landmark_order.len);
	keep_first_of_each_key(&image->landmark_order);
}

bool pe_find_landmark(struct pe_image *image, uint32_t address, struct landmark *found)
{
	if (!image->landmarks_read)
		read_landmarks(image);
	const struct pe_section *section = pe_section_at(image, address);
	const struct keyed *entry = last_keyed_up_to(&image->landmark_order, address);
	if (!section || !entry || entry->key < section->address)
		return false;
	*found = image->landmarks.at[entry->value];
	found->name.len = strnlen(found->name.ptr, found->name.len);
	return true;
}

// --- Bounds

// The entry of a part that was split off a function chains to that of the function: it points at it, with the low bit
// set, or holds a copy after its unwind codes.
static uint32_t x64_function_of(const struct pe_image *image, const uint8_t *entry)
{
	for (int links = 0; links < LONGEST_CHAIN; links++) {
		uint32_t unwind_address = load_le32(entry + 8);
		struct cursor data = pe_bytes_at(image, unwind_address & ~1U);
		if (!(unwind_address & 1)) {
			const uint8_t *header = cursor_take(&data, 4);
			if (!header || !(header[0] & X64_CHAINED))
				break;
			cursor_take_array(&data, (header[2] + 1U) / 2, 4);
		}
		entry = cursor_take(&data, X64_ENTRY_SIZE) ?: entry;
	}
	return load_le32(entry);
}

// The length, in instructions, is packed into the entry or else begins the unwind data.
static uint32_t arm64_size_of(const struct pe_image *image, const uint8_t *entry)
{
	uint32_t word = load_le32(entry + 4);
	if (word & 3)
		return 4 * (word >> 2 & 0x7FF);
	struct cursor data = pe_bytes_at(image, word);
	return 4 * (cursor_u32(&data) & 0x3FFFF);
}

bool pe_find_fragment(const struct pe_image *image, uint32_t address, struct pe_fragment *found)
{
	bool is_x64 = image->machine == PE_MACHINE_X64;
	if (!is_x64 && image->machine != PE_MACHINE_ARM64)
		return false;
	uint32_t table_address;
	struct cursor table = pe_directory(image, PE_UNWIND_TABLE, &table_address);
	size_t entry_size = is_x64 ? X64_ENTRY_SIZE : ARM64_ENTRY_SIZE;
	size_t count = pe_count_entries_up_to(table, entry_size, address);
	if (!count)
		return false;
	const uint8_t *entry = table.file + table.pos + (count - 1) * entry_size;
	found->start = load_le32(entry);
	found->end = is_x64 ? load_le32(entry + 4) : found->start + arm64_size_of(image, entry);
	found->function = is_x64 ? x64_function_of(image, entry) : found->start;
	return true;
}

// Whether the 16 bytes before `end` finish with a return and padding, or with breakpoints.
static bool ends_x86_function(const uint8_t *end)
{
	enum { RETURN = 0xC3, RETURN_AND_POP = 0xC2, BREAKPOINT = 0xCC };
	static const uint8_t padding[] = {BREAKPOINT, 0x90, 0x66, 0x2E, 0x0F, 0x1F, 0x00, 0x40, 0x44, 0x80, 0x84};
	if (end[-1] == BREAKPOINT && end[-2] == BREAKPOINT)
		return true;
	const uint8_t *last = end - 1;
	while (last > end - FUNCTION_ALIGNMENT && memchr(padding, *last, sizeof padding))
		last--;
	// Inside a function a return seldom falls just before a boundary, but C3 as part of another instruction does.
	bool follows_pop = last > end - FUNCTION_ALIGNMENT && (last[-1] & 0xF8) == 0x58;
	if (*last == RETURN)
		return last < end - 1 || follows_pop;
	return last > end - FUNCTION_ALIGNMENT && last[-1] == RETURN_AND_POP && last < end - 1 && !last[1];
}

// ARM64 code is often not padded, so a return ends the function unless an earlier branch leads past it.
static bool is_one_arm64_function(struct cursor code, uint32_t size)
{
	int64_t reached = 0;
	for (int64_t at = 0; at + 4 <= size; at += 4) {
		uint32_t instruction = cursor_u32(&code);
		bool compares = (instruction & 0xFF000010) == 0x54000000 || (instruction & 0x7E000000) == 0x34000000;
		bool tests_bit = (instruction & 0x7E000000) == 0x36000000;
		bool leaves = (instruction & 0xFF9FFC1F) == 0xD61F0000 || (instruction & 0xFC000000) == 0x14000000;
		if (compares || tests_bit) {
			int32_t distance =
				compares ? (int32_t)(instruction << 8) >> 13 : (int32_t)(instruction << 13) >> 18;
			reached = MAX(reached, at + 4 * distance);
		} else if (leaves && reached <= at) { // RET, BR or B
			return false;
		}
	}
	return true;
}

bool pe_is_one_function(const struct pe_image *image, uint32_t start, uint32_t address)
{
	struct cursor code = pe_bytes_at(image, start);
	uint32_t size = address - start;
	if (size > LONGEST_GUESS || size > cursor_left(&code))
		return false;
	if (image->machine == PE_MACHINE_ARM64)
		return is_one_arm64_function(code, size);
	uint32_t first = FUNCTION_ALIGNMENT + -start % FUNCTION_ALIGNMENT;
	for (uint32_t at = first; at <= size; at += FUNCTION_ALIGNMENT)
		if (ends_x86_function(code.file + code.pos + at))
			return false;
	return true;
}
