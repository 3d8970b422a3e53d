#include "importers/symbols/dwarf_names.h"

#include <dwarf.h>

#include "importers/symbols/line_table.h"
#include "model/base/sort.h"

// An entry whose children are being visited.
struct scope {
	Dwarf_Die die;
	int tag;
	bool described;
	struct inlined_name call; // for a subprogram, only the function's part
};

struct reader {
	struct dwarf_file *debug;
	struct naming_job *job;
	VEC(struct line_table) tables;
	struct map table_of_unit; // from a Dwarf_CU to an index plus one
	struct map copies; // from a string of the file to its copy in the job's arena

	// The unit in hand, and the addresses in it.
	Dwarf_Die unit, root;
	vec_u64 addresses;
	VEC(struct code_name *) names;
	struct claims unplaced; // addresses not yet found in a function
	VEC(struct scope) scopes; // outermost first
};

// --- Files and names

// Valid until the next call.
static struct line_table *table_for(struct reader *reader, Dwarf_CU *unit)
{
	if (unit == reader->root.cu) // a split unit counts files as its skeleton does
		unit = reader->unit.cu;
	uint64_t *known = map_at(&reader->table_of_unit, (uintptr_t)unit);
	if (!*known) {
		Dwarf_Die die = {0};
		Dwarf_Attribute found;
		Dwarf_Word offset = UINT64_MAX;
		dwarf_cu_die(unit, &die, NULL, NULL, NULL, NULL, NULL, NULL);
		dwarf_formudata(dwarf_attr(&die, DW_AT_stmt_list, &found), &offset);
		const char *folder = dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &found));
		const struct dwarf_file *debug = reader->debug;
		bool moved_out = dwarf_cu_getdwarf(unit) == debug->supplement.dwarf;
		vec_push(&reader->tables,
			 line_table_at(moved_out ? debug->supplement.file : debug->main.file, offset, folder));
		*known = reader->tables.len;
	}
	return &reader->tables.at[*known - 1];
}

// The index counts in the unit that has the attribute, which after dwz or LTO need not be the one in hand.
static const char *die_file(struct reader *reader, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word index;
	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &index))
		return NULL;
	return line_table_path(table_for(reader, found.cu), index, &reader->job->arena);
}

static uint32_t die_line(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word line;
	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &line) ? 0 : (uint32_t)line;
}

static const char *die_symbol(struct reader *reader, Dwarf_Die *die)
{
	const char *symbol = die_string(die, DW_AT_linkage_name);
	symbol = symbol ? symbol : die_string(die, DW_AT_MIPS_linkage_name);
	symbol = symbol ? symbol : die_string(die, DW_AT_name);
	if (!symbol)
		return NULL;
	uint64_t *copy = map_at(&reader->copies, (uintptr_t)symbol);
	if (!*copy)
		*copy = (uintptr_t)arena_text(&reader->job->arena,
					      (struct text){symbol, strnlen(symbol, LIMIT_NAME_BYTES)});
	return (const char *)*copy;
}

static const struct inlined_name *describe_scope(struct reader *reader, struct scope *scope)
{
	if (scope->described)
		return &scope->call;
	scope->described = true;
	scope->call.function_file = die_file(reader, &scope->die, DW_AT_decl_file);
	scope->call.function_line = die_line(&scope->die, DW_AT_decl_line);
	if (scope->tag == DW_TAG_inlined_subroutine) {
		scope->call.symbol = die_symbol(reader, &scope->die);
		scope->call.call_file = die_file(reader, &scope->die, DW_AT_call_file);
		scope->call.call_line = die_line(&scope->die, DW_AT_call_line);
	}
	return &scope->call;
}

// --- Functions and inlined calls

