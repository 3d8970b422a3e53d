// The callgrind format, for KCachegrind and callgrind_annotate, and as a baseline that reads back unchanged.
#include "exporters/callgrind/writer.h"
#include "model/base/sort.h"
#include "model/graph.h"

// A record is a sample or an arc. Its key is the rank of its place, then one of these; records with equal keys are
// added up into one line. Its value is its part, then its index.
enum { LINE_INCLUSIVE, LINE_SELF, LINE_IDLE, LINE_FIRST_CALLEE };

// Where a cost is written: a location, less what the file does not show.
struct place {
	uint64_t address;
	function_id function;
	string_id file;
	uint32_t line;
};

struct call {
	struct place site;
	function_id callee;
	uint64_t count;
};

// What the root has to know of a function, in the part in hand.
struct balance {
	uint32_t part;
	uint64_t entries; // calls from no known caller
};

struct body {
	struct writer *w;
	size_t width; // columns
	VEC(struct place) places; // by rank
	vec_keyed records;
	uint64_t *row, *totals;

	struct balance *balances;
	__int128 *unexplained; // by function and column: inclusive cost less the calls into it
	vec_u32 functions; // that the part has
	VEC(struct call) stubbed; // for repeaters to make again
	vec_u64 stubbed_rows;
	VEC(struct place) inlined; // the first line of each function in each file but its own

	// The block in hand:
	bool in_block;
	function_id function;
	string_id file;
};

static struct place place_of(const struct writer *w, const struct location *location)
{
	return (struct place){
		.address = w->options->instructions && location->address != NO_ADDRESS ? location->address : 0,
		.function = location->function,
		.file = location->file ? location->file : w->profile->functions.at[location->function].file,
		.line = location->line,
	};
}

static bool same_place(struct place a, struct place b)
{
	return a.address == b.address && a.function == b.function && a.file == b.file && a.line == b.line;
}

// Orders places by function, by file with the function's own first, by line and by address. The caller frees the
// rank of each location.
static uint32_t *rank_places(struct body *b)
{
	const struct profile *profile = b->w->profile;
	size_t count = profile->locations.len;
	SCOPED_FREE struct keyed *order = mem_alloc(count, sizeof *order);
	for (size_t i = 0; i < count; i++)
		order[i] = (struct keyed){place_of(b->w, &profile->locations.at[i]).address, i};
	sort_keyed(order, count);
	for (size_t i = 0; i < count; i++)
		order[i].key = profile->locations.at[order[i].value].line;
	sort_keyed(order, count);
	for (size_t i = 0; i < count; i++) {
		struct place place = place_of(b->w, &profile->locations.at[order[i].value]);
		bool is_own = place.file == profile->functions.at[place.function].file;
		order[i].key = pair_key(place.function, is_own ? 0 : place.file);
	}
	sort_keyed(order, count);

	uint32_t *ranks = mem_alloc(count, sizeof *ranks);
	for (size_t i = 0; i < count; i++) {
		struct place place = place_of(b->w, &profile->locations.at[order[i].value]);
		if (!i || !same_place(place, vec_last(&b->places)))
			vec_push(&b->places, place);
		ranks[order[i].value] = (uint32_t)b->places.len - 1;
	}
	return ranks;
}

static uint32_t part_of(const struct writer *w, thread_id thread, uint16_t cpu)
{
	return w->options->split == SPLIT_THREAD ? thread : w->options->split == SPLIT_CPU ? cpu : 0;
}

static bool is_sample(const struct keyed *record)
{
	return (uint32_t)record->key == LINE_SELF || (uint32_t)record->key == LINE_IDLE;
}

static uint32_t record_part(const struct keyed *record)
{
	return (uint32_t)(record->value >> 32);
}

static void order_by_part(vec_keyed *records)
{
	SCOPED_FREE struct keyed *order = mem_alloc(records->len, sizeof *order);
	for (size_t i = 0; i < records->len; i++)
		order[i] = (struct keyed){record_part(&records->at[i]), i};
	sort_keyed(order, records->len);
	for (size_t i = 0; i < records->len; i++)
		order[i] = records->at[order[i].value];
	size_t count = records->len;
	records->len = 0;
	vec_append(records, order, count);
}

