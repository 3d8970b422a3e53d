#include "importers/reports/listing.h"

#include "model/graph.h"

// What a name last stood for. A tree repeats its functions, mostly with all else equal, and this saves the look-ups.
struct recent_place {
	module_id module;
	string_id symbol, file;
	uint32_t line;
	location_id location, entry;
};

static struct text known_text(const struct table *table, size_t column)
{
	struct text text = table_text(table, column);
	return text_is(text, "[Unknown]") || text_is(text, "Unknown") || text_is(text, "N/A") ? (struct text){0} : text;
}

// Leaves the value as it is if the cell holds none.
static bool read_small_count(struct table *table, size_t column, uint32_t *value)
{
	uint64_t count;
	struct text text = table_text(table, column);
	if (!text.len || !is_digit(*text.ptr))
		return true;
	if (!table_number(table, column, COUNT_QUANTITY, &count))
		return false;
	*value = (uint32_t)MIN(count, UINT32_MAX);
	return true;
}

static bool read_thread(struct listing *listing, thread_id *thread)
{
	struct table *table = listing->table;
	const struct subject_columns *columns = &listing->columns;
	struct profile *profile = table->report->profile;
	struct text process_name = known_text(table, columns->process), name = known_text(table, columns->thread);
	uint32_t pid = NO_ID, tid = NO_ID;
	windows_split_id(name, &name, &tid);
	if (!read_small_count(table, columns->pid, &pid) || !read_small_count(table, columns->tid, &tid))
		return false;
	process_id process =
		process_name.len || pid != NO_ID ? tasks_process(&listing->tasks, profile, pid, process_name) : 0;
	if (!process && tid == NO_ID)
		return true;
	*thread = tasks_thread(&listing->tasks, profile, process, tid);
	if (tid != NO_ID)
		profile->threads.at[*thread].name = profile_intern(profile, name);
	return true;
}

static void locate(struct listing *listing, struct function function, uint32_t line, struct listing_row *row)
{
	struct profile *profile = listing->table->report->profile;
	struct recent_place place = {function.module, function.symbol, function.file, line};
	vec_extend(&listing->recent, (size_t)function.name + 1);
	struct recent_place *recent = &listing->recent.at[function.name];
	if (!recent->location || memcmp(recent, &place, offsetof(struct recent_place, location))) {
		function_id id = profile_function(profile, function);
		place.location = profile_location(profile, id, function.file, line, NO_ADDRESS);
		place.entry = graph_entry(profile, id);
		*recent = place;
	}
	row->location = recent->location;
	row->entry = recent->entry;
}

bool listing_start_row(struct listing *listing, struct text name, struct listing_row *row)
{
	struct table *table = listing->table;
	const struct subject_columns *columns = &listing->columns;
	struct profile *profile = table->report->profile;
	*row = (struct listing_row){.line = table->lines.number};
	struct function function = {
		.module = report_module(profile, known_text(table, columns->module), listing->windows),
		.name = name.len ? profile_intern(profile, name) : profile->functions.at[0].name,
		.symbol = profile_intern(profile, known_text(table, columns->full_name)), // keeps overloads apart
		.file = profile_intern(profile, known_text(table, columns->file)),
		.unnamed = !name.len || text_starts(name, "func@0x"),
	};
	uint32_t line = 0;
	if (!read_small_count(table, columns->line, &line) ||
	    !read_small_count(table, columns->first_line, &function.line) || !read_thread(listing, &row->thread))
		return false;
	locate(listing, function, line, row);
	return true;
}

bool listing_skips(struct listing *listing, size_t name_column, size_t cost_column)
{
	const struct table *table = listing->table;
	struct profile *profile = table->report->profile;
	struct text name = table_text(table, name_column), first = table_text(table, 0);
	bool is_sum = listing->rows.len && !table_text(table, listing->columns.module).len &&
		      !table_cell(table, name_column).indent &&
		      (text_is(name, "Total") || text_is(first, "Total") || text_is(first, "Grand Total"));
	if (is_sum || table_is_remark(table)) {
		profile_count_skipped(profile, "remarks and sums", 1);
		return true;
	}
	if (!table_text(table, cost_column).len)
		profile_note(profile,
			     "some rows of %s have an empty cost, which counts as 0; " CURE_EXPORT
			     " if they should have one",
			     table->report->in->path);
	return false;
}

// Arcs without a site state what is known of a function as a whole.
static uint32_t add_calls(struct profile *profile, location_id site, const struct listing_row *callee, uint64_t calls)
{
	return profile_add_arc(profile, (struct arc){site, callee->entry, callee->thread, NO_CPU, calls});
}

static struct tally tally_of(const struct profile *profile, event_id event, uint64_t cost)
{
	return (struct tally){cost, profile->events.at[event].counts_samples ? cost : 0};
}

static void explain_if_empty(struct profile *profile)
{
	VEC_EACH(event, &profile->events)
		if (event->total.cost)
			return;
	profile->why_empty = profile_string(profile, "the report has no row with a cost; profile a longer run");
}

