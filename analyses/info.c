#include "analyses/info.h"

#include <ctype.h>

#include "analyses/health.h"
#include "model/base/sort.h"
#include "model/units.h"

static void add_field(struct report *report, const char *key, const char *title, enum value_type type, struct cell cell)
{
	report_add_field(report, NULL, (struct column){key, title, type, "ns"}, cell);
}

// "lost_events" reads "Lost events".
static const char *title_for(struct report *report, const char *prefix, const char *key)
{
	char *title = arena_printf(&report->arena, "%s%s", prefix,
				   !strcmp(key, "os")    ? "OS"
				   : !strcmp(key, "cpu") ? "CPU"
							 : key);
	for (char *c = title; *c; c++)
		*c = *c == '_' || *c == '.' ? ' ' : *c;
	*title = (char)toupper((uint8_t)*title);
	return title;
}

static void add_counters(const struct profile *profile, const vec_counter *counters, const char *group,
			 const char *prefix, struct report *report)
{
	vec_push(&report->groups, group);
	VEC_EACH(counter, counters) {
		const char *name = profile_text(profile, counter->name);
		struct text words = text_of(name);
		bool is_time = text_ends(words, "_ns");
		words.len -= is_time ? strlen("_ns") : 0;
		bool said_above = text_is(words, "cpus") || text_is(words, "samples") || text_is(words, "lost_events");
		const char *title = said_above ? NULL : title_for(report, prefix, arena_text(&report->arena, words));
		report_add_field(report, group, (struct column){name, title, is_time ? VALUE_COST : VALUE_COUNT, "ns"},
				 cell_number(counter->value));
	}
}

static struct cell sample_count(const struct profile *profile)
{
	struct cell sum = cell_if(false, 0);
	VEC_EACH(event, &profile->events) {
		if (event->counts_samples && !event->derived)
			sum = cell_number(sum.number + event->total.samples);
	}
	return profile->sample_count != NO_COUNT ? cell_number(profile->sample_count) : sum;
}

static void add_overview(const struct profile *profile, struct report *report)
{
	bool threads = profile->has & WITH_THREADS;
	add_field(report, "format", "Format", VALUE_TEXT, cell_text(profile->format));
	add_field(report, "shape", NULL, VALUE_TEXT, cell_text(profile->shape == SHAPE_GRAPH ? "graph" : "stacks"));
	add_field(report, "command", "Command", VALUE_TEXT, cell_string(profile, profile->command));
	vec_push(&report->groups, "machine");
	VEC_EACH(fact, &profile->facts) {
		const char *name = profile_text(profile, fact->name);
		report_add_field(report, "machine", (struct column){name, title_for(report, "", name)},
				 cell_string(profile, fact->value));
	}
	add_field(report, "cpus", "CPUs", VALUE_COUNT, cell_if(profile->cpu_count, profile->cpu_count));
	add_field(report, "duration_ns", "Duration", VALUE_COST,
		  cell_if(profile->duration != NO_TIME, profile->duration));
	add_field(report, "start_ns", NULL, VALUE_COST, cell_if(profile->start != NO_TIME, profile->start));
	add_field(report, "processes", "Processes", VALUE_COUNT, cell_if(threads, profile->processes.len - 1));
	add_field(report, "threads", "Threads", VALUE_COUNT, cell_if(threads, profile->threads.len - 1));
	add_field(report, "samples", "Samples", VALUE_COUNT, sample_count(profile));
	add_field(report, "lost", "Lost", VALUE_COUNT, cell_if(profile->lost != NO_COUNT, profile->lost));
	add_field(report, "partial", profile->partial ? "Partial" : NULL, VALUE_FLAG, cell_number(profile->partial));
	add_field(report, "stacks", "Callers recorded", VALUE_FLAG, cell_number(!!(profile->has & WITH_STACKS)));
}

static void add_health(const struct profile *profile, const vec_event *events, struct report *report)
{
	struct health health = events->len ? health_of(profile, events->at[0]) : (struct health){0};
	uint64_t with_stacks = health.knows_stacks ? health.busy : 0;
	const struct field fields[] = {
		{"health",
		 {"lost_percent", NULL, VALUE_PERCENT},
		 profile->lost != NO_COUNT ? cell_real(health.lost_percent) : UNKNOWN_CELL},
		{"health",
		 {"idle_percent", health.idle ? "Idle" : NULL, VALUE_PERCENT},
		 cell_percent(health.idle, health.idle + health.busy)},
		{"health",
		 {"broken_percent", "Broken stacks", VALUE_PERCENT},
		 cell_percent(health.broken, with_stacks)},
		{"health",
		 {"truncated_percent", health.truncated ? "Stacks cut short" : NULL, VALUE_PERCENT},
		 cell_percent(health.truncated, with_stacks)},
		{"health",
		 {"unnamed_percent", "Without names", VALUE_PERCENT},
		 cell_percent(health.unnamed, health.busy)},
	};
	vec_push(&report->groups, "health");
	vec_append(&report->fields, fields, COUNT_OF(fields));
	health_remark(&health, profile, report);
	health_remark_on_names(&health, profile, report);
	if (!health.busy && !health.idle && profile->why_empty)
		report_remark(report, "%s", profile_text(profile, profile->why_empty));
}