static void list_records(struct body *b)
{
	struct writer *w = b->w;
	const struct profile *profile = w->profile;
	SCOPED_FREE uint32_t *ranks = rank_places(b);
	vec_reserve(&b->records, profile->samples.rows.len + profile->arcs.len);
	for (uint32_t i = 0; i < profile->samples.rows.len; i++) {
		const struct sample *sample = &profile->samples.rows.at[i];
		vec_push(&b->records, (struct keyed){pair_key(ranks[profile_leaf(profile, sample)],
							      sample->flags & SAMPLE_IDLE ? LINE_IDLE : LINE_SELF),
						     pair_key(part_of(w, sample->thread, sample->cpu), i)});
	}
	for (uint32_t i = 0; i < profile->arcs.len; i++) {
		const struct arc *arc = &profile->arcs.at[i];
		uint64_t key = arc->site ? pair_key(ranks[arc->site], LINE_FIRST_CALLEE + graph_callee(profile, arc))
					 : pair_key(ranks[arc->callee], LINE_INCLUSIVE);
		vec_push(&b->records, (struct keyed){key, pair_key(part_of(w, arc->thread, arc->cpu), i)});
	}
	sort_keyed(b->records.at, b->records.len);
	if (w->options->split != SPLIT_NONE)
		order_by_part(&b->records);
	w->part_count = 1;
	for (size_t i = 1; i < b->records.len; i++)
		w->part_count += record_part(&b->records.at[i]) != record_part(&b->records.at[i - 1]);
}

// Adds the record's costs to the row, and gives its calls.
static uint64_t add_record(const struct body *b, const struct keyed *record, uint64_t *row)
{
	struct profile *profile = b->w->profile;
	uint32_t index = (uint32_t)record->value;
	const struct sample *sample = is_sample(record) ? &profile->samples.rows.at[index] : NULL;
	VEC_EACH(column, &b->w->columns) {
		struct tally tally = !sample                          ? profile_arc_cost(profile, index, column->event)
				     : sample->event == column->event ? (struct tally){sample->weight, sample->count}
								      : (struct tally){0};
		profile_sum(profile, row++, column->is_samples ? tally.samples : tally.cost);
	}
	return sample ? 0 : profile->arcs.at[index].calls;
}

static void clear_row(struct body *b)
{
	memset(b->row, 0, b->width * sizeof *b->row);
}

static void put_costs(const struct body *b, const uint64_t *row)
{
	for (size_t i = 0; i < b->width; i++) {
		put_char(b->w->out, ' ');
		put_u64(b->w->out, row[i]);
	}
	put_char(b->w->out, '\n');
}

// Positions are absolute: callgrind_annotate misreads relative ones that follow an address.
static void put_position(struct writer *w, uint64_t address, uint32_t line)
{
	if (w->options->instructions) {
		put_hex(w->out, address);
		put_char(w->out, ' ');
	}
	put_u64(w->out, line);
}

// Begins a block, or an inlined file within it, unless the place is in the one in hand. True for a new file.
static bool move_to(struct body *b, struct place place, enum guise guise)
{
	if (!b->in_block || b->function != place.function) {
		callgrind_put_function(b->w, place.function, guise);
		b->in_block = true;
		b->function = place.function;
		b->file = b->w->profile->functions.at[place.function].file;
	}
	if (b->file == place.file)
		return false;
	callgrind_put_file(b->w, "fi", place.file);
	b->file = place.file;
	return true;
}

// A count of 0 would make callgrind_annotate take the cost for the caller's own.
static void put_call_in(struct body *b, struct call call, enum guise guise, string_id file, const uint64_t *row)
{
	struct writer *w = b->w;
	const struct function *callee = &w->profile->functions.at[call.callee];
	callgrind_put_callee(w, call.callee, guise, file);
	callgrind_put_flag(w, "uncounted", !call.count);
	put_string(w->out, "calls=");
	put_u64(w->out, MAX(call.count, 1));
	put_char(w->out, ' ');
	put_position(w, callee->entry, callee->line);
	put_char(w->out, '\n');
	put_position(w, call.site.address, call.site.line);
	put_costs(b, row);
}

