// Functions are written in order of importance until their room is used up, so that no profile makes a large page.
#include "analyses/annotate.h"
#include "analyses/calls.h"
#include "analyses/pick.h"
#include "exporters/report/shorten.h"
#include "exporters/web/script_data.h"
#include "exporters/web/sections.h"

enum {
	MOST_MODULES = 300,
	MOST_FUNCTIONS = 5000,
	LEADING_FUNCTIONS = 500, // then come the first few of each module
	FIRST_OF_MODULE = 5,
	MOST_NEIGHBOURS = 25,
	FUNCTION_BYTES = 3 << 20,
	SOURCE_BYTES = 1 << 20,
	PAGE_DATA_BYTES = 5000000, // with all that came before; the last function may add 1.5 MB, the flame graph 3 MiB
	MOST_ANNOTATED = 1000,
	MOST_LINES = 400, // of one function
	LONGEST_LINE = 200,
	CONTEXT_LINES = 4,
	HOT_LINE_PARTS = 200, // a line is hot from one part in so many of its function's cost
};

struct writer {
	struct profile *profile;
	const char *unit;
	vec_event events; // the one in hand, then the base of a comparison
	struct hotspots hotspots;
	struct call_list calls; // zeroed if there are no callers
	struct annotator annotator;
	struct output *out, names;
	bool *named; // by function
	size_t annotated, source_bytes;
	struct arena arena;
};

static void put_figures(struct writer *w, const struct hotspots *hotspots, size_t row)
{
	static const char *const keys[][2] = {{"self", "inclusive"}, {"baseSelf", "baseInclusive"}};
	for (size_t side = 0; side < MIN(hotspots->event_count, COUNT_OF(keys)); side++) {
		const struct figures *figures = hotspot_figures(hotspots, row) + side;
		data_cost(data_member(w->out, keys[side][0]), cell_number(figures->self.cost), w->unit);
		data_cost(data_member(w->out, keys[side][1]), cell_if(hotspots->has_inclusive, figures->inclusive),
			  w->unit);
	}
}

static void put_module_name(struct output *out, const struct profile *profile, module_id module)
{
	string_id name = profile->modules.at[module].name;
	data_name(data_member(out, "module"), name ? profile_text(profile, name) : "[unknown]", LONGEST_NAME);
}

static void put_modules(struct writer *w)
{
	struct keys keys = KEYS_OF(KEY_MODULE);
	SCOPED(hotspots_deinit) struct hotspots modules = hotspots_compute(w->profile, &keys, &w->events, true);
	SCOPED_VEC vec_u32 order = hotspots_order(&modules, ORDER_SELF);
	put_format(data_member(w->out, "moduleCount"), "%zu,\"modules\":[", order.len);
	for (size_t i = 0; i < MIN(order.len, MOST_MODULES); i++) {
		put_char(data_item(w->out), '{');
		put_module_name(w->out, w->profile,
				w->profile->locations.at[modules.rows.at[order.at[i]].place.location].module);
		data_cost(data_member(w->out, "self"), cell_number(hotspot_figures(&modules, order.at[i])->self.cost),
			  w->unit);
		put_char(w->out, '}');
	}
	put_char(w->out, ']');
}

// Rows by self and by inclusive cost in turn, so that both the leaves and the trunk are there.
static vec_u32 by_importance(const struct writer *w)
{
	SCOPED_VEC vec_u32 by_self = hotspots_order(&w->hotspots, ORDER_SELF);
	SCOPED_VEC vec_u32 by_inclusive = hotspots_order(&w->hotspots, ORDER_INCLUSIVE);
	SCOPED_FREE uint32_t *seen_in_module = mem_zeroed(w->profile->modules.len, sizeof *seen_in_module);
	SCOPED_VEC vec_keyed ranked = {0};
	SCOPED_FREE uint32_t *inclusive_rank = mem_alloc(by_self.len, sizeof *inclusive_rank);
	for (uint32_t rank = 0; rank < by_inclusive.len; rank++)
		inclusive_rank[by_inclusive.at[rank]] = rank;
	for (uint32_t rank = 0; rank < by_self.len; rank++) {
		uint32_t row = by_self.at[rank], best = MIN(rank, inclusive_rank[row]);
		module_id module = w->profile->functions.at[hotspot_function(w->profile, &w->hotspots, row)].module;
		if (seen_in_module[module]++ < FIRST_OF_MODULE)
			best = MIN(best, LEADING_FUNCTIONS);
		vec_push(&ranked, (struct keyed){best, row});
	}
	sort_keyed(ranked.at, ranked.len);
	vec_u32 rows = {0};
	for (size_t i = 0; i < MIN(ranked.len, MOST_FUNCTIONS); i++)
		vec_push(&rows, (uint32_t)ranked.at[i].value);
	return rows;
}

// Writes the id, and sees to it that `names` explains it.
static void put_function_id(struct writer *w, function_id id)
{
	const struct function *function = &w->profile->functions.at[id];
	put_u64(data_member(w->out, "id"), id);
	if (w->named[id])
		return;
	w->named[id] = true;
	put_format(data_item(&w->names), "\"%u\":{", id);
	data_name(data_member(&w->names, "name"), profile_text(w->profile, function->name), LONGEST_NAME);
	put_module_name(&w->names, w->profile, function->module);
	put_char(&w->names, '}');
}

