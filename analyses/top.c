#include "analyses/top.h"

#include "analyses/rates.h"
#include "model/units.h"

void report_begin(struct report *report, const struct profile *profile, event_id id)
{
	const struct event *event = &profile->events.at[id];
	const char *unit = event_unit(profile, id);
	report_add_field(report, NULL, (struct column){"event"}, cell_string(profile, event->name));
	report_add_field(report, NULL, (struct column){"unit"}, cell_text(unit));
	report_add_field(report, NULL, (struct column){"total", NULL, VALUE_COST, unit},
			 cell_number(event->total.cost));
	report_add_field(report, NULL, (struct column){"partial", NULL, VALUE_FLAG}, cell_number(profile->partial));

	struct arena *arena = &report->arena;
	const char *heading = event_name(profile, id);
	if (event->description && event->description != event->name)
		heading = arena_printf(arena, "%s (%s)", heading, profile_text(profile, event->description));
	heading = arena_printf(arena, "%s: %s", heading, figure_cost(event->total.cost, unit).text);
	if (strcmp(unit, "count") && strcmp(unit, "bytes") && !unit_in_ns(unit))
		heading = arena_printf(arena, "%s %s", heading, unit);
	if (event->counts_samples)
		heading = arena_printf(arena, "%s in %s sample%s", heading, figure_count(event->total.samples).text,
				       event->total.samples == 1 ? "" : "s");
	report->heading = heading;
}

struct top {
	struct profile *profile;
	const struct top_options *options;
	size_t chosen_count; // the first so many events are shown; the rest only feed rates
	vec_event events;
	vec_rate rates;
	struct hotspots hotspots;
	struct map module_costs;
	struct report *report;
	struct table *table;
};

static bool lies_in_one_module(const struct keys *keys)
{
	return keys->bits & (KEY_BIT(KEY_FUNCTION) | KEY_BIT(KEY_ADDRESS)) ||
	       (keys->bits & KEY_BIT(KEY_MODULE) && keys->len > 1);
}

static uint64_t *module_cost(struct top *top, const struct hotspot *row)
{
	return map_at(&top->module_costs, module_name_at(top->profile, row->place.location));
}

static void add_columns(struct top *top)
{
	struct table *table = top->table;
	const char *unit = event_unit(top->profile, top->events.at[0]);
	const struct event *event = &top->profile->events.at[top->events.at[0]];
	bool by_frame = top->options->keys.bits & FRAME_KEYS, several = top->chosen_count > 1;
	bool modules_shown = top->options->keys.bits & KEY_BIT(KEY_MODULE);
	keys_add_columns(&top->options->keys, table);
	table_add_cost_column(table, "self",
			      several    ? event_name(top->profile, top->events.at[0])
			      : by_frame ? "Self"
					 : "Cost",
			      unit);
	table_add_column(table, "self_percent", "%", VALUE_PERCENT);
	table_add_column(table, NULL, several ? NULL : "", VALUE_BAR);
	table_add_cost_column(table, "inclusive", by_frame ? "Inclusive" : NULL, unit);
	table_add_column(table, "inclusive_percent", by_frame ? "%" : NULL, VALUE_PERCENT);
	table_add_column(table, "samples", event->total.samples != event->total.cost ? "Samples" : NULL, VALUE_COUNT);
	table_add_column(table, "calls", "Calls", VALUE_COUNT);
	table_add_column(table, "module_percent", modules_shown ? "Of module" : NULL, VALUE_PERCENT);
	for (size_t i = 1; i < top->chosen_count; i++) {
		const char *name = event_name(top->profile, top->events.at[i]);
		unit = event_unit(top->profile, top->events.at[i]);
		table_add_cost_column(table, arena_printf(&top->report->arena, "self:%s", name), name, unit);
		table_add_column(table, NULL, "%", VALUE_PERCENT);
		table_add_cost_column(table, arena_printf(&top->report->arena, "inclusive:%s", name), NULL, unit);
	}
	VEC_EACH(rate, &top->rates)
		vec_push(&table->columns, rate->column);
}

