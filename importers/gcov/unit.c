#include "importers/gcov/unit.h"

#include "importers/gcov/counters.h"
#include "importers/gcov/coverage.h"
#include "model/base/file.h"

struct function_records {
	struct gcov_record head;
	struct cursor graph; // the records up to the next function
};

struct reader {
	struct gcov_file notes;
	struct counters counters;
	struct flow flow;
	bool has_data, with_branches;
	bool has_end_mark; // in the notes
	VEC(struct function_records) functions;
	vec_u32 counted_arcs;
	struct names spellings; // of file names
	vec_u32 file_of_spelling;
	struct text last_spelling;
	uint32_t last_file;
	struct unit_counts *out;
	struct error *err;
};

static void names_deinit(struct names *names)
{
	vec_free(&names->all);
	index_deinit(&names->index);
}

static void reader_deinit(struct reader *r)
{
	counters_deinit(&r->counters);
	flow_deinit(&r->flow);
	names_deinit(&r->spellings);
	vec_free(&r->file_of_spelling);
	vec_free(&r->functions);
	vec_free(&r->counted_arcs);
}

void unit_counts_deinit(struct unit_counts *counts)
{
	names_deinit(&counts->files);
	vec_free(&counts->functions);
	vec_free(&counts->lines);
	vec_free(&counts->branches);
	arena_deinit(&counts->arena);
}

// --- Source files

static uint32_t number_name(struct names *names, struct arena *arena, struct text name)
{
	struct index_search search = index_search(&names->index, hash_bytes(name.ptr, name.len));
	for (uint32_t id; index_next(&search, &id);)
		if (text_is(name, names->all.at[id]))
			return id;
	index_insert(&search, names->all.len);
	vec_push(&names->all, arena_text(arena, name));
	return (uint32_t)names->all.len - 1;
}

// clang and GCC before 9 do not say where they ran. A source that lies beside the notes is taken to be the one meant,
// which keeps the util.c of one folder apart from that of another.
static char *locate_source(const struct gcov_file *notes, struct text name)
{
	if (coverage_is_absolute(notes->folder) || coverage_is_absolute(name))
		return coverage_path(notes->folder, name);
	const char *path = notes->in->path, *slash = strrchr(path, '/');
	char *beside = coverage_path(text_between(path, slash ? slash + 1 : path), name);
	SCOPED(file_close) int fd = file_open_regular(beside);
	if (fd >= 0)
		return beside;
	free(beside);
	return coverage_path(text_of(""), name);
}

static uint32_t file_named(struct reader *r, struct text name)
{
	if (r->last_spelling.ptr && text_equal(name, r->last_spelling))
		return r->last_file;
	uint32_t spelling = number_name(&r->spellings, &r->out->arena, name);
	if (spelling == r->file_of_spelling.len) {
		SCOPED_FREE char *path = locate_source(&r->notes, name);
		vec_push(&r->file_of_spelling, number_name(&r->out->files, &r->out->arena, text_of(path)));
	}
	r->last_spelling = name;
	return r->last_file = r->file_of_spelling.at[spelling];
}

// --- A function's flow graph. Each reader is false if its record makes no sense.

static size_t take_block_count(const struct gcov_file *notes, struct cursor *c)
{
	return notes->version >= GCC_VERSION(8, 0) ? cursor_u32(c) : cursor_left(c) / 4;
}

static bool read_blocks(struct reader *r, struct cursor *c, size_t function_size)
{
	size_t count = take_block_count(&r->notes, c);
	if (r->flow.blocks.len || count > function_size)
		return false;
	vec_extend(&r->flow.blocks, count);
	return true;
}

static bool read_arcs(struct reader *r, struct cursor *c)
{
	struct flow *flow = &r->flow;
	uint32_t from = cursor_u32(c);
	if (from >= flow->blocks.len || flow->blocks.at[from].arc_count)
		return false;
	flow->blocks.at[from].first_arc = (uint32_t)flow->arcs.len;
	for (; cursor_left(c); flow->blocks.at[from].arc_count++) {
		struct flow_arc arc = {.from = from, .to = cursor_u32(c)};
		arc.flags = cursor_u32(c);
		if (arc.to >= flow->blocks.len)
			return false;
		// The version cannot tell the compilers apart, but only GCC sets these, and does in every function.
		r->out->from_gcc |= (arc.flags & (ARC_FAKE | ARC_FALLS_THROUGH)) != 0;
		vec_push(&flow->arcs, arc);
	}
	return true;
}

static bool read_lines(struct reader *r, struct cursor *c, uint32_t file)
{
	uint32_t block = cursor_u32(c);
	if (block >= r->flow.blocks.len)
		return false;
	while (cursor_left(c)) {
		uint32_t line = cursor_u32(c);
		if (!line) {
			struct text name = gcov_string(&r->notes, c);
			if (!name.len)
				break;
			file = file_named(r, name);
		}
		vec_push(&r->flow.mentions, (struct mention){block, !line, pair_key(file, line)});
	}
	return true;
}