bool listing_add_list(struct listing *listing)
{
	struct profile *profile = listing->table->report->profile;
	profile->shape = SHAPE_GRAPH;
	profile->states_inclusive = listing->has_inclusive;
	profile->has |= listing->has_inclusive ? WITH_STACKS : 0;
	for (size_t i = 0; i < listing->rows.len;) {
		const struct listing_row *row = &listing->rows.at[i];
		if (row->role == ROW_CALLER)
			return report_fail(listing->table->report, row->line,
					   "a caller has no function above it; " CURE_EXPORT);
		for (event_id event = 0; event < (event_id)profile->events.len; event++)
			profile_add_cost(profile, row->location, row->thread, event,
					 tally_of(profile, event, listing->self.at[i * profile->events.len + event]));
		uint64_t calls = row->calls;
		for (i++; i < listing->rows.len && listing->rows.at[i].role == ROW_CALLER; i++) {
			const struct listing_row *caller = &listing->rows.at[i];
			uint32_t arc = add_calls(profile, caller->location, row, caller->calls);
			profile_charge_arc(profile, arc, 0, tally_of(profile, 0, caller->inclusive));
			calls -= MIN(calls, caller->calls);
		}
		if (listing->has_inclusive || calls)
			profile_charge_arc(profile, add_calls(profile, 0, row, calls), 0,
					   tally_of(profile, 0, row->inclusive));
	}
	explain_if_empty(profile);
	return true;
}

// A row whose descendants are still being read.
struct ancestor {
	const struct listing_row *row;
	uint64_t unexplained; // inclusive cost that neither the row nor its children so far bear
	uint64_t tolerance;
};

struct walk {
	struct listing *listing;
	VEC(struct ancestor) path;
	location_id *leaf, *root; // the path's frames, leaf first, lie from `leaf` up to just before `root`
	uint64_t step; // between the levels of a row and its children
};

static bool add_stack(struct walk *w, const struct listing_row *row, event_id event, uint64_t cost)
{
	struct report *report = w->listing->table->report;
	size_t depth = (size_t)(w->root - w->leaf);
	if (!report_spend_frames(report, row->line, depth))
		return false;
	struct sample sample = SAMPLE_INIT;
	sample.stack = profile_stack(report->profile, w->leaf, depth);
	sample.thread = row->thread;
	sample.event = event;
	sample.weight = cost;
	sample.count = tally_of(report->profile, event, cost).samples;
	profile_add_sample(report->profile, sample);
	return true;
}

// Rows that were folded or trimmed away still count in their ancestors, so their cost gets a frame of its own.
static bool leave_row(struct walk *w)
{
	struct ancestor ancestor = w->path.at[--w->path.len];
	if (ancestor.unexplained > ancestor.tolerance) {
		*--w->leaf = profile_named_frame(w->listing->table->report->profile, text_of("(not in the report)"), 0);
		if (!add_stack(w, ancestor.row, 0, ancestor.unexplained))
			return false;
		w->leaf++;
	}
	w->leaf += ancestor.row->role == ROW_FUNCTION;
	return true;
}

static bool join_parent(struct walk *w, struct listing_row *row)
{
	struct ancestor *parent = &vec_last(&w->path);
	w->step = w->step ? w->step : row->level - parent->row->level;
	if (row->level - parent->row->level != w->step)
		return report_fail(w->listing->table->report, row->line,
				   "the row has no caller one level above it; " CURE_EXPORT
				   ", and neither sort nor filter it");
	row->thread = row->thread ? row->thread : parent->row->thread;
	parent->unexplained -= MIN(parent->unexplained, row->inclusive);
	parent->tolerance += w->listing->rounding;
	return true;
}

static bool enter_row(struct walk *w, struct listing_row *row, const uint64_t *self)
{
	struct profile *profile = w->listing->table->report->profile;
	while (w->path.len && vec_last(&w->path).row->level >= row->level)
		if (!leave_row(w))
			return false;
	if (w->path.len && !join_parent(w, row))
		return false;
	vec_push(&w->path,
		 (struct ancestor){row, row->inclusive - MIN(row->inclusive, self[0]), 2 * w->listing->rounding});
	if (row->role == ROW_FUNCTION) {
		if (row->calls)
			add_calls(profile, w->leaf < w->root ? *w->leaf : 0, row, row->calls);
		*--w->leaf = row->location;
	}
	for (event_id event = 0; event < (event_id)profile->events.len; event++)
		if ((self[event] || row->calls) && !add_stack(w, row, event, self[event]))
			return false;
	return true;
}

bool listing_add_tree(struct listing *listing)
{
	struct profile *profile = listing->table->report->profile;
	profile->shape = SHAPE_STACKS;
	profile->has |= WITH_STACKS;
	size_t room = listing->rows.len + 1;
	SCOPED_FREE location_id *frames = mem_alloc(room, sizeof *frames);
	struct walk w = {.listing = listing, .leaf = frames + room, .root = frames + room};
	bool added = true;
	for (size_t i = 0; added && i < listing->rows.len; i++)
		added = enter_row(&w, &listing->rows.at[i], listing->self.at + i * profile->events.len);
	while (added && w.path.len)
		added = leave_row(&w);
	vec_free(&w.path);
	explain_if_empty(profile);
	return added;
}

void listing_deinit(struct listing *listing)
{
	vec_free(&listing->rows);
	vec_free(&listing->self);
	vec_free(&listing->recent);
	tasks_deinit(&listing->tasks);
}
