// The debug info stream: which units there are, and where their code lies.
#include "importers/symbols/pdb/reader.h"

enum { HEADER_SIZE = 64, SECTION_MAP_ENTRY_SIZE = 20, PAGE_SIZE = 0x1000 };

// Slots in the list of optional streams.
enum { OMAP_TO_SOURCE = 3, OMAP_FROM_SOURCE = 4, SECTION_HEADERS = 5, ORIGINAL_SECTION_HEADERS = 10 };

#define CONTRIBUTIONS_WITH_COFF_INDEX 0xF13151E4U
#define ABSOLUTE_SECTION_SIZE UINT32_MAX

static void read_units(struct pdb *pdb, struct cursor entries)
{
	while (cursor_left(&entries)) {
		cursor_take(&entries, 34);
		struct unit unit = {.stream = msf_stream(&pdb->msf, cursor_u16(&entries))};
		unit.symbols_end = cursor_u32(&entries);
		unit.lines_start = unit.symbols_end + cursor_u32(&entries); // after lines in an older form
		unit.lines_size = cursor_u32(&entries);
		cursor_take(&entries, 16);
		unit.name = cursor_string(&entries);
		cursor_string(&entries); // its library
		skip_padding(&entries);
		if (!unit.stream.size) // stripped
			unit = (struct unit){.name = unit.name};
		vec_push(&pdb->units, unit);
	}
	pdb->damaged |= entries.failed;
}

static void read_contributions(struct pdb *pdb, struct cursor entries)
{
	size_t entry_size = cursor_u32(&entries) == CONTRIBUTIONS_WITH_COFF_INDEX ? 32 : 28;
	while (cursor_left(&entries) >= entry_size) {
		const uint8_t *entry = cursor_take(&entries, entry_size);
		uint32_t place = pdb_place(pdb, load_le16(entry), load_le32(entry + 4)), size = load_le32(entry + 8);
		if (place != NO_PLACE && size)
			vec_push(&pdb->contributions, (struct keyed){place, pair_key(load_le16(entry + 16), size)});
	}
	sort_keyed(pdb->contributions.at, pdb->contributions.len);
}

static void read_section_headers(struct pdb *pdb, struct cursor headers)
{
	while (cursor_left(&headers) >= PE_SECTION_HEADER_SIZE) {
		struct pe_section section = pe_take_section(&headers);
		vec_push(&pdb->sections, (struct span){section.address, section.size});
	}
}

// Lays sections end to end, and gives the size of that image.
static uint64_t stack_sections(struct pdb *pdb, struct cursor map, uint64_t alignment)
{
	pdb->sections.len = 0;
	uint64_t end = alignment; // the image's headers come first
	cursor_take(&map, 4);
	while (cursor_left(&map) >= SECTION_MAP_ENTRY_SIZE) {
		uint32_t size = load_le32(cursor_take(&map, SECTION_MAP_ENTRY_SIZE) + 16);
		if (size == ABSOLUTE_SECTION_SIZE)
			break;
		vec_push(&pdb->sections, (struct span){(uint32_t)end, size});
		end += (size + alignment - 1) & -alignment;
	}
	return (end + PAGE_SIZE - 1) & -(uint64_t)PAGE_SIZE;
}

// The PDBs of precompiled .NET code give only the size of each section. The image's size tells their alignment.
static bool infer_sections(struct pdb *pdb, struct cursor map)
{
	static const uint32_t alignments[] = {PAGE_SIZE, 0x2000, 0x10000, 0x200};
	uint64_t image_size = pdb->job->module->size;
	for (size_t i = 0; i < COUNT_OF(alignments); i++)
		if (stack_sections(pdb, map, alignments[i]) == image_size || !image_size)
			return true;
	return false;
}

static struct cursor optional_stream(struct pdb *pdb, struct cursor numbers, size_t slot)
{
	cursor_take(&numbers, 2 * slot);
	uint16_t number = cursor_u16(&numbers);
	return numbers.failed ? (struct cursor){0} : msf_read_stream(&pdb->msf, number, &pdb->arena);
}