static bool read_graph(struct reader *r, struct cursor graph, const struct unit_function *function)
{
	struct gcov_file records = r->notes;
	records.rest = graph;
	struct flow *flow = &r->flow;
	flow->blocks.len = flow->arcs.len = flow->mentions.len = 0;
	for (struct gcov_record record; gcov_next_record(&records, &record);) {
		bool sound = record.tag == TAG_BLOCKS  ? read_blocks(r, &record.body, cursor_left(&graph))
			     : record.tag == TAG_ARCS  ? read_arcs(r, &record.body)
			     : record.tag == TAG_LINES ? read_lines(r, &record.body, function->file)
						       : true;
		if (!sound || record.body.failed)
			return fail_at(r->err, records.in, record.offset,
				       "a record does not fit the flow graph of %.200s; " CURE_DAMAGED,
				       function->symbol);
	}
	flow->dialect = !r->out->from_gcc                       ? DIALECT_LLVM
			: r->notes.version >= GCC_VERSION(8, 0) ? DIALECT_GCC
								: DIALECT_OLD_GCC;
	return (flow->blocks.len >= 2 && flow->arcs.len) ||
	       fail_at(r->err, records.in, graph.pos, "%.200s has no flow graph; " CURE_DAMAGED, function->symbol);
}

// --- Functions

static bool add_counters(struct reader *r, struct counter_set *set, struct function_key key, const char *symbol)
{
	r->counted_arcs.len = 0;
	for (uint32_t arc = 0; arc < r->flow.arcs.len; arc++)
		if (!(r->flow.arcs.at[arc].flags & ARC_ON_TREE))
			vec_push(&r->counted_arcs, arc);
	for (; set; set = counters_next(&r->counters, set)) {
		if (memcmp(&set->key, &key, sizeof key) || set->count != r->counted_arcs.len)
			return fail_at(r->err, set->in, set->offset,
				       "the counters of %.200s come from another build than %s; " CURE_OTHER_BUILD,
				       symbol, r->notes.in->path);
		for (size_t i = 0; i < set->count && cursor_left(&set->values); i++)
			r->flow.arcs.at[r->counted_arcs.at[i]].count += counter_take(set);
	}
	return true;
}

static bool count_function(struct reader *r, struct unit_function function, size_t offset)
{
	struct unit_counts *out = r->out;
	uint32_t exit_block = r->notes.version >= GCC_VERSION(4, 8) ? 1 : (uint32_t)r->flow.blocks.len - 1;
	if (!flow_solve(&r->flow, exit_block))
		return fail_at(r->err, r->notes.in, offset, "the flow graph of %.200s has no solution; " CURE_DAMAGED,
			       function.symbol);
	if (!flow_count_lines(&r->flow, (uint32_t)out->functions.len, &out->lines,
			      r->with_branches ? &out->branches : NULL))
		return fail_at(
			r->err, r->notes.in, offset,
			"the lines of %.200s pass the limit on loops and branches; run `gcov -i -b` and give its "
			"output instead",
			function.symbol);
	function.calls = r->flow.blocks.at[0].outflow;
	vec_push(&out->functions, function);
	return true;
}

static bool read_function(struct reader *r, struct gcov_record head, struct cursor graph)
{
	struct cursor *c = &head.body;
	bool has_extent = r->notes.version >= GCC_VERSION(8, 0);
	struct function_key key = gcov_function_key(&r->notes, c);
	struct unit_function function = {.symbol = arena_text(&r->out->arena, gcov_string(&r->notes, c))};
	bool artificial = has_extent && cursor_u32(c);
	function.file = file_named(r, gcov_string(&r->notes, c));
	function.first_line = cursor_u32(c);
	if (has_extent) {
		cursor_u32(c); // the column
		function.last_line = cursor_u32(c);
	}
	if (c->failed)
		return fail_at(r->err, r->notes.in, head.offset, "a function record is too short; " CURE_DAMAGED);

	struct counter_set *set = counters_claim(&r->counters, key.ident);
	if (!read_graph(r, graph, &function) || !add_counters(r, set, key, function.symbol))
		return false;
	if (artificial && r->out->from_gcc) {
		r->out->artificial++;
		return true;
	}
	// Counters that were cut off are unknown, not zero. Old gcov also leaves out code that was not linked in.
	if (!set && (r->counters.cut || (r->has_data && r->flow.dialect == DIALECT_OLD_GCC)))
		return true;
	return count_function(r, function, head.offset);
}

