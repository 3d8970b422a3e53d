// The tables that Visual Studio's profiler exports or copies: call tree, functions, lines, callers and callees.
#include <math.h>

#include "importers/reports/listing.h"

#define NAMES "Function Name"
#define CALLS "Number of Calls|Call Count"

enum {
	SHARE_DECIMALS = 4, // shares are kept in parts per million
	WHOLE = 1000000,
	SHARE_ROUNDING = 50,
	TIME_ROUNDING = 5000, // ns; times are printed as ms with two decimals
	NS_PER_MS = 1000000,
};

// A way of stating cost. The first whose self column is there is used.
static const struct measure {
	const char *self, *inclusive;
	enum { SAMPLES, CPU_TIME, TIMER, SHARE } kind;
	const char *average_self, *average_inclusive; // these turn shares into times
} measures[] = {
	{"Exclusive Samples", "Inclusive Samples", SAMPLES},
	{"Self CPU [unit, %]|Self CPU [ms, %]|Self CPU (ms)|Self CPU",
	 "Total CPU [unit, %]|Total CPU [ms, %]|Total CPU (ms)|Total CPU", CPU_TIME},
	{"Elapsed Exclusive Time", "Elapsed Inclusive Time", TIMER},
	{"Application Exclusive Time", "Application Inclusive Time", TIMER},
	{"Elapsed Exclusive Time %", "Elapsed Inclusive Time %", SHARE, "Avg Elapsed Exclusive Time",
	 "Avg Elapsed Inclusive Time"},
	{"Application Exclusive Time %", "Application Inclusive Time %", SHARE, "Avg Application Exclusive Time",
	 "Avg Application Inclusive Time"},
	{"Exclusive Samples %|Self CPU %|Self CPU (%)", "Inclusive Samples %|Total CPU %|Total CPU (%)", SHARE, "", ""},
};

static const struct quantity milliseconds = {QUANTITY_TIME, MILLISECONDS};

// In ns for each call.
struct averages {
	uint64_t self, inclusive;
};

struct reader {
	struct table table;
	struct listing listing;
	const struct measure *measure;
	struct quantity quantity;
	size_t name, level, type, calls, self, inclusive, average_self, average_inclusive; // columns
	VEC(struct averages) averages; // by row
	bool is_tree;
};

static const struct measure *measure_of(const struct table *table)
{
	for (size_t i = 0; i < COUNT_OF(measures); i++)
		if (table_has(table, measures[i].self))
			return &measures[i];
	return NULL;
}

static bool is_heading(const struct table *table)
{
	for (size_t i = 0; i < COUNT_OF(measures) && table_has(table, NAMES); i++)
		if (table_has(table, measures[i].self) || table_has(table, measures[i].inclusive))
			return true;
	return false;
}

static bool visual_studio_probe(struct bytes head)
{
	return table_probe(head, is_heading);
}

static void find_columns(struct reader *r)
{
	const struct table *table = &r->table;
	const struct measure *measure = r->measure = measure_of(table);
	r->name = table_column(table, NAMES);
	r->level = table_column(table, "Level");
	r->type = table_column(table, "Type");
	r->calls = table_column(table, CALLS);
	r->self = table_column(table, measure->self);
	r->inclusive = table_column(table, measure->inclusive);
	r->average_self = measure->kind == SHARE ? table_column(table, measure->average_self) : NO_COLUMN;
	r->average_inclusive = measure->kind == SHARE ? table_column(table, measure->average_inclusive) : NO_COLUMN;
	r->is_tree = r->level != NO_COLUMN;
	r->quantity = measure->kind == SAMPLES ? COUNT_QUANTITY
		      : measure->kind == SHARE ? (struct quantity){QUANTITY_SHARE, SHARE_DECIMALS}
					       : milliseconds;
	struct subject_columns columns = {
		.full_name = NO_COLUMN,
		.module = table_column(table, "Module Name|Module"),
		.file = table_column(table, "Source File"),
		.line = table_column(table, "Source Line Begin"),
		.first_line = table_column(table, "Function Line Number"),
		.process = table_column(table, "Process Name"),
		.pid = table_column(table, "Process ID"),
		.thread = NO_COLUMN,
		.tid = NO_COLUMN,
	};
	r->listing = (struct listing){
		.table = &r->table,
		.columns = columns,
		.windows = true,
		.has_inclusive = r->inclusive != NO_COLUMN,
	};
}

