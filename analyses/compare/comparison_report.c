#include <math.h>

#include "analyses/compare/comparison.h"
#include "analyses/health.h"
#include "analyses/pick.h"
#include "model/units.h"

const char *comparison_label(const struct comparison *c, size_t row, struct arena *arena)
{
	const char *label = NULL;
	for (size_t i = 0; i < c->options.keys.len; i++) {
		enum key key = c->options.keys.at[i];
		const char *part =
			key == KEY_FUNCTION
				? function_title(&c->profile, hotspot_function(&c->profile, &c->hotspots, row), arena)
				: key_label(key, &c->profile, c->hotspots.rows.at[row].place, arena);
		label = label ? arena_printf(arena, "%s, %s", label, part) : part;
	}
	return label;
}

static struct cell signed_cost(double cost)
{
	return (struct cell){.number = isfinite(cost) ? (uint64_t)fmin(round(fabs(cost)), 0x1p63) : 0,
			     .known = isfinite(cost),
			     .negative = cost <= -0.5};
}

static struct cell relative(double change, uint64_t base)
{
	return cell_real(base ? 100 * change / (double)base : NAN);
}

enum { CHANGE_COLUMNS = 12 };

static void describe_change(const struct comparison *c, const struct change *change, struct arena *arena,
			    struct field fields[static CHANGE_COLUMNS])
{
	const char *unit = event_unit(&c->profile, 0);
	bool compared = c->base_count, repeated = c->method == METHOD_WELCH || c->method == METHOD_PREDICTION;
	struct cell low = relative(change->low, change->base), high = relative(change->high, change->base);
	const char *presence = !compared ? NULL : !change->base ? "added" : !change->new ? "removed" : NULL;
	const char *verdict = compared ? verdict_name(change->verdict) : NULL;
	const char *shown = change->verdict == VERDICT_SAME ? presence
			    : presence                      ? arena_printf(arena, "%s, %s", verdict, presence)
							    : verdict;
	const struct field all[CHANGE_COLUMNS] = {
		{NULL, {"base", "Base", VALUE_COST, unit}, cell_if(compared, change->base)},
		{NULL, {"new", "New", VALUE_COST, unit}, cell_number(change->new)},
		{NULL,
		 {"change", "Change", VALUE_COST_CHANGE, unit},
		 compared ? cell_change(change->base, change->new) : UNKNOWN_CELL},
		{NULL,
		 {"change_percent", "%", VALUE_PERCENT_CHANGE},
		 relative((double)change->new - (double)change->base, change->base)},
		{NULL, {"low", NULL, VALUE_COST_CHANGE, unit}, signed_cost(change->low)},
		{NULL, {"high", NULL, VALUE_COST_CHANGE, unit}, signed_cost(change->high)},
		{NULL,
		 {NULL, "95% interval"},
		 cell_text(low.known ? arena_printf(arena, "%+.1f%% to %+.1f%%", low.real, high.real) : NULL)},
		{NULL,
		 {"detectable", repeated ? "Detectable" : NULL, VALUE_COST_CHANGE, unit},
		 signed_cost(change->detectable)},
		{NULL, {"p_value", NULL, VALUE_REAL}, cell_real(change->p_value)},
		{NULL, {"verdict"}, cell_text(verdict)},
		{NULL, {"presence"}, cell_text(presence)},
		{NULL, {NULL, "Verdict"}, cell_text(shown)},
	};
	memcpy(fields, all, sizeof all);
}

static const char *runs_phrase(size_t count, struct arena *arena)
{
	return count > 1 ? arena_printf(arena, " (mean of %zu runs)", count) : "";
}

static const char *heading_for(const struct comparison *c, struct arena *arena)
{
	const struct change *total = comparison_total(c);
	const char *unit = event_unit(&c->profile, 0), *name = event_name(&c->profile, 0);
	const char *new =
		arena_printf(arena, "%s%s", figure_cost(total->new, unit).text, runs_phrase(c->new_count, arena));
	struct cell percent = relative((double)total->new - (double)total->base, total->base);
	if (!c->base_count)
		return arena_printf(arena, "%s: %s", name, new);
	return arena_printf(arena, "%s%s: from %s%s to %s, %+.1f%%, %s", name,
			    c->options.normalize ? ", scaled to the base" : "", figure_cost(total->base, unit).text,
			    runs_phrase(c->base_count, arena), new, percent.known ? percent.real : 0,
			    verdict_name(total->verdict));
}

