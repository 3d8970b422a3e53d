#include "analyses/calls.h"

#include "analyses/pick.h"
#include "analyses/top.h"
#include "model/base/sort.h"
#include "model/graph.h"

// Calls on one line are one call, and must be so before a recursive stack is counted.
static void join_sites_on_one_line(struct profile *profile)
{
	SCOPED(keyset_deinit) struct keyset lines = {0};
	SCOPED_VEC vec_u32 first_on_line = {0};
	SCOPED_FREE location_id *joined = mem_alloc(profile->locations.len, sizeof *joined);
	for (location_id id = 0; id < profile->locations.len; id++) {
		const struct location *at = &profile->locations.at[id];
		uint32_t key[] = {at->function, at->file, at->line}, line = keyset_intern(&lines, key, sizeof key);
		if (line == first_on_line.len)
			vec_push(&first_on_line, id);
		joined[id] = first_on_line.at[line];
	}
	VEC_EACH(frame, &profile->samples.frames)
		*frame = joined[*frame];
}

static void index_calls(const struct call_list *list, const vec_keyed *order, size_t functions, bool by_callee,
			uint32_t **first, uint32_t **calls)
{
	*first = mem_zeroed(functions + 2, sizeof **first);
	*calls = mem_alloc(order->len, sizeof **calls);
	VEC_EACH(call, &list->calls)
		(*first)[(by_callee ? call->callee : call->caller) + 2]++;
	for (size_t f = 2; f < functions + 2; f++)
		(*first)[f] += (*first)[f - 1];
	VEC_EACH(rank, order) {
		const struct call *call = &list->calls.at[rank->value];
		(*calls)[(*first)[(by_callee ? call->callee : call->caller) + 1]++] = (uint32_t)rank->value;
	}
}

static uint32_t *number_cycles(const struct profile *profile)
{
	SCOPED(components_deinit) struct components components = graph_components(profile);
	SCOPED_FREE uint32_t *numbers = mem_zeroed(components.sizes.len, sizeof *numbers);
	uint32_t *cycle_of = mem_alloc(profile->functions.len, sizeof *cycle_of), count = 0;
	for (size_t i = components.sizes.len; i--;)
		numbers[i] = components.sizes.at[i] > 1 ? ++count : 0;
	for (size_t f = 0; f < profile->functions.len; f++)
		cycle_of[f] = numbers[components.of_function[f]];
	return cycle_of;
}

struct call_list calls_compute(struct profile *profile, event_id event)
{
	if (profile->shape == SHAPE_STACKS)
		join_sites_on_one_line(profile);
	graph_from_stacks(profile, CHARGE_EVERY_ARC);
	struct call_list list = {.cycle_of = number_cycles(profile)};
	SCOPED(keyset_deinit) struct keyset known = {0};
	for (size_t i = 0; i < profile->arcs.len; i++) {
		const struct arc *arc = &profile->arcs.at[i];
		struct tally cost = profile_arc_cost(profile, i, event);
		if (!arc->site || !(cost.cost || (profile->has & WITH_CALLS && arc->calls)))
			continue;
		struct call key = {graph_caller(profile, arc), graph_callee(profile, arc), file_at(profile, arc->site),
				   profile->locations.at[arc->site].line};
		uint32_t id = keyset_intern(&known, &key, offsetof(struct call, cost));
		if (id == list.calls.len)
			vec_push(&list.calls, key);
		profile_sum(profile, &list.calls.at[id].cost.cost, cost.cost);
		list.calls.at[id].cost.samples += cost.samples;
		list.calls.at[id].calls += arc->calls;
	}
	SCOPED_VEC vec_keyed order = {0};
	for (size_t i = 0; i < list.calls.len; i++)
		vec_push(&order, (struct keyed){~list.calls.at[i].cost.cost, i});
	sort_keyed(order.at, order.len);
	index_calls(&list, &order, profile->functions.len, true, &list.first_into, &list.into);
	index_calls(&list, &order, profile->functions.len, false, &list.first_out, &list.out);
	return list;
}

void call_list_deinit(struct call_list *list)
{
	vec_free(&list->calls);
	free(list->first_into);
	free(list->into);
	free(list->first_out);
	free(list->out);
	free(list->cycle_of);
}

struct writer {
	const struct profile *profile;
	const struct calls_options *options;
	const struct call_list *list;
	struct report *report;
	struct table *table;
	function_id function; // that the rows are about
};

static void add_columns(struct table *table, const char *unit)
{
	table_add_column(table, "function", NULL, VALUE_TEXT);
	table_add_column(table, "module", NULL, VALUE_TEXT);
	table_add_column(table, "relation", NULL, VALUE_TEXT);
	table_add_column(table, "other", NULL, VALUE_TEXT);
	table_add_column(table, "other_module", NULL, VALUE_TEXT);
	table_add_column(table, "cycle", NULL, VALUE_ID);
	table_add_column(table, "file", NULL, VALUE_TEXT);
	table_add_column(table, "line", NULL, VALUE_ID);
	table_add_column(table, NULL, "Call site", VALUE_TEXT);
	table_add_column(table, NULL, "", VALUE_TEXT);
	table_add_column(table, NULL, "Function", VALUE_NAME);
	table->key_count = table->columns.len;
	table_add_cost_column(table, "inclusive", "Inclusive", unit);
	table_add_column(table, "inclusive_percent", "%", VALUE_PERCENT);
	table_add_cost_column(table, "self", "Self", unit);
	table_add_column(table, "inclusive_samples", NULL, VALUE_COUNT);
	table_add_column(table, "calls", "Calls", VALUE_COUNT);
}