// What the open scopes say about code in the innermost.
static struct code_name describe_open_scopes(struct reader *reader)
{
	struct scope *innermost = &vec_last(&reader->scopes), *function = innermost;
	struct code_name place = {0};
	for (; function > reader->scopes.at && function->tag != DW_TAG_subprogram; function--)
		place.inlined_count += function->tag == DW_TAG_inlined_subroutine;
	struct inlined_name *calls = arena_array(&reader->job->arena, place.inlined_count, sizeof *calls);
	place.inlined = calls;
	for (struct scope *scope = innermost; scope > function; scope--)
		if (scope->tag == DW_TAG_inlined_subroutine)
			*calls++ = *describe_scope(reader, scope);
	place.function_line = describe_scope(reader, function)->function_line;
	// gcc gives a lambda no file; it is in that of the function around it.
	for (struct scope *scope = function; scope > reader->scopes.at && !place.function_file; scope--)
		place.function_file = describe_scope(reader, scope)->function_file;
	return place;
}

static bool is_code(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

// Its children have had their turn, so the addresses that are left in a scope are its own.
static void close_scope(struct reader *reader)
{
	struct scope *scope = &vec_last(&reader->scopes);
	struct code_name place = {0};
	Dwarf_Addr base, low, high;
	for (ptrdiff_t at = 0; is_code(scope->tag) && (at = dwarf_ranges(&scope->die, at, &base, &low, &high)) > 0;)
		for (size_t i; low >= reader->debug->code_start && claims_take(&reader->unplaced, low, high, &i);) {
			if (!place.inlined)
				place = describe_open_scopes(reader);
			struct code_name *name = reader->names.at[i];
			name->function_file = place.function_file;
			name->function_line = place.function_line;
			name->inlined = place.inlined;
			name->inlined_count = place.inlined_count;
		}
	reader->scopes.len--;
}

static bool holds_an_address(struct reader *reader, Dwarf_Die *die)
{
	Dwarf_Addr base, low, high;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;)
		if (low >= reader->debug->code_start && claims_any(&reader->unplaced, low, high))
			return true;
	return false;
}

static bool wants_inlines(const struct reader *reader)
{
	return reader->job->profile->needs & WITH_INLINES;
}

static bool is_worth_opening(struct reader *reader, Dwarf_Die *die, int tag, bool thorough)
{
	switch (tag) {
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return true;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return thorough;
	case DW_TAG_subprogram:
		return thorough || holds_an_address(reader, die);
	case DW_TAG_inlined_subroutine:
		return wants_inlines(reader) && (thorough || holds_an_address(reader, die));
	default:
		return false;
	}
}

// Moves on to the entry after `die` and its children, and closes the scopes that end on the way.
static bool skip_entry(struct reader *reader, Dwarf_Die *die)
{
	Dwarf_Die next = {0};
	int status = dwarf_siblingof(die, &next);
	// At the end of a list libdw gives the address of its terminator. Going on from there spares it a second walk
	// over the children of the parent.
	Dwarf *dwarf = dwarf_cu_getdwarf(die->cu);
	while (status == 1 && next.addr && reader->scopes.len > 1) {
		close_scope(reader);
		if (!dwarf_die_addr_die(dwarf, (uint8_t *)next.addr + 1, &next) || next.cu != die->cu)
			return false;
		status = !*(const uint8_t *)next.addr;
	}
	*die = next;
	return status == 0;
}

// Only a thorough walk finds functions inside types and other functions, where gcc puts lambdas.
static void walk_unit(struct reader *reader, bool thorough)
{
	vec_push(&reader->scopes, (struct scope){reader->root, DW_TAG_compile_unit});
	Dwarf_Die die;
	for (bool more = !dwarf_child(&reader->root, &die); more && reader->unplaced.left;) {
		int tag = dwarf_tag(&die);
		if (reader->scopes.len < LIMIT_DWARF_DEPTH && is_worth_opening(reader, &die, tag, thorough)) {
			vec_push(&reader->scopes, (struct scope){die, tag});
			bool is_leaf = tag == DW_TAG_subprogram && !thorough && !wants_inlines(reader);
			if (!is_leaf && !dwarf_child(&vec_last(&reader->scopes).die, &die))
				continue;
			die = vec_last(&reader->scopes).die;
			close_scope(reader);
		}
		more = skip_entry(reader, &die);
	}
	while (reader->scopes.len)
		close_scope(reader);
}