static void put_neighbours(struct writer *w, function_id function, bool callers)
{
	const uint32_t *first = callers ? w->calls.first_into : w->calls.first_out,
		       *calls = callers ? w->calls.into : w->calls.out;
	size_t count = first[function + 1] - first[function], shown = MIN(count, MOST_NEIGHBOURS);
	put_format(data_member(w->out, callers ? "callers" : "callees"), "{\"omitted\":%zu,\"rows\":[", count - shown);
	for (size_t i = 0; i < shown; i++) {
		const struct call *call = &w->calls.calls.at[calls[first[function] + i]];
		put_char(data_item(w->out), '{');
		put_function_id(w, callers ? call->caller : call->callee);
		data_cost(data_member(w->out, "cost"), cell_number(call->cost.cost), w->unit);
		if (w->profile->has & WITH_CALLS)
			data_cost(data_member(w->out, "calls"), cell_number(call->calls), "count");
		if (call->line)
			data_name(data_member(w->out, "site"),
				  arena_printf(&w->arena, "%.*s:%u",
					       TEXT_ARG(text_base_name(w->profile->strings.at[call->file])),
					       call->line),
				  LONGEST_NAME);
		put_char(w->out, '}');
	}
	put_string(w->out, "]}");
}

static void put_line(struct writer *w, const struct annotated_line *line)
{
	struct output *out = w->out;
	put_format(data_item(out), "{\"number\":%u%s", line->number, line->after_gap ? ",\"afterGap\":true" : "");
	if (line->text)
		data_text(data_member(out, "text"), shorten_line(line->text, LONGEST_LINE, &w->arena));
	if (line->has_code)
		data_cost(data_member(out, "self"), cell_number(line->figures.self.cost), w->unit);
	if (line->has_code && w->annotator.lines.has_inclusive)
		data_cost(data_member(out, "inclusive"), cell_number(line->figures.inclusive), w->unit);
	put_char(out, '}');
}

static void put_listings(struct writer *w, function_id function, const struct figures *figures)
{
	SCOPED(arena_deinit) struct arena arena = {0};
	uint64_t least = (figures->self.cost ? figures->self.cost : figures->inclusive) / HOT_LINE_PARTS;
	SCOPED_VEC vec_listing listings = annotate_function(&w->annotator, function, least, CONTEXT_LINES, &arena);
	size_t start = w->out->used, room = MOST_LINES, omitted = 0;
	put_char(data_member(w->out, "listings"), '[');
	VEC_EACH(listing, &listings) {
		size_t shown = MIN(listing->line_count, room);
		room -= shown;
		omitted += listing->line_count - shown;
		if (!shown)
			continue;
		put_char(data_item(w->out), '{');
		data_name(data_member(w->out, "file"), profile_text(w->profile, listing->file), LONGEST_NAME);
		data_text(data_member(w->out, "remark"), listing->remark);
		put_char(data_member(w->out, "lines"), '[');
		for (size_t i = 0; i < shown; i++)
			put_line(w, &listing->lines[i]);
		put_string(w->out, "]}");
	}
	put_format(w->out, "],\"omittedLines\":%zu", omitted);
	w->annotated += listings.len > 0;
	w->source_bytes += w->out->used - start;
}

static void put_function(struct writer *w, size_t row)
{
	function_id id = hotspot_function(w->profile, &w->hotspots, row);
	put_char(data_item(w->out), '{');
	put_function_id(w, id);
	put_figures(w, &w->hotspots, row);
	if (w->hotspots.has_calls)
		data_cost(data_member(w->out, "calls"), cell_number(w->hotspots.rows.at[row].calls), "count");
	if (w->calls.first_into) {
		put_neighbours(w, id, true);
		put_neighbours(w, id, false);
	}
	if (w->annotated < MOST_ANNOTATED && w->source_bytes < SOURCE_BYTES)
		put_listings(w, id, hotspot_figures(&w->hotspots, row));
	put_char(w->out, '}');
}

static void put_functions(struct writer *w)
{
	struct output *out = w->out;
	SCOPED_VEC vec_u32 rows = by_importance(w);
	put_string(data_member(out, "estimated"), w->hotspots.estimated ? "true" : "false");
	put_format(data_member(out, "functionCount"), "%zu,\"functions\":[", w->hotspots.rows.len);
	size_t end = out->used + FUNCTION_BYTES;
	for (size_t i = 0; i < rows.len && out->used + w->names.used < MIN(end + w->source_bytes, PAGE_DATA_BYTES); i++)
		put_function(w, rows.at[i]);
	put_string(out, "],\"names\":{");
	put_bytes(out, w->names.buffer, w->names.used);
	put_char(out, '}');
}

void put_code(struct output *out, struct profile *profile, const struct export_options *options)
{
	event_id events[] = {options->event, 0};
	struct keys keys = KEYS_OF(KEY_FUNCTION);
	struct writer w = {
		profile, event_unit(profile, options->event), {events, options->comparison ? 2 : 1}, .out = out};
	output_open_memory(&w.names);
	put_modules(&w);
	w.hotspots = hotspots_compute(profile, &keys, &w.events, true);
	annotator_init(&w.annotator, profile, options->event, &options->source_folders);
	if (profile->has & WITH_STACKS) // last: lines have exact inclusive costs only while there are stacks
		w.calls = calls_compute(profile, options->event);
	w.named = arena_array(&w.arena, profile->functions.len, sizeof *w.named);
	put_functions(&w);

	hotspots_deinit(&w.hotspots);
	call_list_deinit(&w.calls);
	annotator_deinit(&w.annotator);
	output_deinit(&w.names);
	arena_deinit(&w.arena);
}
