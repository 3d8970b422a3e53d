#include "analyses/annotate.h"

#include <sys/stat.h>

#include "analyses/pick.h"
#include "analyses/top.h"
#include "model/base/sort.h"

enum { TAB_WIDTH = 8, LONGEST_LINE = 1000 };

static location_id location_of(const struct annotator *a, const struct keyed *entry)
{
	return a->lines.rows.at[entry->value].place.location;
}

void annotator_init(struct annotator *a, struct profile *profile, event_id event, const vec_string *source_folders)
{
	*a = (struct annotator){profile, hotspots_of(profile, KEYS_OF(KEY_FUNCTION, KEY_LINE), event, true)};
	source_finder_init(&a->sources, source_folders);
	for (size_t row = 0; row < a->lines.rows.len; row++) {
		location_id location = a->lines.rows.at[row].place.location;
		string_id file = file_at(profile, location);
		uint32_t line = profile->locations.at[location].line;
		if (line)
			vec_push(&a->order,
				 (struct keyed){
					 pair_key(file == profile_function_at(profile, location)->file ? 0 : file + 1,
						  line),
					 row});
	}
	sort_keyed(a->order.at, a->order.len);
	VEC_EACH(entry, &a->order)
		entry->key = profile->locations.at[location_of(a, entry)].function;
	sort_keyed(a->order.at, a->order.len);
}

void annotator_deinit(struct annotator *a)
{
	hotspots_deinit(&a->lines);
	vec_free(&a->order);
	source_finder_deinit(&a->sources);
}

// The function's entries in `order` begin here, if it has any.
static const struct keyed *first_entry(const struct annotator *a, function_id function)
{
	size_t first = COUNT_LEADING(i, a->order.len, a->order.at[i].key < function);
	return first < a->order.len && a->order.at[first].key == function ? &a->order.at[first] : NULL;
}

static const char *source_line(const struct source *source, size_t number, struct arena *arena)
{
	if (number > source->line_count)
		return NULL;
	struct text line = source->lines[number - 1];
	char expanded[LONGEST_LINE + TAB_WIDTH];
	size_t length = 0;
	for (size_t i = 0; i < line.len && length < LONGEST_LINE; i++) {
		do
			expanded[length++] = line.ptr[i] == '\t' || !line.ptr[i] ? ' ' : line.ptr[i];
		while (line.ptr[i] == '\t' && length % TAB_WIDTH);
	}
	return arena_text(arena, (struct text){expanded, length});
}

static const char *remark_on(const struct profile *profile, function_id function, const struct source *source,
			     uint32_t last_line)
{
	if (!source->path)
		return source->problem;
	if (last_line > source->line_count)
		return "the source is shorter than when it was built; use the version that was profiled";
	const struct module *module = &profile->modules.at[profile->functions.at[function].module];
	struct stat binary;
	if (!stat(profile_text(profile, module->named_from ? module->named_from : module->path), &binary) &&
	    source->modified > binary.st_mtime)
		return "the source is newer than the binary, so lines may have moved; use the version that was "
		       "profiled";
	return NULL;
}

static struct listing list_file(struct annotator *a, const struct keyed *first, const struct keyed *end, uint64_t least,
				size_t context, struct arena *arena)
{
	const struct profile *profile = a->profile;
	struct listing listing = {.file = file_at(profile, location_of(a, first))};
	const struct source *source = find_source(&a->sources, profile_text(profile, listing.file));
	listing.remark = remark_on(profile, (function_id)first->key, source,
				   profile->locations.at[location_of(a, end - 1)].line);

	SCOPED_VEC VEC(struct annotated_line) lines = {0};
	const struct keyed *next = first;
	for (const struct keyed *hot = first; hot < end; hot++) {
		if (hotspot_figures(&a->lines, hot->value)->inclusive < least)
			continue;
		size_t at = profile->locations.at[location_of(a, hot)].line,
		       done = lines.len ? vec_last(&lines).number : 0;
		size_t reach = at <= source->line_count ? context : 0;
		size_t from = MAX(at - MIN(at, reach), done + 1), to = reach ? MIN(at + reach, source->line_count) : at;
		for (size_t number = from; number <= to; number++) {
			while (next + 1 < end && profile->locations.at[location_of(a, next)].line < number)
				next++;
			struct annotated_line line = {(uint32_t)number,
						      profile->locations.at[location_of(a, next)].line == number,
						      source->path && done && number == from && from > done + 1,
						      .text = source_line(source, number, arena)};
			if (line.has_code)
				line.figures = *hotspot_figures(&a->lines, next->value);
			vec_push(&lines, line);
		}
	}
	listing.line_count = lines.len;
	if (lines.len)
		listing.lines =
			memcpy(arena_array(arena, lines.len, sizeof *lines.at), lines.at, lines.len * sizeof *lines.at);
	return listing;
}

vec_listing annotate_function(struct annotator *a, function_id function, uint64_t least, size_t context,
			      struct arena *arena)
{
	vec_listing listings = {0};
	const struct keyed *first = first_entry(a, function);
	for (const struct keyed *end = first; end && end < a->order.at + a->order.len && end->key == function;
	     first = end) {
		while (end < a->order.at + a->order.len && end->key == function &&
		       file_at(a->profile, location_of(a, end)) == file_at(a->profile, location_of(a, first)))
			end++;
		struct listing listing = list_file(a, first, end, least, context, arena);
		if (listing.line_count)
			vec_push(&listings, listing);
	}
	return listings;
}