static void add_fields(const struct comparison *c, struct report *report)
{
	const struct field fields[] = {
		{NULL, {"event"}, cell_text(event_name(&c->profile, 0))},
		{NULL, {"unit"}, cell_text(event_unit(&c->profile, 0))},
		{NULL, {"cost"}, cell_text(c->options.inclusive ? "inclusive" : "self")},
		{NULL, {"method"}, cell_text(method_name(c->method))},
		{NULL, {"base_runs", NULL, VALUE_COUNT}, cell_number(c->base_count)},
		{NULL, {"new_runs", NULL, VALUE_COUNT}, cell_number(c->new_count)},
		{NULL, {"unmatched_percent", NULL, VALUE_PERCENT}, cell_real(c->unmatched_percent)},
		{NULL, {"partial", NULL, VALUE_FLAG}, cell_number(c->profile.partial)},
	};
	vec_append(&report->fields, fields, COUNT_OF(fields));
	struct field total[CHANGE_COLUMNS];
	describe_change(c, comparison_total(c), &report->arena, total);
	vec_push(&report->groups, "total");
	for (size_t i = 0; i < CHANGE_COLUMNS; i++) {
		total[i].column.title = NULL;
		report_add_field(report, "total", total[i].column, total[i].cell);
	}
}

static void add_remarks(const struct comparison *c, struct report *report)
{
	const struct change *total = comparison_total(c);
	if (c->method == METHOD_SINGLE)
		report_remark(report, "So few runs say nothing of run-to-run spread, so a rise is at most suspect; "
				      "compare folders of five runs each.");
	else if (c->method != METHOD_EXACT && relative(total->detectable, total->base).known)
		report_remark(report, "The total would have had to rise by %.1f%% to count.",
			      relative(total->detectable, total->base).real);
	if (c->unmatched_percent >= 0.05)
		report_remark(report, "Unmatched: %.1f%% of the cost is in rows that only one side has.",
			      c->unmatched_percent);
	struct health health = health_of(&c->profile, 0);
	health_remark(&health, &c->profile, report);
}

void comparison_report(const struct comparison *c, size_t limit, bool only_verdicts, struct report *report)
{
	static const enum row_style styles[] = {
		[VERDICT_REGRESSED] = ROW_BAD, [VERDICT_SUSPECT] = ROW_DOUBTFUL, [VERDICT_IMPROVED] = ROW_GOOD,
		[VERDICT_MOVED] = ROW_PLAIN,   [VERDICT_SAME] = ROW_PLAIN,
	};
	report->heading = heading_for(c, &report->arena);
	add_fields(c, report);
	struct table *table = report_add_table(report, "rows", c->options.inclusive ? "Inclusive cost" : "");
	struct field fields[CHANGE_COLUMNS];
	keys_add_columns(&c->options.keys, table);
	describe_change(c, comparison_total(c), &report->arena, fields);
	for (size_t i = 0; i < CHANGE_COLUMNS; i++)
		vec_push(&table->columns, fields[i].column);

	size_t count = 0;
	while (count < c->order.len && (!only_verdicts || c->changes.at[c->order.at[count]].verdict != VERDICT_SAME))
		count++;
	for (size_t rank = 0, shown = table_limit(table, count, limit); rank < shown; rank++) {
		const struct change *change = &c->changes.at[c->order.at[rank]];
		table_set_look(table, (struct row_look){.style = styles[change->verdict]});
		keys_put_cells(&c->options.keys, &c->profile, c->hotspots.rows.at[c->order.at[rank]].place, report,
			       table);
		describe_change(c, change, &report->arena, fields);
		for (size_t i = 0; i < CHANGE_COLUMNS; i++)
			table_put(table, fields[i].cell);
	}
	add_remarks(c, report);
}