// A tree that is copied from the window draws each row's depth before its name: `|| + name`.
static bool take_drawn_level(struct text *name, uint64_t *level)
{
	struct text rest = *name;
	uint64_t bars = 0;
	while (text_eat(&rest, "|"))
		bars++;
	rest = text_trim(rest);
	if (!text_eat(&rest, "+ ") && !text_eat(&rest, "- ") && !bars)
		return false;
	*name = text_trim(rest);
	*level = bars;
	return true;
}

static bool is_process(const struct reader *r, struct text name, uint64_t level)
{
	if (!r->is_tree || level)
		return false;
	return text_find(name, "(PID: ") || text_ends(name, ".exe") || text_ends(name, ".EXE");
}

static bool start_row(struct reader *r, struct listing_row *row)
{
	struct profile *profile = r->table.report->profile;
	struct text name = table_text(&r->table, r->name);
	uint64_t level;
	if (r->level != NO_COLUMN && !table_text(&r->table, r->level).len)
		return table_fail(&r->table, "the row has no level; " CURE_EXPORT);
	if (!table_number(&r->table, r->level, COUNT_QUANTITY, &level))
		return false;
	r->is_tree |= r->level == NO_COLUMN && take_drawn_level(&name, &level);
	if (!listing_start_row(&r->listing, name, row))
		return false;
	row->level = level;
	if (text_is(table_text(&r->table, r->type), "Caller"))
		row->role = ROW_CALLER;
	if (is_process(r, name, level)) {
		row->role = ROW_GROUP;
		uint32_t pid = NO_ID;
		windows_split_id(name, &name, &pid);
		if (!row->thread)
			row->thread = tasks_thread(&r->listing.tasks, profile,
						   tasks_process(&r->listing.tasks, profile, pid, name), NO_ID);
	}
	return true;
}

static bool read_row(struct reader *r)
{
	struct table *table = &r->table;
	struct listing_row row;
	struct averages averages;
	uint64_t self;
	if (!start_row(r, &row) || !table_number(table, r->calls, COUNT_QUANTITY, &row.calls) ||
	    !table_number(table, r->self, r->quantity, &self) ||
	    !table_number(table, r->inclusive, r->quantity, &row.inclusive) ||
	    !table_number(table, r->average_self, milliseconds, &averages.self) ||
	    !table_number(table, r->average_inclusive, milliseconds, &averages.inclusive))
		return false;
	vec_push(&r->listing.rows, row);
	vec_push(&r->listing.self, self);
	vec_push(&r->averages, averages);
	return true;
}

// The default columns of an instrumented run hold no total, only shares and averages, each with two decimals. Any
// row's average, calls and share give the total; this takes it from the row where rounding matters least.
static double total_time(const struct reader *r)
{
	double total = 0, least_error = INFINITY;
	for (size_t i = 0; i < r->listing.rows.len; i++) {
		double calls = (double)r->listing.rows.at[i].calls, share = (double)r->listing.rows.at[i].inclusive;
		double average = (double)r->averages.at[i].inclusive;
		if (!(calls * share * average > 0))
			continue;
		double error = SHARE_ROUNDING / share + TIME_ROUNDING / average;
		if (error < least_error) {
			least_error = error;
			total = average * calls * WHOLE / share;
		}
	}
	return total;
}

// From the share or from the average, whichever was printed more finely.
static uint64_t time_of(struct profile *profile, uint64_t share, uint64_t average, uint64_t calls, double total)
{
	bool by_average = average && (double)calls * TIME_ROUNDING < total * SHARE_ROUNDING / WHOLE;
	double time = by_average && calls ? (double)average * (double)calls : total * (double)share / WHOLE;
	if (time < (double)INT64_MAX)
		return (uint64_t)llround(time);
	profile->fault = "a time does not fit in 64 bits; the file is probably damaged";
	return 0;
}