static void put_function(struct writer *w, function_id id)
{
	const struct function *function = &w->profile->functions.at[id];
	table_put(w->table, cell_string(w->profile, function->name));
	table_put(w->table, cell_string(w->profile, w->profile->modules.at[function->module].name));
}

// The function's own row has no relation for people, and no call site.
static void put_row(struct writer *w, const char *relation, const char *for_people, function_id other,
		    const struct call *call, struct cell self)
{
	const struct profile *profile = w->profile;
	const struct event *event = &profile->events.at[w->options->event];
	struct arena *arena = &w->report->arena;
	uint32_t cycle = w->list->cycle_of[other];
	const char *title = function_title(profile, other, arena);
	struct cell name = cell_text(cycle ? arena_printf(arena, "%s <cycle %u>", title, cycle) : title);
	name.indent = for_people ? 2 : 0;
	put_function(w, w->function);
	table_put(w->table, cell_text(relation));
	put_function(w, other);
	table_put(w->table, cell_if(cycle, cycle));
	table_put(w->table, cell_string(profile, call->file));
	table_put(w->table, cell_if(call->line, call->line));
	table_put(w->table, cell_text(!call->line ? NULL
						  : arena_printf(arena, "%s:%u",
								 text_base_name(profile->strings.at[call->file]).ptr,
								 call->line)));
	table_put(w->table, cell_text(for_people));
	table_put(w->table, name);
	table_put(w->table, cell_number(call->cost.cost));
	table_put(w->table, cell_percent(call->cost.cost, event->total.cost));
	table_put(w->table, self);
	table_put(w->table, cell_if(event->counts_samples && call->cost.samples, call->cost.samples));
	table_put(w->table, cell_if(profile->has & WITH_CALLS, call->calls));
}

static void put_neighbours(struct writer *w, bool callers)
{
	const uint32_t *first = callers ? w->list->first_into : w->list->first_out,
		       *calls = callers ? w->list->into : w->list->out;
	size_t count = first[w->function + 1] - first[w->function];
	size_t shown = w->options->most_neighbours ? MIN(count, w->options->most_neighbours) : count;
	for (size_t i = 0; i < shown; i++) {
		const struct call *call = &w->list->calls.at[calls[first[w->function] + i]];
		put_row(w, callers ? "caller" : "callee", callers ? "from" : "calls",
			callers ? call->caller : call->callee, call, UNKNOWN_CELL);
	}
	if (shown == count)
		return;
	for (size_t column = 0; column < w->table->columns.len; column++)
		table_put(w->table, UNKNOWN_CELL);
	struct cell *name = &w->table->cells.at[w->table->cells.len - w->table->columns.len + w->table->key_count - 1];
	*name = cell_text(
		arena_printf(&w->report->arena, "(%zu more %s)", count - shown, callers ? "callers" : "callees"));
	name->indent = 2;
}

bool calls_report(struct profile *profile, const struct calls_options *options, struct report *report,
		  struct error *err)
{
	if (!profile_require(profile, WITH_STACKS, err))
		return false;
	SCOPED(call_list_deinit) struct call_list list = calls_compute(profile, options->event);
	SCOPED(hotspots_deinit)
	struct hotspots hotspots = hotspots_of(profile, KEYS_OF(KEY_FUNCTION), options->event, true);
	SCOPED_VEC vec_u32 order = hotspots_order(&hotspots, ORDER_SELF);
	if (!pick_functions(profile, &hotspots, &options->patterns, &order, err))
		return false;

	report_begin(report, profile, options->event);
	struct writer w = {profile, options, &list, report, report_add_table(report, "rows", "")};
	add_columns(w.table, event_unit(profile, options->event));
	for (size_t i = 0, shown = table_limit(w.table, order.len, options->limit); i < shown; i++) {
		const struct figures *figures = hotspot_figures(&hotspots, order.at[i]);
		struct call whole = {.cost.cost = figures->inclusive, .calls = hotspots.rows.at[order.at[i]].calls};
		size_t first_row = table_rows(w.table);
		w.function = hotspot_function(profile, &hotspots, order.at[i]);
		put_neighbours(&w, true);
		table_set_look(w.table, (struct row_look){.style = ROW_STRONG});
		w.table->looks.at[first_row].gap_before = true;
		put_row(&w, "self", NULL, w.function, &whole, cell_number(figures->self.cost));
		put_neighbours(&w, false);
	}
	if (profile->estimated)
		report_remark(
			report,
			"The costs of calls are estimates, which take every call of a function to cost the same.");
	return true;
}