static void add_columns(struct table *table, const char *unit)
{
	table_add_column(table, "function", NULL, VALUE_TEXT);
	table_add_column(table, "module", NULL, VALUE_TEXT);
	table_add_column(table, "file", NULL, VALUE_TEXT);
	table_add_cost_column(table, "self", "Self", unit);
	table_add_column(table, "self_percent", "%", VALUE_PERCENT);
	table_add_cost_column(table, "inclusive", "Inclusive", unit);
	table_add_column(table, "samples", NULL, VALUE_COUNT);
	table_add_column(table, "line", "Line", VALUE_ID);
	table_add_column(table, "source", "Source", VALUE_SOURCE);
}

static void put_listing(const struct annotator *a, const struct event *event, function_id id,
			const struct listing *listing, uint64_t hottest, struct report *report, struct table *table)
{
	const struct profile *profile = a->profile;
	const struct function *function = &profile->functions.at[id];
	bool inlined = function->file && listing->file != function->file;
	const char *heading = arena_printf(&report->arena, "%s, %s %s", function_title(profile, id, &report->arena),
					   inlined ? "inlined from" : "in",
					   listing->file ? profile_text(profile, listing->file) : "an unknown file");
	for (const struct annotated_line *line = listing->lines; line < listing->lines + listing->line_count; line++) {
		struct tally self = line->figures.self;
		table_set_look(table, (struct row_look){!line->has_code                         ? ROW_FAINT
							: self.cost && self.cost >= hottest / 2 ? ROW_BAD
												: ROW_PLAIN,
							line == listing->lines || line->after_gap,
							line == listing->lines ? heading : NULL});
		table_put(table, cell_string(profile, function->name));
		table_put(table, cell_string(profile, profile->modules.at[function->module].name));
		table_put(table, cell_string(profile, listing->file));
		table_put(table, cell_if(line->has_code, self.cost));
		table_put(table, cell_percent(self.cost, line->has_code ? event->total.cost : 0));
		table_put(table, cell_if(line->has_code && a->lines.has_inclusive, line->figures.inclusive));
		table_put(table, cell_if(line->has_code && event->counts_samples, self.samples));
		table_put(table, cell_number(line->number));
		table_put(table, cell_text(line->text));
	}
}

struct troubles {
	VEC(struct trouble {
		const char *remark;
		string_id first_file;
		size_t files;
	}) kinds;
	struct map files;
};

// C++ inlines from dozens of headers, so there is one note for each kind of trouble and not for each file.
static void count_trouble(struct troubles *troubles, const struct listing *listing)
{
	if (!listing->remark || !listing->file || (*map_at(&troubles->files, listing->file))++)
		return;
	VEC_EACH(kind, &troubles->kinds) {
		if (!strcmp(kind->remark, listing->remark)) {
			kind->files++;
			return;
		}
	}
	vec_push(&troubles->kinds, (struct trouble){listing->remark, listing->file, 1});
}

static void note_troubles(struct troubles *troubles, struct profile *profile)
{
	VEC_EACH(kind, &troubles->kinds)
		profile_note(profile, "%s%s: %s", profile_text(profile, kind->first_file),
			     kind->files > 1 ? arena_printf(&profile->arena, " (and %zu more)", kind->files - 1) : "",
			     kind->remark);
	vec_free(&troubles->kinds);
	map_deinit(&troubles->files);
}

static void put_function(struct annotator *a, const struct annotate_options *options, function_id function,
			 const struct figures *figures, struct troubles *troubles, struct report *report,
			 struct table *table)
{
	struct profile *profile = a->profile;
	uint64_t least = (uint64_t)(MIN(options->min_share, 0.999) *
				    (double)(figures->self.cost ? figures->self.cost : figures->inclusive));
	SCOPED_VEC vec_listing listings = annotate_function(a, function, least, options->context, &report->arena);
	uint64_t hottest = 0;
	VEC_EACH(listing, &listings)
		for (size_t i = 0; i < listing->line_count; i++)
			hottest = MAX(hottest, listing->lines[i].figures.self.cost);
	VEC_EACH(listing, &listings) {
		put_listing(a, &profile->events.at[options->event], function, listing, hottest, report, table);
		count_trouble(troubles, listing);
	}
}

bool annotate_report(struct profile *profile, const struct annotate_options *options, struct report *report,
		     struct error *err)
{
	SCOPED(annotator_deinit) struct annotator annotator;
	annotator_init(&annotator, profile, options->event, &options->source_folders);
	bool by_name = options->patterns.len;
	SCOPED(hotspots_deinit)
	struct hotspots functions = hotspots_of(profile, KEYS_OF(KEY_FUNCTION), options->event, by_name);
	SCOPED_VEC vec_u32 order = hotspots_order(&functions, ORDER_SELF);
	if (!pick_functions(profile, &functions, &options->patterns, &order, err))
		return false;
	size_t kept = 0;
	uint64_t without_lines = 0;
	VEC_EACH(row, &order) {
		if (first_entry(&annotator, hotspot_function(profile, &functions, *row)))
			order.at[kept++] = *row;
		else
			without_lines += hotspot_figures(&functions, *row)->self.cost;
	}
	if (!kept)
		return fail(err, "no source lines are known%s; build with -g, and give debug files with --symbols",
			    by_name ? " for that function" : "");

	report_begin(report, profile, options->event);
	struct table *table = report_add_table(report, "rows", "");
	add_columns(table, event_unit(profile, options->event));
	struct troubles troubles = {0};
	for (size_t i = 0, shown = table_limit(table, kept, options->limit); i < shown; i++)
		put_function(&annotator, options, hotspot_function(profile, &functions, order.at[i]),
			     hotspot_figures(&functions, order.at[i]), &troubles, report, table);
	note_troubles(&troubles, profile);
	struct cell share = cell_percent(without_lines, profile->events.at[options->event].total.cost);
	if (share.known && share.real >= 1)
		report_remark(report, "Not shown: %.1f%% of the cost is in functions without line information.",
			      share.real);
	return true;
}