static void add_events(const struct profile *profile, struct report *report)
{
	static const char *const kinds[] = {
		[EVENT_SAMPLED] = "sampled", [EVENT_MEASURED] = "measured", [EVENT_EXACT] = "exact"};
	struct table *table = report_add_table(report, "events", "");
	table_add_column(table, "name", "Event", VALUE_TEXT);
	table_add_column(table, "unit", NULL, VALUE_TEXT);
	table_add_column(table, "samples", "Samples", VALUE_COUNT);
	table_add_column(table, "total", NULL, VALUE_COUNT);
	table_add_column(table, NULL, "Total", VALUE_TEXT);
	table_add_column(table, "kind", "Kind", VALUE_TEXT);
	table_add_column(table, "description", "", VALUE_TEXT);
	VEC_EACH(event, &profile->events) {
		if (event->restates)
			continue;
		struct figure total = figure_cost(event->total.cost, profile_text(profile, event->unit));
		table_put(table, cell_string(profile, event->name));
		table_put(table, cell_string(profile, event->unit));
		table_put(table, cell_if(event->counts_samples, event->total.samples));
		table_put(table, cell_number(event->total.cost));
		table_put(table, cell_text(arena_text(&report->arena, text_of(total.text))));
		table_put(table, cell_text(kinds[event->kind]));
		table_put(table, cell_string(profile, event->description));
	}
	const char *formulas = NULL;
	VEC_EACH(formula, &profile->formulas)
		formulas = arena_printf(&report->arena, "%.900s%s%s", formulas ? formulas : "", formulas ? ", " : "",
					profile_text(profile, formula->name));
	add_field(report, "derived_events", "Derived events", VALUE_TEXT, cell_text(formulas));
}

static void add_module_columns(struct table *table, const char *unit)
{
	table_add_column(table, "name", "Module", VALUE_TEXT);
	table_add_column(table, "path", NULL, VALUE_TEXT);
	table_add_column(table, "id", NULL, VALUE_TEXT);
	table_add_column(table, "debug_file", NULL, VALUE_TEXT);
	table_add_column(table, "samples", NULL, VALUE_COUNT);
	table_add_cost_column(table, "self", "Self", unit);
	table_add_column(table, "self_percent", "%", VALUE_PERCENT);
	table_add_column(table, "symbols", NULL, VALUE_TEXT);
	table_add_column(table, "problem", NULL, VALUE_TEXT);
	table_add_column(table, NULL, "Names", VALUE_PROSE);
}

static void add_modules(const struct profile *profile, const vec_event *events, size_t limit, struct report *report)
{
	const struct event event = events->len ? profile->events.at[events->at[0]] : (struct event){0};
	SCOPED_FREE struct tally *costs = mem_zeroed(profile->modules.len, sizeof *costs);
	VEC_EACH(sample, &profile->samples.rows) {
		if (!events->len || sample->event != events->at[0])
			continue;
		struct tally *cost = &costs[profile->locations.at[profile_leaf(profile, sample)].module];
		cost->cost += sample->weight;
		cost->samples += sample->count;
	}
	// A mapping that holds no frame and has no identity is data, such as a stack.
	SCOPED_FREE bool *has_frames = mem_zeroed(profile->modules.len, sizeof *has_frames);
	VEC_EACH(location, &profile->locations)
		has_frames[location->module] = true;
	SCOPED_VEC vec_keyed order = {0};
	for (module_id id = 1; id < profile->modules.len; id++)
		if (has_frames[id] || profile->modules.at[id].identity || profile->modules.at[id].kind == MODULE_PE)
			vec_push(&order, (struct keyed){~costs[id].cost, id});
	sort_keyed(order.at, order.len);

	struct table *table = report_add_table(report, "modules", "");
	add_module_columns(table, profile_text(profile, event.unit));
	order.len = table_limit(table, order.len, limit);
	VEC_EACH(entry, &order) {
		const struct module *module = &profile->modules.at[entry->value];
		struct tally cost = costs[entry->value];
		table_put(table, cell_string(profile, module->name));
		table_put(table, cell_string(profile, module->path));
		table_put(table, cell_string(profile, module->identity));
		table_put(table, cell_string(profile, module->debug_path));
		table_put(table, cell_if(event.counts_samples, cost.samples));
		table_put(table, cell_number(cost.cost));
		table_put(table, cell_percent(cost.cost, event.total.cost));
		table_put(table, cell_string(profile, module->named_from));
		table_put(table, cell_string(profile, module->problem));
		table_put(table, cell_string(profile, module->problem ? module->problem : module->named_from));
	}
}

void info_report(const struct profile *profile, const vec_event *events, size_t limit, struct report *report)
{
	add_overview(profile, report);
	add_health(profile, events, report);
	add_events(profile, report);
	add_counters(profile, &profile->details, "details", "", report);
	add_counters(profile, &profile->skipped, "skipped", "skipped: ", report);
	add_modules(profile, events, limit, report);
}
