// The names of inlined functions. Each is an id record, qualified by a namespace among the ids or a class among the
// types.
#include <ctype.h>

#include "importers/symbols/pdb/reader.h"

enum {
	LF_CLASS = 0x1504,
	LF_STRUCTURE = 0x1505,
	LF_UNION = 0x1506,
	LF_INTERFACE = 0x1519,
	LF_FUNC_ID = 0x1601,
	LF_MFUNC_ID = 0x1602,
	LF_STRING_ID = 0x1605,
	LF_CLASS2 = 0x1608,
	LF_STRUCTURE2 = 0x1609,
	LF_NUMERIC = 0x8000,
};

// Link-time code generation refers to another unit's id by an import of this unit and a position in it.
#define IMPORTED_ID 0x80000000U
enum { IMPORT_POSITION_BITS = 20 };

// Gives a record of kind 0 if there is none.
static struct record find_record(struct pdb *pdb, struct numbered_records *records, uint32_t stream, uint32_t number)
{
	if (!records->next_offset) {
		records->stream = msf_stream(&pdb->msf, stream);
		struct cursor header = msf_read(&records->stream, 4, 8, &pdb->arena);
		records->next_offset = cursor_u32(&header);
		records->first = cursor_u32(&header);
	}
	struct record record = {0};
	if (number < records->first)
		return record;
	while (records->offsets.len <= number - records->first) {
		uint32_t next = records->next_offset;
		if (!msf_take_record(&records->stream, &next, &record, &pdb->arena))
			return (struct record){0};
		vec_push(&records->offsets, records->next_offset);
		records->next_offset = next;
	}
	uint32_t offset = records->offsets.at[number - records->first];
	msf_take_record(&records->stream, &offset, &record, &pdb->arena);
	pdb_spend(pdb, record.body.end);
	return record;
}

// A small number stands for itself; a larger one follows a tag that gives its type.
static void skip_number(struct cursor *body)
{
	static const uint8_t sizes[] = {1, 2, 2, 4, 4, 4, 8, 10, 16, 8, 8};
	unsigned tag = cursor_u16(body);
	if (tag >= LF_NUMERIC)
		cursor_take(body, tag - LF_NUMERIC < COUNT_OF(sizes) ? sizes[tag - LF_NUMERIC] : SIZE_MAX);
}

static struct text class_name(struct pdb *pdb, uint32_t type)
{
	struct record record = find_record(pdb, &pdb->types, STREAM_TYPES, type);
	switch (record.kind) {
	case LF_CLASS:
	case LF_STRUCTURE:
	case LF_INTERFACE:
		cursor_take(&record.body, 16);
		break;
	case LF_CLASS2:
	case LF_STRUCTURE2:
		cursor_take(&record.body, 16);
		skip_number(&record.body); // of members
		break;
	case LF_UNION:
		cursor_take(&record.body, 8);
		break;
	default:
		return text_of("");
	}
	skip_number(&record.body); // its size
	return cursor_string(&record.body);
}

static struct text namespace_name(struct pdb *pdb, uint32_t id)
{
	struct record record = find_record(pdb, &pdb->ids, STREAM_IDS, id);
	cursor_u32(&record.body);
	return record.kind == LF_STRING_ID ? cursor_string(&record.body) : text_of("");
}

static const char *qualified_name(struct pdb *pdb, uint32_t id)
{
	struct record record = find_record(pdb, &pdb->ids, STREAM_IDS, id);
	if (record.kind != LF_FUNC_ID && record.kind != LF_MFUNC_ID)
		return NULL;
	uint32_t owner = cursor_u32(&record.body);
	cursor_u32(&record.body); // its type
	struct text name = cursor_string(&record.body);
	struct text scope = record.kind == LF_MFUNC_ID ? class_name(pdb, owner) : namespace_name(pdb, owner);
	return arena_printf(&pdb->job->arena, "%.*s%s%.*s", (int)scope.len, scope.ptr, scope.len ? "::" : "",
			    (int)name.len, name.ptr);
}

static uint64_t hash_without_case(struct text name)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < name.len; i++)
		hash = hash_u64(hash + (unsigned)tolower((unsigned char)name.ptr[i]));
	return hash;
}

static uint32_t exported_id(struct pdb *pdb, struct text unit_name, uint32_t local_id)
{
	if (!pdb->unit_by_name.used)
		for (size_t i = 0; i < pdb->units.len; i++)
			*map_at(&pdb->unit_by_name, hash_without_case(pdb->units.at[i].name)) = i + 1;
	uint32_t number = (uint32_t)map_get(&pdb->unit_by_name, hash_without_case(unit_name));
	if (!number)
		return 0;
	struct unit *unit = &pdb->units.at[number - 1];
	if (!unit->exports_read && pdb_spend(pdb, unit->lines_size)) {
		unit->exports_read = true;
		SCOPED(arena_deinit) struct arena scratch = {0};
		struct cursor parts = msf_read(&unit->stream, unit->lines_start, unit->lines_size, &scratch), part;
		for (uint32_t kind; pdb_take_line_part(&parts, &kind, &part);)
			for (const uint8_t *pair; kind == PART_EXPORTS && (pair = cursor_take(&part, 8));)
				*map_at(&pdb->exported_ids, pair_key(number, load_le32(pair))) = load_le32(pair + 4);
	}
	return (uint32_t)map_get(&pdb->exported_ids, pair_key(number, local_id));
}

static uint32_t imported_id(struct pdb *pdb, const struct unit_lines *lines, uint32_t reference)
{
	uint32_t number = (reference & ~IMPORTED_ID) >> IMPORT_POSITION_BITS;
	if (number >= lines->imports.len)
		return 0;
	struct cursor import = lines->imports.at[number];
	struct text unit_name = pdb_string(pdb, cursor_u32(&import));
	cursor_u32(&import); // the count
	cursor_take_array(&import, reference & ((1U << IMPORT_POSITION_BITS) - 1), 4);
	uint32_t local_id = cursor_u32(&import);
	return import.failed ? 0 : exported_id(pdb, unit_name, local_id);
}

const char *pdb_inlinee_name(struct pdb *pdb, const struct unit_lines *lines, uint32_t id)
{
	if (id & IMPORTED_ID)
		id = imported_id(pdb, lines, id);
	uint64_t *kept = map_at(&pdb->inlinee_names, id);
	if (!*kept && !pdb->damaged)
		*kept = (uintptr_t)qualified_name(pdb, id);
	return (const char *)(uintptr_t)*kept;
}
