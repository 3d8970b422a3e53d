// VTune's reports `hotspots`, `hw-events`, `top-down` and `gprof-cc`, as CSV or as aligned text.
#include "importers/reports/call_graph.h"
#include "importers/reports/listing.h"

#define TREE_NAMES "Function Stack|Source Function Stack"
#define BOTTOM_UP_NAMES "Function / Call Stack"
#define LIST_NAMES "Function|Source Function|" BOTTOM_UP_NAMES "|Function (Full)"
#define OTHER_GROUPINGS "Module|Source File|Source File Path|Thread|Process|Package"
#define SELF_TIME "CPU Time:Self|CPU Time|CPU Time (s)"
#define EVENT_COUNT "Hardware Event Count:"

static const struct quantity seconds = {QUANTITY_TIME, SECONDS};

// The columns beside CPU time that can be summed. Ratios cannot, and `CPU Time:Spin Time` and its like are parts.
static const struct {
	const char *columns, *event;
	bool is_time;
} other_metrics[] = {
	{"Wait Time:Self|Wait Time", "Wait Time", true},
	{"Clockticks:Self|Clockticks", "Clockticks"},
	{"Instructions Retired:Self|Instructions Retired", "Instructions Retired"},
	{"Loads:Self|Loads", "Loads"},
	{"Stores:Self|Stores", "Stores"},
	{"LLC Miss Count:Self|LLC Miss Count", "LLC Miss Count"},
};

struct metric {
	size_t column;
	struct quantity quantity;
};

typedef VEC(struct metric) vec_metric; // by event id

static bool has_metric(const struct table *table)
{
	for (size_t i = 0; i < COUNT_OF(other_metrics); i++)
		if (table_has(table, other_metrics[i].columns))
			return true;
	return table_has(table, SELF_TIME "|CPU Time:Total") || text_find(table->heading_line, EVENT_COUNT);
}

static bool is_call_graph(const struct table *table)
{
	return table_has(table, "CPU Time:Children") && table_has(table, "Name") && table_has(table, "Index");
}

static bool is_heading(const struct table *table)
{
	return (is_call_graph(table) || table_has(table, TREE_NAMES "|" LIST_NAMES "|" OTHER_GROUPINGS)) &&
	       has_metric(table);
}

static bool vtune_probe(struct bytes head)
{
	return table_probe(head, is_heading);
}

// --- gprof-cc

struct graph_columns {
	size_t name, self, children;
	size_t first_index, last_index; // the first is filled on primary lines only
};

static bool read_graph_line(struct table *table, const struct graph_columns *columns, struct call_graph *graph)
{
	struct graph_line line = {.function = mention_of(table_text(table, columns->name))};
	struct text index = table_text(table, columns->last_index);
	if (!index.len && text_is(line.function.name, "<spontaneous>"))
		return true;
	if (!mention_take_index(&index, &line.function))
		return table->lines.unterminated
			       ? report_cut(table->report, table->lines.number, "inside a row")
			       : table_fail(table, "the row ends in no index such as [7]; " CURE_EXPORT);
	struct quantity signed_seconds = seconds;
	signed_seconds.may_be_negative = true; // within a cycle
	if (!table_number(table, columns->self, seconds, &line.self) ||
	    !table_number(table, columns->children, signed_seconds, &line.children))
		return false;
	if (table_text(table, columns->first_index).len)
		return call_graph_primary(graph, line, table->lines.number);
	call_graph_relative(graph, line);
	return true;
}

// The title of the index, or the heading of its columns.
static bool starts_index(struct text line)
{
	line = text_trim(line);
	text_eat(&line, "\"");
	return text_starts(line, "Index") && (text_find(line, "by function name") || text_find(line, "Function"));
}

static bool read_call_graph(struct table *table)
{
	struct graph_columns columns = {
		.name = table_column(table, "Name"),
		.self = table_column(table, SELF_TIME),
		.children = table_column(table, "CPU Time:Children"),
		.first_index = table_column(table, "Index"),
	};
	columns.last_index = columns.name + 1;
	SCOPED(call_graph_deinit) struct call_graph graph = {.report = table->report};
	bool at_index = false;
	while (!at_index && table_next(table)) {
		call_graph_gap(&graph, table->blank_bytes);
		at_index = starts_index(table->line);
		if (!at_index && !read_graph_line(table, &columns, &graph))
			return false;
	}
	if (table->failed)
		return false;
	if (!at_index && call_graph_lacks_entries(&graph) &&
	    !report_cut(table->report, table->lines.number, "inside the call graph"))
		return false;
	report_time_event(table->report->profile, EVENT_SAMPLED, "processor time");
	call_graph_finish(&graph);
	return true;
}

// --- Lists and trees

static bool drop_suffix(struct text *text, const char *suffix)
{
	bool there = text_ends(*text, suffix);
	text->len -= there ? strlen(suffix) : 0;
	return there;
}

// `Hardware Event Count:NAME`, then perhaps `:Self` or `:Total`, then perhaps a scale.
static void add_hardware_events(const struct table *table, vec_metric *metrics)
{
	for (size_t i = 0; i < table->heading.list.len && metrics->len < LIMIT_EVENTS; i++) {
		struct text name = table->heading.list.at[i].text;
		struct metric metric = {i, COUNT_QUANTITY};
		metric.quantity.decimals = drop_suffix(&name, " (K)") ? 3 : drop_suffix(&name, " (M)") ? 6 : 0;
		if (!text_eat(&name, EVENT_COUNT) || text_ends(name, ":Total") || text_ends(name, "(%)"))
			continue;
		drop_suffix(&name, ":Self");
		report_event(table->report->profile, text_trim(name), "count", EVENT_SAMPLED);
		vec_push(metrics, metric);
	}
}

