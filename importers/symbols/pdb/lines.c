// A unit's line information, in the form that CodeView calls C13.
#include "importers/symbols/pdb/reader.h"

enum { BLOCK_HEADER_SIZE = 12, ROW_SIZE = 8, LINE_MASK = 0xFFFFFF };

// Lines that tell a debugger how to step through code that has no source.
enum { NEVER_STEP_INTO = 0xFEEFEE, ALWAYS_STEP_INTO = 0xF00F00 };

bool pdb_take_line_part(struct cursor *parts, uint32_t *kind, struct cursor *part)
{
	if (!cursor_left(parts))
		return false;
	*kind = cursor_u32(parts);
	*part = cursor_split(parts, cursor_u32(parts));
	skip_padding(parts);
	return !parts->failed;
}

static void add_table(struct pdb *pdb, struct unit_lines *lines, struct cursor table)
{
	uint32_t offset = cursor_u32(&table), place = pdb_place(pdb, cursor_u16(&table), offset);
	cursor_u16(&table); // flags
	if (place == NO_PLACE)
		return;
	vec_push(&lines->table_order, (struct keyed){place, lines->tables.len});
	vec_push(&lines->tables, table);
}

static void add_inlinees(struct unit_lines *lines, struct cursor entries)
{
	bool lists_more_files = cursor_u32(&entries) == 1;
	while (cursor_left(&entries)) {
		uint32_t id = cursor_u32(&entries), file = cursor_u32(&entries), line = cursor_u32(&entries);
		*map_at(&lines->inlinees, id) = pair_key(file + 1, line);
		if (lists_more_files)
			cursor_take_array(&entries, cursor_u32(&entries), 4);
	}
}

// Each import is the name of a unit, a count, and so many ids of that unit.
static void add_imports(struct unit_lines *lines, struct cursor entries)
{
	while (cursor_left(&entries)) {
		struct cursor import = entries;
		cursor_u32(&entries);
		cursor_take_array(&entries, cursor_u32(&entries), 4);
		import.end = entries.pos;
		vec_push(&lines->imports, import);
	}
}

void pdb_read_lines(struct pdb *pdb, const struct unit *unit, struct unit_lines *lines, struct arena *scratch)
{
	if (!pdb_spend(pdb, unit->lines_size))
		return;
	struct cursor parts = msf_read(&unit->stream, unit->lines_start, unit->lines_size, scratch), part;
	for (uint32_t kind; pdb_take_line_part(&parts, &kind, &part);) {
		if (kind == PART_LINES)
			add_table(pdb, lines, part);
		else if (kind == PART_FILES)
			lines->files = part;
		else if (kind == PART_INLINEES)
			add_inlinees(lines, part);
		else if (kind == PART_IMPORTS)
			add_imports(lines, part);
	}
	pdb->damaged |= parts.failed;

	sort_keyed(lines->table_order.at, lines->table_order.len);
	keep_first_of_each_key(&lines->table_order); // folded functions each have a table
}

void pdb_lines_deinit(struct unit_lines *lines)
{
	vec_free(&lines->tables);
	vec_free(&lines->imports);
	vec_free(&lines->table_order);
	map_deinit(&lines->inlinees);
}

const char *pdb_source_file(struct pdb *pdb, const struct unit_lines *lines, struct source_line at)
{
	struct cursor entry = lines->files;
	cursor_take(&entry, at.file);
	uint32_t offset = cursor_u32(&entry);
	if (entry.failed || !at.line)
		return NULL;
	uint64_t *kept = map_at(&pdb->kept_strings, offset);
	if (!*kept) {
		struct text path = pdb_string(pdb, offset);
		*kept = pdb_spend(pdb, path.len) ? (uintptr_t)arena_text(&pdb->job->arena, path) : 0;
	}
	return (const char *)(uintptr_t)*kept;
}

// The rows of the table that covers a place, by place; each value is a pair of a file id and a line. Gives its end.
static uint64_t read_rows(struct pdb *pdb, const struct unit_lines *lines, uint32_t place, vec_keyed *rows)
{
	rows->len = 0;
	const struct keyed *entry = last_keyed_up_to(&lines->table_order, place);
	if (!entry)
		return 0;
	struct cursor table = lines->tables.at[entry->value];
	uint64_t end = entry->key + cursor_u32(&table);
	if (place >= end || !pdb_spend(pdb, cursor_left(&table) / ROW_SIZE))
		return 0;
	while (cursor_left(&table)) {
		uint32_t file = cursor_u32(&table), count = cursor_u32(&table);
		struct cursor block =
			cursor_split(&table, cursor_u32(&table) - BLOCK_HEADER_SIZE); // columns may follow
		for (const uint8_t *row; count-- && (row = cursor_take(&block, ROW_SIZE));) {
			uint32_t line = load_le32(row + 4) & LINE_MASK;
			line = line == NEVER_STEP_INTO || line == ALWAYS_STEP_INTO ? 0 : line;
			vec_push(rows, (struct keyed){entry->key + load_le32(row), pair_key(file, line)});
		}
	}
	sort_keyed(rows->at, rows->len);
	return end;
}

static struct source_line line_of(const struct keyed *row)
{
	return row ? (struct source_line){(uint32_t)(row->value >> 32), (uint32_t)row->value} : (struct source_line){0};
}

// Of rows that share a place only the last describes code. But a function's first byte belongs to its first row, which
// names its heading, and so does code before any row. llvm-symbolizer has it the same way.
static const struct keyed *row_at(const vec_keyed *rows, uint32_t place, uint32_t entry)
{
	const struct keyed *row = last_keyed_up_to(rows, place);
	if (rows->len && (!row || (place == entry && rows->at[0].key == entry)))
		return rows->at;
	return row;
}

struct source_line pdb_first_line(struct pdb *pdb, const struct unit_lines *lines, uint32_t entry)
{
	SCOPED_VEC vec_keyed rows = {0};
	read_rows(pdb, lines, entry, &rows);
	VEC_EACH(row, &rows)
		if (row->key >= entry && line_of(row).line)
			return line_of(row);
	return line_of(NULL);
}

void pdb_set_lines(struct pdb *pdb, const struct unit_lines *lines, uint32_t entry, struct queries queries)
{
	SCOPED_VEC vec_keyed rows = {0};
	uint64_t end = 0;
	for (struct query *query = queries.at; query < queries.at + queries.len; query++) {
		if (query->place >= end)
			end = read_rows(pdb, lines, query->place, &rows);
		struct source_line at = line_of(row_at(&rows, query->place, entry));
		query->name->file = pdb_source_file(pdb, lines, at);
		query->name->line = at.line;
	}
}