// GCC lists the arcs of every block but the exit, and then the lines.
static bool stops_before_its_lines(struct gcov_file records, struct cursor graph)
{
	size_t blocks = SIZE_MAX, listed = 1;
	records.rest = graph;
	for (struct gcov_record record; gcov_next_record(&records, &record); listed += record.tag == TAG_ARCS) {
		if (record.tag == TAG_LINES)
			return false;
		if (record.tag == TAG_BLOCKS)
			blocks = take_block_count(&records, &record.body);
	}
	return listed < blocks;
}

// Leaves out a function that is cut. Gives the offset of the cut, or 0.
static size_t list_functions(struct reader *r)
{
	struct gcov_file file = r->notes;
	struct gcov_record record;
	while (gcov_next_record(&file, &record)) {
		if (record.tag == TAG_FUNCTION)
			vec_push(&r->functions, (struct function_records){record, file.rest});
		if (r->functions.len)
			vec_last(&r->functions).graph.end = file.rest.pos;
	}
	r->has_end_mark = file.terminated;
	bool unfinished =
		!file.terminated && r->functions.len && stops_before_its_lines(r->notes, vec_last(&r->functions).graph);
	if (!file.rest.failed && !file.in->cut && !unfinished)
		return 0;
	r->functions.len -= r->functions.len && record.tag != TAG_FUNCTION;
	return record.offset;
}

// --- The unit

// Functions that begin on one line, as the instances of a template do, keep their own lines to themselves.
static bool is_shared(const struct unit_counts *counts, const struct map *starts, const struct line_count *line)
{
	const struct unit_function *function = &counts->functions.at[line->function];
	return line->file != function->file || line->line < function->first_line || line->line > function->last_line ||
	       map_get(starts, pair_key(function->file, function->first_line)) < 2;
}

// Once any function has blocks that belong to a shared line, gcov ignores the functions that only list it.
static void settle_shared_lines(struct unit_counts *counts)
{
	SCOPED(map_deinit) struct map starts = {0};
	SCOPED(map_deinit) struct map has_blocks = {0};
	VEC_EACH(function, &counts->functions)
		++*map_at(&starts, pair_key(function->file, function->first_line));
	VEC_EACH(line, &counts->lines)
		if (line->has_blocks && is_shared(counts, &starts, line))
			*map_at(&has_blocks, pair_key(line->file, line->line)) = true;
	VEC_EACH(line, &counts->lines)
		if (!line->has_blocks && map_get(&has_blocks, pair_key(line->file, line->line)) &&
		    is_shared(counts, &starts, line))
			line->count = 0;
}

static bool accept_cut(struct reader *r, const struct input *in, size_t offset, const struct request *want)
{
	r->out->cut = true;
	return want->partial || fail_at(r->err, in, offset, "the file is cut short; " CURE_PARTIAL);
}

static bool read_files(struct reader *r, const struct unit *unit, const struct request *want)
{
	if (!input_load(unit->notes, want, r->err) || !gcov_open(&r->notes, unit->notes, GCOV_NOTES, r->err))
		return false;
	VEC_EACH(data, &unit->data)
		if (!input_load(*data, want, r->err) ||
		    !counters_read(&r->counters, *data, &r->notes, want->partial, r->err))
			return false;
	size_t cut_at = list_functions(r);
	if (cut_at && !accept_cut(r, unit->notes, cut_at, want))
		return false;
	const struct input *doubtful = r->counters.unterminated;
	r->counters.cut |= doubtful && r->counters.unterminated_functions < r->functions.len;
	if (doubtful && r->counters.cut && !accept_cut(r, doubtful, doubtful->data.len, want))
		return false;
	r->out->cut |= r->counters.cut;

	r->flow.steps_left = LIMIT_GCOV_STEPS_ALLOWANCE + (int64_t)unit->notes->data.len * LIMIT_GCOV_STEPS_PER_BYTE;
	VEC_EACH(function, &r->functions)
		if (!read_function(r, function->head, function->graph))
			return false;
	if (r->functions.len && !r->out->from_gcc && !r->has_end_mark && !cut_at)
		return accept_cut(r, unit->notes, unit->notes->data.len, want);
	// GCC's notes have no end mark, so a cut between two functions shows only in counters that are left over.
	VEC_EACH(set, &r->counters.sets)
		if (!set->claimed)
			return accept_cut(r, unit->notes, unit->notes->data.len, want);
	return true;
}

bool unit_read(const struct unit *unit, const struct request *want, bool with_branches, struct unit_counts *out,
	       struct error *err)
{
	SCOPED(reader_deinit)
	struct reader r = {.has_data = unit->data.len, .with_branches = with_branches, .out = out, .err = err};
	bool ok = read_files(&r, unit, want);
	if (ok && r.flow.dialect == DIALECT_GCC)
		settle_shared_lines(out);
	out->version = r.notes.version;
	input_unload(unit->notes);
	VEC_EACH(data, &unit->data)
		input_unload(*data);
	return ok;
}