const char *pdb_read_layout(struct pdb *pdb)
{
	struct msf_stream stream = msf_stream(&pdb->msf, STREAM_DEBUG_INFO);
	const uint8_t *header = msf_read(&stream, 0, HEADER_SIZE, &pdb->arena).file;
	if (!header)
		return "holds no symbols";
	pdb->global_symbols = msf_stream(&pdb->msf, load_le16(header + 20));
	pdb->is_x86 = load_le16(header + 58) == PE_MACHINE_X86;

	// The parts follow each other, but the header gives the sizes of the last two in the other order.
	enum { UNITS, CONTRIBUTIONS, SECTION_MAP, FILES, TYPE_SERVERS, EDIT_NAMES, OPTIONAL_STREAMS, PARTS };
	static const uint8_t size_at[PARTS] = {24, 28, 32, 36, 40, 52, 48};
	struct cursor parts[PARTS] = {0};
	for (uint64_t part = 0, offset = HEADER_SIZE; part < PARTS; part++) {
		uint32_t size = load_le32(header + size_at[part]);
		if (part < FILES || part == OPTIONAL_STREAMS)
			parts[part] = msf_read(&stream, offset, size, &pdb->arena);
		pdb->damaged |= parts[part].failed;
		offset += size;
	}

	pdb->to_places = optional_stream(pdb, parts[OPTIONAL_STREAMS], OMAP_TO_SOURCE);
	pdb->to_addresses = optional_stream(pdb, parts[OPTIONAL_STREAMS], OMAP_FROM_SOURCE);
	size_t slot = pdb_is_rearranged(pdb) ? ORIGINAL_SECTION_HEADERS : SECTION_HEADERS;
	read_section_headers(pdb, optional_stream(pdb, parts[OPTIONAL_STREAMS], slot));
	if (!pdb->sections.len && !infer_sections(pdb, parts[SECTION_MAP]))
		return "does not say where the image's sections lie";
	pdb->damaged |= pdb->sections.len > LIMIT_PE_SECTIONS;
	read_units(pdb, parts[UNITS]);
	read_contributions(pdb, parts[CONTRIBUTIONS]);
	return NULL;
}

uint32_t pdb_place(const struct pdb *pdb, uint16_t section, uint32_t offset)
{
	uint32_t place;
	if (!section || section > pdb->sections.len)
		return NO_PLACE;
	return __builtin_add_overflow(pdb->sections.at[section - 1].start, offset, &place) ? NO_PLACE : place;
}

bool pdb_is_rearranged(const struct pdb *pdb)
{
	return cursor_left(&pdb->to_places);
}

// An OMAP table is sorted pairs of where a run began and where it went; 0 is nowhere.
static uint32_t translate(struct cursor table, uint32_t from)
{
	size_t count = pe_count_entries_up_to(table, 8, from);
	const uint8_t *pair = count ? table.file + 8 * (count - 1) : NULL;
	return pair && load_le32(pair + 4) ? load_le32(pair + 4) + (from - load_le32(pair)) : 0;
}

uint32_t pdb_place_of_address(const struct pdb *pdb, uint64_t address)
{
	if (address >= NO_PLACE)
		return NO_PLACE;
	return pdb_is_rearranged(pdb) ? translate(pdb->to_places, (uint32_t)address) ?: NO_PLACE : (uint32_t)address;
}

uint32_t pdb_address_of_place(const struct pdb *pdb, uint32_t place)
{
	return pdb_is_rearranged(pdb) ? translate(pdb->to_addresses, place) : place;
}

const struct keyed *pdb_contribution_at(const struct pdb *pdb, uint32_t place)
{
	const struct keyed *last = last_keyed_up_to(&pdb->contributions, place);
	return last && place - last->key < (uint32_t)last->value ? last : NULL;
}
