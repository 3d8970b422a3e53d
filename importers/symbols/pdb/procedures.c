// Finds the procedures of one unit that hold the addresses asked for.
#include "importers/symbols/pdb/reader.h"
#include "importers/symbols/pdb/symbols.h"

enum { FIRST_SYMBOL = 4 }; // after the stream's signature

struct unit_reader {
	struct pdb *pdb;
	const struct unit *unit;
	VEC(struct piece) pieces; // by procedure, and in each the main piece first
	struct unit_lines lines;
	struct arena scratch;
};

static uint32_t take_place(const struct pdb *pdb, struct cursor *body)
{
	uint32_t offset = cursor_u32(body);
	return pdb_place(pdb, cursor_u16(body), offset);
}

// The body is past the links to the parent and the end.
static struct piece take_piece(const struct pdb *pdb, uint16_t kind, struct cursor *body)
{
	struct piece piece = {0};
	if (is_procedure(kind)) {
		cursor_u32(body); // next
		piece.span.size = cursor_u32(body);
		cursor_take(body, 12); // prologue, epilogue and type
		piece.procedure = piece.span.start = take_place(pdb, body);
		cursor_u8(body); // flags
		piece.name = cursor_string(body);
	} else if (kind == S_THUNK32) {
		cursor_u32(body); // next
		piece.procedure = piece.span.start = take_place(pdb, body);
		piece.span.size = cursor_u16(body);
		cursor_u8(body); // its kind
		piece.name = cursor_string(body);
	} else {
		piece.span.size = cursor_u32(body);
		cursor_u32(body); // flags
		uint32_t offset = cursor_u32(body), parent_offset = cursor_u32(body);
		piece.span.start = pdb_place(pdb, cursor_u16(body), offset);
		piece.procedure = pdb_place(pdb, cursor_u16(body), parent_offset);
	}
	return piece;
}

static int by_procedure(const void *a, const void *b)
{
	const struct piece *x = a, *y = b;
	return COMPARE(x->procedure, y->procedure) ?: COMPARE(!x->name.len, !y->name.len) ?: COMPARE(x->record, y->record);
}

static void read_pieces(struct unit_reader *reader)
{
	struct pdb *pdb = reader->pdb;
	pdb_spend(pdb, reader->unit->symbols_end);
	for (uint32_t next = FIRST_SYMBOL; next < reader->unit->symbols_end && !pdb->damaged;) {
		uint32_t start = next;
		struct record record;
		pdb->damaged |= !msf_take_record(&reader->unit->stream, &next, &record, &reader->scratch);
		if (!opens_piece(record.kind))
			continue;
		cursor_take(&record.body, 8);
		struct piece piece = take_piece(pdb, record.kind, &record.body);
		piece.record = start;
		if (piece.span.size && piece.span.start != NO_PLACE && piece.procedure != NO_PLACE)
			vec_push(&reader->pieces, piece);
	}
	// Functions that the linker folded into one share a place. The first stands for all, as its lines do.
	vec_sort(&reader->pieces, by_procedure);
	size_t kept = 0;
	VEC_EACH(piece, &reader->pieces) {
		bool follows_main = kept && reader->pieces.at[kept - 1].procedure == piece->procedure;
		if (piece->name.len ? !follows_main : follows_main)
			reader->pieces.at[kept++] = *piece;
	}
	reader->pieces.len = kept;
}

static struct code_name describe(struct unit_reader *reader, const struct piece *main)
{
	struct pdb *pdb = reader->pdb;
	struct code_name name = {.entry = pdb_address_of_place(pdb, main->procedure)};
	pdb_name_procedure(pdb, main->procedure, main->name, &name);
	struct source_line first = pdb_first_line(pdb, &reader->lines, main->procedure);
	name.function_file = pdb_source_file(pdb, &reader->lines, first);
	name.function_line = first.line;
	return name;
}

static void name_in_procedure(struct unit_reader *reader, const struct piece *pieces, size_t count,
			      struct queries queries)
{
	struct pdb *pdb = reader->pdb;
	struct code_name name = {0};
	for (size_t i = 0; i < count; i++) {
		struct span span = pieces[i].span;
		struct queries inside = pdb_queries_within(queries, span.start, (uint64_t)span.start + span.size);
		if (!inside.len || !pdb_spend(pdb, inside.len))
			continue;
		if (!name.name)
			name = describe(reader, pieces);
		for (size_t k = 0; k < inside.len; k++)
			*inside.at[k].name = name;
		if (pdb->job->profile->needs & (WITH_LINES | WITH_INLINES)) {
			pdb_set_lines(pdb, &reader->lines, pieces->procedure, inside);
			pdb_find_inlines(pdb, reader->unit, &reader->lines, pieces, count, i, inside);
		}
	}
}

void pdb_name_in_unit(struct pdb *pdb, const struct unit *unit, struct queries queries)
{
	struct unit_reader reader = {pdb, unit};
	read_pieces(&reader);
	if (pdb->job->profile->needs & (WITH_FILES | WITH_LINES | WITH_INLINES))
		pdb_read_lines(pdb, unit, &reader.lines, &reader.scratch);
	for (size_t first = 0, end = 0; first < reader.pieces.len; first = end) {
		while (end < reader.pieces.len && reader.pieces.at[end].procedure == reader.pieces.at[first].procedure)
			end++;
		name_in_procedure(&reader, reader.pieces.at + first, end - first, queries);
	}
	vec_free(&reader.pieces);
	pdb_lines_deinit(&reader.lines);
	arena_deinit(&reader.scratch);
}
