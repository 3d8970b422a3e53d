// Inline sites. They nest within their procedure's symbols, and each has a small program, its annotations, that gives
// the ranges of its code and their lines.
#include "importers/symbols/pdb/reader.h"
#include "importers/symbols/pdb/symbols.h"

enum annotation {
	END_OF_ANNOTATIONS,
	SET_OFFSET,
	SELECT_PIECE,
	ADVANCE,
	SET_LENGTH,
	SET_FILE,
	ADVANCE_LINE,
	ADVANCE_WITH_LINE = 11,
	ADVANCE_WITH_LENGTH = 12,
};

// One site at one address.
struct frame {
	uint32_t outer; // plus one
	uint32_t depth; // 1 in the procedure itself
	uint32_t site; // where its record begins
	uint32_t inlinee;
	struct source_line at; // within the inlinee
};

struct walk {
	struct pdb *pdb;
	const struct unit_lines *lines;
	const struct piece *pieces;
	size_t piece_count;
	struct queries queries;
	vec_u32 open_sites; // outermost first
	VEC(struct frame) frames;
};

// The state of one site's annotations.
struct ranges {
	struct frame frame;
	uint32_t parent; // site; 0 for the procedure
	uint64_t base;
	uint32_t offset;
	struct source_line next; // of the next range
	bool open;
	uint32_t open_offset;
};

// High byte first, in one, two or four bytes.
static uint32_t take_compressed(struct cursor *c)
{
	uint32_t first = cursor_u8(c);
	if (first < 0x80)
		return first;
	uint32_t value = first & (first < 0xC0 ? 0x3F : 0x1F);
	for (int more = first < 0xC0 ? 1 : 3; more--;)
		value = value << 8 | cursor_u8(c);
	return value;
}

// The sign is the lowest bit. Gives the number in two's complement.
static uint32_t signed_operand(uint32_t operand)
{
	return operand & 1 ? -(operand >> 1) : operand >> 1;
}

static void close_range(struct walk *walk, struct ranges *ranges, uint64_t end)
{
	if (!ranges->open)
		return;
	ranges->open = false;
	struct queries covered =
		pdb_queries_within(walk->queries, ranges->base + ranges->open_offset, ranges->base + end);
	if (!pdb_spend(walk->pdb, covered.len))
		return;
	for (struct query *query = covered.at; query < covered.at + covered.len; query++) {
		if ((query->innermost ? walk->frames.at[query->innermost - 1].site : 0) != ranges->parent)
			continue;
		ranges->frame.outer = query->innermost;
		vec_push(&walk->frames, ranges->frame);
		query->innermost = (uint32_t)walk->frames.len;
	}
}

static void open_range(struct walk *walk, struct ranges *ranges, uint32_t advance)
{
	ranges->offset += advance;
	close_range(walk, ranges, ranges->offset);
	ranges->open = true;
	ranges->open_offset = ranges->offset;
	ranges->frame.at = ranges->next;
}

static void annotate(struct walk *walk, struct ranges *ranges, uint32_t annotation, struct cursor *operands)
{
	uint32_t operand = take_compressed(operands);
	switch (annotation) {
	case SET_OFFSET:
		ranges->offset = operand;
		break;
	case SELECT_PIECE:
		ranges->base = operand < walk->piece_count ? walk->pieces[operand].span.start : NO_PLACE;
		ranges->offset = 0;
		ranges->open = false;
		break;
	case ADVANCE:
		open_range(walk, ranges, operand);
		break;
	case SET_LENGTH:
		ranges->offset += operand;
		close_range(walk, ranges, ranges->offset);
		break;
	case SET_FILE:
		ranges->next.file = operand;
		break;
	case ADVANCE_LINE:
		ranges->next.line += signed_operand(operand);
		break;
	case ADVANCE_WITH_LINE:
		ranges->next.line += signed_operand(operand >> 4);
		open_range(walk, ranges, operand & 15);
		break;
	case ADVANCE_WITH_LENGTH: // unlike SET_LENGTH, this leaves the offset at the start of the range
		open_range(walk, ranges, take_compressed(operands));
		close_range(walk, ranges, (uint64_t)ranges->offset + operand);
		break;
	default: // columns, and where statements end
		break;
	}
}