static void shares_to_times(struct reader *r, double total)
{
	struct profile *profile = r->table.report->profile;
	for (size_t i = 0; i < r->listing.rows.len; i++) {
		struct listing_row *row = &r->listing.rows.at[i];
		uint64_t *self = &r->listing.self.at[i];
		*self = time_of(profile, *self, r->averages.at[i].self, row->calls, total);
		row->inclusive = time_of(profile, row->inclusive, r->averages.at[i].inclusive, row->calls, total);
	}
	// A share's own rounding, and as much again for that of the total.
	r->listing.rounding = time_of(profile, 2 * SHARE_ROUNDING, 0, 0, total);
}

// VSPerfReport prints timer ticks under the headings that stand for ms in the window. Its figures are all whole, and
// it always lists the probes' overhead.
static bool convert_to_ticks(struct reader *r)
{
	if (!table_has(&r->table, "Time Exclusive Probe Overhead"))
		return false;
	for (size_t i = 0; i < r->listing.rows.len; i++)
		if (r->listing.self.at[i] % NS_PER_MS || r->listing.rows.at[i].inclusive % NS_PER_MS)
			return false;
	for (size_t i = 0; i < r->listing.rows.len; i++) {
		r->listing.self.at[i] /= NS_PER_MS;
		r->listing.rows.at[i].inclusive /= NS_PER_MS;
	}
	return true;
}

static void add_event(struct reader *r)
{
	struct profile *profile = r->table.report->profile;
	double total = total_time(r);
	if (r->measure->kind == SAMPLES) {
		event_id samples = report_event(profile, text_of("samples"), "count", EVENT_SAMPLED);
		profile->events.at[samples].counts_samples = true;
	} else if (r->measure->kind == CPU_TIME) {
		report_time_event(profile, EVENT_SAMPLED, "processor time");
		r->listing.rounding = NS_PER_MS / 2;
	} else if (r->measure->kind == SHARE && !(total > 0)) {
		report_event(profile, text_of("share"), "ppm", EVENT_SAMPLED);
		r->listing.rounding = SHARE_ROUNDING;
	} else if (r->measure->kind == SHARE) {
		report_time_event(profile, EVENT_MEASURED, "time in instrumented functions, from shares and averages");
		shares_to_times(r, total);
	} else if (convert_to_ticks(r)) {
		report_event(profile, text_of("ticks"), "count", EVENT_MEASURED);
	} else {
		report_time_event(profile, EVENT_MEASURED, "time in instrumented functions");
		r->listing.rounding = TIME_ROUNDING;
	}
}

static bool read_rows(struct reader *r)
{
	struct profile *profile = r->table.report->profile;
	if (!measure_of(&r->table))
		return table_fail(&r->table, "no column gives self cost; " CURE_EXPORT " with its exclusive column");
	find_columns(r);
	while (table_next(&r->table)) {
		// Each call is listed twice, as a callee and as a caller.
		if (text_is(table_text(&r->table, r->type), "Callee") || listing_skips(&r->listing, r->name, r->self))
			continue;
		if (!read_row(r))
			return false;
	}
	if (r->table.failed)
		return false;
	add_event(r);
	profile->has |= r->calls != NO_COLUMN ? WITH_CALLS : 0;
	if (!(r->is_tree ? listing_add_tree(&r->listing) : listing_add_list(&r->listing)))
		return false;
	if (r->measure->kind == SAMPLES)
		profile->sample_count = profile->events.at[0].total.samples;
	return true;
}

static bool visual_studio_read(struct capture *capture, const struct request *want, struct profile *out,
			       struct error *err)
{
	struct report report;
	struct reader r = {0};
	bool read = report_open(&report, capture, want, out, err) &&
		    table_open(&r.table, &report, is_heading, "a function and its exclusive cost") && read_rows(&r);
	table_deinit(&r.table);
	listing_deinit(&r.listing);
	vec_free(&r.averages);
	return read;
}

const struct importer visual_studio_importer = {
	.name = "visual-studio",
	.summary = "Visual Studio profiler export: call tree or functions",
	.probe = visual_studio_probe,
	.read = visual_studio_read,
};