// Gives whether every address lies in a function that DWARF describes.
static bool find_functions(struct reader *reader)
{
	reader->root = dwarf_file_unit_root(reader->debug, &reader->unit);
	reader->unplaced = claims_over(reader->addresses.at, reader->addresses.len);
	walk_unit(reader, false);
	if (reader->unplaced.left)
		walk_unit(reader, true);
	claims_deinit(&reader->unplaced);
	return !reader->unplaced.left;
}

// --- Lines

static void find_lines(struct reader *reader, bool for_function_files)
{
	SCOPED(claims_deinit) struct claims claims = claims_over(reader->addresses.at, reader->addresses.len);
	SCOPED_FREE struct source_line *lines = mem_zeroed(claims.count, sizeof *lines);
	struct line_table *table = table_for(reader, reader->unit.cu);
	line_table_find(table, reader->debug->code_start, &claims, lines);
	for (size_t i = 0; i < claims.count; i++) {
		struct code_name *name = reader->names.at[i];
		const char *path = lines[i].known ? line_table_path(table, lines[i].file, &reader->job->arena) : NULL;
		if (for_function_files && !name->function_file)
			name->function_file = path;
		if (reader->job->profile->needs & WITH_LINES) {
			name->file = path;
			name->line = lines[i].line;
		}
	}
}

// --- Units

static void describe_unit(struct reader *reader)
{
	unsigned needs = reader->job->profile->needs;
	// Assembly code, and a unit whose .dwo file is missing, have lines but no entries for functions.
	bool lacks_functions = needs & (WITH_FILES | WITH_INLINES) && !find_functions(reader);
	if (needs & WITH_LINES || lacks_functions)
		find_lines(reader, lacks_functions);
}

// The indexes of the addresses, keyed by unit and ascending in each.
static vec_keyed group_by_unit(const struct dwarf_file *debug, const uint64_t *addresses, size_t count)
{
	SCOPED_FREE struct keyed *order = mem_alloc(count, sizeof *order);
	for (size_t i = 0; i < count; i++)
		order[i] = (struct keyed){addresses[i], i};
	sort_keyed(order, count);
	SCOPED_FREE uint64_t *ascending = mem_alloc(count, sizeof *ascending);
	for (size_t i = 0; i < count; i++) {
		ascending[i] = order[i].key;
		order[i].key = debug->units.len;
	}
	SCOPED(claims_deinit) struct claims claims = claims_over(ascending, count);
	VEC_EACH(range, &debug->ranges)
		for (size_t i; claims_take(&claims, range->low, range->high, &i);)
			order[i].key = range->unit;

	vec_keyed grouped = {0};
	for (size_t i = 0; i < count; i++)
		if (order[i].key < debug->units.len)
			vec_push(&grouped, order[i]);
	sort_keyed(grouped.at, grouped.len);
	return grouped;
}

void dwarf_describe(struct dwarf_file *debug, struct naming_job *job, const uint64_t *addresses)
{
	if (!debug->units.len)
		return;
	struct reader reader = {debug, job};
	SCOPED_VEC vec_keyed grouped = group_by_unit(debug, addresses, job->count);
	for (size_t i = 0; i < grouped.len; i++) {
		vec_push(&reader.addresses, addresses[grouped.at[i].value]);
		vec_push(&reader.names, &job->names[grouped.at[i].value]);
		if (i + 1 < grouped.len && grouped.at[i + 1].key == grouped.at[i].key)
			continue;
		reader.root = reader.unit = debug->units.at[grouped.at[i].key];
		describe_unit(&reader);
		reader.addresses.len = reader.names.len = 0;
	}
	VEC_EACH(table, &reader.tables)
		line_table_deinit(table);
	vec_free(&reader.tables);
	map_deinit(&reader.table_of_unit);
	map_deinit(&reader.copies);
	vec_free(&reader.addresses);
	vec_free(&reader.names);
	vec_free(&reader.scopes);
}