static void put_call(struct body *b, struct call call, enum guise guise, const uint64_t *row)
{
	put_call_in(b, call, guise, b->w->profile->functions.at[call.callee].file, row);
}

// Adds the row to the function's inclusive cost, or with a sign of -1 to the calls into it.
static struct balance *book(struct body *b, function_id function, int sign)
{
	struct balance *balance = &b->balances[function];
	__int128 *unexplained = b->unexplained + function * b->width;
	if (balance->part != b->w->part) {
		*balance = (struct balance){.part = b->w->part};
		memset(unexplained, 0, b->width * sizeof *unexplained);
		vec_push(&b->functions, function);
	}
	for (size_t i = 0; i < b->width; i++)
		unexplained[i] += sign * (__int128)b->row[i];
	return balance;
}

static void put_real_call(struct body *b, struct call call)
{
	// What a function spends in calls to itself is inside the call that entered it, and would be counted again.
	if (call.callee == call.site.function)
		clear_row(b);
	book(b, call.callee, -1);
	bool stubbed = goes_through_stubs(&b->w->cycles, call.site.function, call.callee);
	put_call(b, call, stubbed ? GUISE_STUB : GUISE_REAL, b->row);
	if (stubbed) {
		vec_push(&b->stubbed, call);
		vec_append(&b->stubbed_rows, b->row, b->width);
	}
}

static void put_line(struct body *b, uint64_t key, uint64_t calls)
{
	struct place place = b->places.at[key >> 32];
	uint32_t kind = (uint32_t)key;
	if (kind == LINE_INCLUSIVE)
		book(b, place.function, 1)->entries += calls;
	if (kind == LINE_INCLUSIVE && !b->w->knows_inclusive)
		return;
	if (move_to(b, place, GUISE_REAL))
		vec_push(&b->inlined, place);
	if (kind == LINE_INCLUSIVE) {
		put_string(b->w->out, "#: inclusive");
		put_costs(b, b->row);
	} else if (kind < LINE_FIRST_CALLEE) {
		callgrind_put_flag(b->w, "idle", kind == LINE_IDLE);
		put_position(b->w, place.address, place.line);
		put_costs(b, b->row);
	} else {
		put_real_call(b, (struct call){place, kind - LINE_FIRST_CALLEE, calls});
	}
}

static void put_repeaters(struct body *b)
{
	b->in_block = false;
	for (size_t i = 0; i < b->stubbed.len; i++) {
		struct call call = b->stubbed.at[i];
		call.site.file = b->w->profile->functions.at[call.site.function].file;
		call.site.line = call.site.file == b->stubbed.at[i].site.file ? call.site.line : 0;
		move_to(b, call.site, GUISE_REPEATER);
		put_call(b, call, GUISE_REAL, b->stubbed_rows.at + i * b->width);
	}
}

static void put_root_call(struct body *b, function_id function)
{
	const struct writer *w = b->w;
	uint64_t samples = 0;
	bool has_cost = false;
	for (size_t i = 0; i < b->width; i++) {
		__int128 unexplained = b->unexplained[function * b->width + i];
		b->row[i] = unexplained > 0 && !in_kept_cycle(&w->cycles, function) ? (uint64_t)unexplained : 0;
		has_cost |= b->row[i] != 0;
		samples += w->columns.at[i].is_samples || w->columns.at[i].is_both ? b->row[i] : 0;
	}
	uint64_t entries = b->balances[function].entries;
	if (has_cost || entries)
		put_call(b,
			 (struct call){.callee = function, .count = w->profile->has & WITH_CALLS ? entries : samples},
			 GUISE_REAL, b->row);
}

// A call without cost makes viewers show an inclusive cost of 0 for what would else repeat the cost of others: each
// repeater, and in callgrind_annotate the row that a function gets for each inlined file. KCachegrind goes by the id
// and counts that call for the function itself, so it is left out where counts are real.
static void put_root(struct body *b)
{
	callgrind_put_function(b->w, 0, GUISE_ROOT);
	VEC_EACH(function, &b->functions)
		put_root_call(b, *function);
	clear_row(b);
	VEC_EACH(call, &b->stubbed)
		if (call == b->stubbed.at || call->site.function != call[-1].site.function)
			put_call(b, (struct call){.callee = call->site.function, .count = 1}, GUISE_REPEATER, b->row);
	VEC_EACH(place, &b->inlined)
		if (!(b->w->profile->has & WITH_CALLS))
			put_call_in(b, (struct call){.callee = place->function, .count = 1}, GUISE_REAL, place->file,
				    b->row);
}