static void add_events(const struct table *table, vec_metric *metrics)
{
	struct profile *profile = table->report->profile;
	if (table_has(table, SELF_TIME)) {
		report_time_event(profile, EVENT_SAMPLED, "processor time");
		vec_push(metrics, (struct metric){table_column(table, SELF_TIME), seconds});
	}
	for (size_t i = 0; i < COUNT_OF(other_metrics); i++) {
		bool is_time = other_metrics[i].is_time;
		struct metric metric = {table_column(table, other_metrics[i].columns),
					is_time ? seconds : COUNT_QUANTITY};
		if (metric.column == NO_COLUMN)
			continue;
		report_event(profile, text_of(other_metrics[i].event), is_time ? "ns" : "count",
			     is_time ? EVENT_MEASURED : EVENT_SAMPLED);
		vec_push(metrics, metric);
	}
	add_hardware_events(table, metrics);
}

// The first column that VTune did not write, unless an empty one parts it from the report; or NO_COLUMN.
static size_t added_column(const struct table *table)
{
	for (size_t i = 0; i < table->heading.list.len && table->heading.list.at[i].text.len; i++) {
		bool known = text_find(table->heading.list.at[i].text, ":") ||
			     table_column_is(table, i, TREE_NAMES "|" LIST_NAMES "|" OTHER_GROUPINGS "|" SELF_TIME) ||
			     table_column_is(table, i, "Module Path|Source Line|Start Address|PID|TID|CPI Rate");
		for (size_t metric = 0; metric < COUNT_OF(other_metrics); metric++)
			known |= table_column_is(table, i, other_metrics[metric].columns);
		if (!known)
			return i;
	}
	return NO_COLUMN;
}

static bool check_cells_are_in_order(struct table *table)
{
	size_t added = table_row_was_shifted(table) ? added_column(table) : NO_COLUMN;
	return added == NO_COLUMN ||
	       table_fail(table,
			  "a spreadsheet split this row's name at its commas, so the column \"%.*s\" may lie among "
			  "the row's other cells; delete that column, or give the file as VTune wrote it",
			  TEXT_ARG(table->heading.list.at[added].text));
}

static bool read_row(struct listing *listing, struct cell name, const vec_metric *metrics, bool is_tree)
{
	struct listing_row row;
	if (!check_cells_are_in_order(listing->table) || !listing_start_row(listing, name.text, &row))
		return false;
	row.level = name.indent;
	if (is_tree && !listing->rows.len && text_is(name.text, "Total"))
		row.role = ROW_GROUP;
	else if (listing->rows.len && listing->rows.at[0].role == ROW_GROUP && row.level <= listing->rows.at[0].level)
		return table_fail(listing->table,
				  "the row is not indented under \"Total\", so its callers are lost; " CURE_EXPORT
				  ", and keep the blanks before its names");
	vec_push(&listing->rows, row);
	VEC_EACH(metric, metrics) {
		uint64_t cost;
		if (!table_number(listing->table, metric->column, metric->quantity, &cost))
			return false;
		vec_push(&listing->self, cost);
	}
	return true;
}

static struct subject_columns subject_columns(const struct table *table)
{
	return (struct subject_columns){
		.full_name = table_column(table, "Function (Full)"),
		.module = table_column(table, "Module Path|Module"),
		.file = table_column(table, "Source File Path|Source File"),
		.line = table_column(table, "Source Line"),
		.first_line = NO_COLUMN,
		.process = table_column(table, "Process"),
		.pid = table_column(table, "PID"),
		.thread = table_column(table, "Thread"),
		.tid = table_column(table, "TID"),
	};
}

static bool read_listing(struct table *table)
{
	bool is_tree = table_has(table, TREE_NAMES), is_bottom_up = table_has(table, BOTTOM_UP_NAMES);
	if (is_tree && table_has(table, "Function"))
		return table_fail(table, "this is VTune's report `callstacks`; export `-report top-down` instead");
	SCOPED_VEC vec_metric metrics = {0};
	add_events(table, &metrics);
	if (!metrics.len)
		return table_fail(table, "no column gives self cost; " CURE_EXPORT " with \"CPU Time:Self\"");

	size_t names = table_column(table, TREE_NAMES "|" LIST_NAMES);
	SCOPED(listing_deinit) struct listing listing = {.table = table, .columns = subject_columns(table)};
	while (table_next(table)) {
		struct cell name = table_cell(table, names);
		// The indented rows of the bottom-up view only share out the cost of the row above among its callers.
		if (is_bottom_up && listing.rows.len && name.indent > listing.rows.at[0].level)
			profile_count_skipped(table->report->profile, "callers in a bottom-up view", 1);
		else if (!listing_skips(&listing, names, metrics.at[0].column) &&
			 !read_row(&listing, name, &metrics, is_tree))
			return false;
	}
	return !table->failed && (is_tree ? listing_add_tree(&listing) : listing_add_list(&listing));
}

static bool vtune_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	struct report report;
	SCOPED(table_deinit) struct table table = {0};
	if (!report_open(&report, capture, want, out, err) ||
	    !table_open(&table, &report, is_heading, "a function and its CPU time"))
		return false;
	return is_call_graph(&table) ? read_call_graph(&table) : read_listing(&table);
}

const struct importer vtune_importer = {
	.name = "vtune",
	.summary = "VTune report: hotspots, top-down or gprof-cc",
	.probe = vtune_probe,
	.read = vtune_read,
};