static void add_row(struct top *top, size_t index)
{
	struct table *table = top->table;
	const struct hotspot *row = &top->hotspots.rows.at[index];
	const struct figures *figures = hotspot_figures(&top->hotspots, index);
	const struct event *event = &top->profile->events.at[top->events.at[0]];
	bool inclusive = top->hotspots.has_inclusive;
	keys_put_cells(&top->options->keys, top->profile, row->place, top->report, table);
	table_put(table, cell_number(figures->self.cost));
	table_put(table, cell_percent(figures->self.cost, event->total.cost));
	table_put(table, cell_percent(figures->self.cost, event->total.cost));
	table_put(table, cell_if(inclusive, figures->inclusive));
	table_put(table, cell_percent(figures->inclusive, inclusive ? event->total.cost : 0));
	table_put(table, cell_if(event->counts_samples, figures->self.samples));
	table_put(table, cell_if(top->hotspots.has_calls, row->calls));
	table_put(table, cell_percent(figures->self.cost, *module_cost(top, row)));
	for (size_t i = 1; i < top->chosen_count; i++) {
		table_put(table, cell_number(figures[i].self.cost));
		table_put(table,
			  cell_percent(figures[i].self.cost, top->profile->events.at[top->events.at[i]].total.cost));
		table_put(table, cell_if(inclusive, figures[i].inclusive));
	}
	VEC_EACH(rate, &top->rates)
		table_put(table, rate_cell(rate, figures));
}

// Numbers within names count as numbers, so CPU 2 comes before CPU 10.
static int by_label(const void *a, const void *b, void *labels)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
	int order = strverscmp(((const char **)labels)[x], ((const char **)labels)[y]);
	return order ? order : COMPARE(x, y);
}

static void sort_by_name(struct top *top, vec_u32 *order)
{
	struct arena *arena = &top->report->arena;
	const char **labels = arena_array(arena, top->hotspots.rows.len, sizeof *labels);
	VEC_EACH(row, order) {
		labels[*row] = "";
		for (size_t i = 0; i < top->options->keys.len; i++) {
			const char *label = key_label(top->options->keys.at[i], top->profile,
						      top->hotspots.rows.at[*row].place, arena);
			labels[*row] = i ? arena_printf(arena, "%s\t%s", labels[*row], label) : label;
		}
	}
	vec_sort_with(order, by_label, labels);
}

// A row that only a rate's events reach has nothing to show.
static void drop_rate_only_rows(struct top *top, vec_u32 *order)
{
	size_t kept = 0;
	VEC_EACH(row, order) {
		bool shown = top->events.len == top->chosen_count || top->hotspots.rows.at[*row].calls;
		const struct figures *figures = hotspot_figures(&top->hotspots, *row);
		for (size_t i = 0; i < top->chosen_count; i++)
			shown |= figures[i].inclusive || figures[i].self.samples;
		if (shown)
			order->at[kept++] = *row;
	}
	order->len = kept;
}

void top_report(struct profile *profile, const vec_event *events, const struct top_options *options,
		struct report *report)
{
	struct top top = {.profile = profile, .options = options, .chosen_count = events->len, .report = report};
	vec_append(&top.events, events->at, events->len);
	top.rates = rates_find(profile, &top.events);
	top.hotspots = hotspots_compute(profile, &options->keys, &top.events, !options->self_only);
	for (size_t i = 0; i < top.hotspots.rows.len && lies_in_one_module(&options->keys); i++)
		*module_cost(&top, &top.hotspots.rows.at[i]) += hotspot_figures(&top.hotspots, i)->self.cost;

	bool sees_all = options->order == ORDER_NAME || top.events.len > top.chosen_count;
	SCOPED_VEC vec_u32 order = hotspots_first(&top.hotspots, options->order, sees_all ? 0 : options->limit);
	drop_rate_only_rows(&top, &order);
	if (options->order == ORDER_NAME)
		sort_by_name(&top, &order);
	report_begin(report, profile, events->at[0]);
	report_add_field(report, NULL, (struct column){"estimated", NULL, VALUE_FLAG},
			 cell_number(top.hotspots.estimated));
	top.table = report_add_table(report, "rows", "");
	add_columns(&top);
	for (size_t i = 0, shown = table_limit(top.table, sees_all ? order.len : top.hotspots.rows.len, options->limit);
	     i < shown; i++)
		add_row(&top, order.at[i]);
	if (top.hotspots.estimated && top.hotspots.has_inclusive)
		report_remark(report,
			      "Inclusive costs are estimates: this format records single calls, not whole stacks.");

	vec_free(&top.events);
	vec_free(&top.rates);
	hotspots_deinit(&top.hotspots);
	map_deinit(&top.module_costs);
}