// Where an inlinee begins. An unknown one gets a file id that no file has.
static struct source_line start_of(const struct walk *walk, uint32_t inlinee)
{
	uint64_t start = map_get(&walk->lines->inlinees, inlinee);
	return (struct source_line){(uint32_t)(start >> 32) - 1, (uint32_t)start};
}

static void enter_site(struct walk *walk, uint32_t site, struct record record, uint32_t base)
{
	cursor_take(&record.body, 8); // links to the parent and the end
	uint32_t inlinee = cursor_u32(&record.body);
	if (record.kind == S_INLINESITE2)
		cursor_u32(&record.body); // how often it was called in training
	struct ranges ranges = {
		.frame = {.depth = (uint32_t)walk->open_sites.len + 1, .site = site, .inlinee = inlinee},
		.parent = walk->open_sites.len ? vec_last(&walk->open_sites) : 0,
		.base = base,
		.next = start_of(walk, inlinee),
	};
	vec_push(&walk->open_sites, site);
	for (uint32_t annotation; (annotation = take_compressed(&record.body)) != END_OF_ANNOTATIONS;)
		annotate(walk, &ranges, annotation, &record.body);
}

// Visits the sites within a piece's symbol. Their offsets count from that piece unless they select another.
static void walk_sites(struct walk *walk, const struct unit *unit, const struct piece *piece)
{
	SCOPED(arena_deinit) struct arena scratch = {0};
	walk->open_sites.len = 0;
	size_t open_scopes = 0, scopes_of_other_pieces = 0;
	uint32_t next = piece->record;
	do {
		uint32_t start = next;
		struct record record;
		if (next >= unit->symbols_end || !msf_take_record(&unit->stream, &next, &record, &scratch))
			return;
		if (opens_piece(record.kind) || record.kind == S_BLOCK32) {
			scopes_of_other_pieces += scopes_of_other_pieces || (open_scopes && record.kind != S_BLOCK32);
			open_scopes++;
		} else if (record.kind == S_END || record.kind == S_PROC_ID_END) {
			scopes_of_other_pieces -= scopes_of_other_pieces > 0;
			open_scopes--;
		} else if ((record.kind == S_INLINESITE || record.kind == S_INLINESITE2) && !scopes_of_other_pieces) {
			enter_site(walk, start, record, piece->span.start);
		} else if (record.kind == S_INLINESITE_END && !scopes_of_other_pieces && walk->open_sites.len) {
			walk->open_sites.len--;
		}
		pdb_spend(walk->pdb, (next - start) / 4);
	} while (open_scopes && !walk->pdb->damaged);
}

// So far the name has the line within the procedure itself, which is where it calls the outermost inlinee.
static void list_calls(const struct walk *walk, const struct frame *frame, struct code_name *name)
{
	struct pdb *pdb = walk->pdb;
	struct inlined_name *calls = arena_array(&pdb->job->arena, frame->depth, sizeof *calls);
	name->inlined = calls;
	name->inlined_count = frame->depth;
	for (struct inlined_name *call = calls; frame; call++) {
		struct source_line start = start_of(walk, frame->inlinee);
		call->name = pdb_inlinee_name(pdb, walk->lines, frame->inlinee);
		call->function_file = pdb_source_file(pdb, walk->lines, start);
		call->function_line = start.line;
		frame = frame->outer ? &walk->frames.at[frame->outer - 1] : NULL;
		call->call_file = frame ? pdb_source_file(pdb, walk->lines, frame->at) : name->file;
		call->call_line = frame ? frame->at.line : name->line;
	}
}

void pdb_find_inlines(struct pdb *pdb, const struct unit *unit, const struct unit_lines *lines,
		      const struct piece *pieces, size_t piece_count, size_t current, struct queries queries)
{
	struct walk walk = {pdb, lines, pieces, piece_count, queries};
	walk_sites(&walk, unit, &pieces[0]);
	if (current)
		walk_sites(&walk, unit, &pieces[current]);
	for (struct query *query = queries.at; walk.frames.at && query < queries.at + queries.len; query++) {
		if (!query->innermost)
			continue;
		const struct frame *frame = &walk.frames.at[query->innermost - 1];
		if (pdb->job->profile->needs & WITH_INLINES)
			list_calls(&walk, frame, query->name);
		query->name->file = pdb_source_file(pdb, lines, frame->at);
		query->name->line = query->name->file ? frame->at.line : 0;
		query->innermost = 0;
	}
	vec_free(&walk.open_sites);
	vec_free(&walk.frames);
}