static void put_part(struct body *b, size_t start, size_t end)
{
	const struct keyed *records = b->records.at;
	b->w->part++;
	b->functions.len = b->stubbed.len = b->stubbed_rows.len = b->inlined.len = 0;
	b->in_block = false;
	memset(b->totals, 0, b->width * sizeof *b->totals);
	for (size_t i = start; i < end; i++)
		if (is_sample(&records[i]))
			add_record(b, &records[i], b->totals);
	callgrind_put_header(b->w, start < end ? record_part(&records[start]) : part_of(b->w, 0, NO_CPU));
	put_string(b->w->out, "summary:");
	put_costs(b, b->totals);
	for (size_t i = start; i < end;) {
		uint64_t key = records[i].key, calls = 0;
		for (clear_row(b); i < end && records[i].key == key; i++)
			profile_sum(b->w->profile, &calls, add_record(b, &records[i], b->row));
		put_line(b, key, calls);
	}
	put_repeaters(b);
	put_root(b);
	put_string(b->w->out, "\ntotals:");
	put_costs(b, b->totals);
}

static void put_parts(struct writer *w)
{
	size_t width = w->columns.len, function_count = w->profile->functions.len;
	SCOPED_FREE uint64_t *rows = mem_alloc(2 * width, sizeof *rows);
	SCOPED_FREE struct balance *balances = mem_zeroed(function_count, sizeof *balances);
	SCOPED_FREE __int128 *unexplained = mem_alloc(function_count * width, sizeof *unexplained);
	struct body b = {
		w, width, .row = rows, .totals = rows + width, .balances = balances, .unexplained = unexplained};
	list_records(&b);
	for (size_t start = 0, end = 0; w->part < w->part_count; start = end) {
		while (end < b.records.len && record_part(&b.records.at[end]) == record_part(&b.records.at[start]))
			end++;
		put_part(&b, start, end);
	}
	vec_free(&b.places);
	vec_free(&b.records);
	vec_free(&b.functions);
	vec_free(&b.stubbed);
	vec_free(&b.stubbed_rows);
	vec_free(&b.inlined);
}

static bool callgrind_write(struct profile *profile, const struct export_options *options, struct output *out,
			    struct error *err)
{
	if (!profile->events.len)
		return fail(err, "it has no event, and a callgrind file needs one; record samples");
	bool knows_inclusive = profile->has & WITH_STACKS || profile->states_inclusive;
	graph_from_stacks(profile, CHARGE_OUTERMOST);
	graph_state_inclusive(profile);
	struct writer w = {profile, options, out, .knows_inclusive = knows_inclusive};
	w.cycles = callgrind_plan_cycles(profile, options->event);
	callgrind_choose_columns(&w);
	callgrind_names_init(&w);
	put_parts(&w);
	callgrind_names_deinit(&w.names);
	callgrind_cycle_plan_deinit(&w.cycles);
	vec_free(&w.columns);
	vec_free(&w.formula_names);
	return true;
}

static unsigned callgrind_needs(const struct export_options *options)
{
	return WITH_STACKS | WITH_CALLS | WITH_FILES | WITH_LINES | WITH_ALL_EVENTS |
	       (options->instructions ? WITH_ADDRESSES | WITH_LINK_ADDRESSES : 0) |
	       (options->split == SPLIT_THREAD ? WITH_THREADS : 0) | (options->split == SPLIT_CPU ? WITH_CPUS : 0);
}

const struct exporter callgrind_exporter = {
	.name = "callgrind",
	.summary = "call graph with source lines, for KCachegrind",
	.file_names = "callgrind.out* cachegrind.out* *.callgrind",
	.extension = "callgrind",
	.needs = callgrind_needs,
	.write = callgrind_write,
	.shows_two_sides = true,
};
