#include "analyses/compare/gate.h"

#include "analyses/health.h"
#include "analyses/pattern.h"
#include "analyses/pick.h"
#include "model/units.h"

const char *outcome_name(enum outcome outcome)
{
	return outcome == OUTCOME_PASS ? "pass" : outcome == OUTCOME_REGRESSION ? "regression" : "inconclusive";
}

static void add_finding(struct gate *gate, struct finding finding)
{
	// The gate outlives the profiles that these lie in.
	finding.subject = arena_text(&gate->arena, text_of(finding.subject));
	finding.file = finding.file ? arena_text(&gate->arena, text_of(finding.file)) : NULL;
	gate->outcome = MAX(gate->outcome, finding.outcome);
	vec_push(&gate->findings, finding);
}

static void check_health_limit(struct gate *gate, const char *name, const char *what, double percent, double most)
{
	if (most < 0)
		return;
	add_finding(gate, (struct finding){percent > most ? OUTCOME_REGRESSION : OUTCOME_PASS, "health",
					   arena_printf(&gate->arena, "%s in %s", what, name),
					   arena_printf(&gate->arena, "%.2f%%; the limit is %g%%", percent, most)});
}

bool gate_check_health(struct gate *gate, const struct rules *rules, struct run run, const char *name,
		       struct error *err)
{
	if (!rules->path)
		return true;
	struct health health = health_of(run.profile, run.event);
	if (rules->most_broken_percent >= 0 && !health.knows_stacks)
		return fail(err, "%s: health.max_broken_percent: %s has no stacks to judge; drop that limit",
			    rules->path, name);
	check_health_limit(gate, name, "lost samples", health.lost_percent, rules->most_lost_percent);
	check_health_limit(gate, name, "cost without names", health_percent(&health, health.unnamed),
			   rules->most_unnamed_percent);
	check_health_limit(gate, name, "broken stacks", health_percent(&health, health.broken),
			   rules->most_broken_percent);
	return true;
}

static const char *movement(struct gate *gate, const struct comparison *c, uint64_t base, uint64_t new)
{
	const char *unit = event_unit(&c->profile, 0);
	const char *text =
		arena_printf(&gate->arena, "from %s to %s", figure_cost(base, unit).text, figure_cost(new, unit).text);
	return base ? arena_printf(&gate->arena, "%s (%+.1f%%)", text,
				   100 * ((double)new - (double)base) / (double)base)
		    : text;
}

static struct finding finding_at(const struct comparison *c, const struct keys *keys, location_id location)
{
	const struct function *function = profile_function_at(&c->profile, location);
	bool by_line = keys->bits & KEY_BIT(KEY_LINE);
	string_id file = by_line                              ? file_at(&c->profile, location)
			 : keys->bits & KEY_BIT(KEY_FUNCTION) ? function->file
							      : 0;
	return (struct finding){.file = file ? profile_text(&c->profile, file) : NULL,
				.line = by_line ? c->profile.locations.at[location].line : function->line};
}

static void add_verdict(struct gate *gate, const struct comparison *c, const struct change *change,
			struct finding finding)
{
	finding.kind = "comparison";
	finding.outcome = change->verdict == VERDICT_REGRESSED ? OUTCOME_REGRESSION
			  : change->verdict == VERDICT_SUSPECT ? OUTCOME_INCONCLUSIVE
							       : OUTCOME_PASS;
	const char *cure = finding.outcome != OUTCOME_INCONCLUSIVE ? ""
			   : c->method == METHOD_SINGLE
				   ? "; five runs a side, alternated, in a folder each, would settle it"
				   : "; more runs on both sides would settle it";
	finding.message = arena_printf(&gate->arena, "%s: %s%s", verdict_name(change->verdict),
				       movement(gate, c, change->base, change->new), cure);
	add_finding(gate, finding);
}

static void check_comparison(struct gate *gate, const struct comparison *c)
{
	VEC_EACH(row, &c->order) {
		if (c->changes.at[*row].verdict == VERDICT_SAME)
			break;
		struct finding finding = finding_at(c, &c->options.keys, c->hotspots.rows.at[*row].place.location);
		finding.subject = comparison_label(c, *row, &gate->arena);
		add_verdict(gate, c, &c->changes.at[*row], finding);
	}
	const struct change *total = comparison_total(c);
	if (total->new >= total->base - total->base / 2) {
		add_verdict(gate, c, total, (struct finding){.subject = "total"});
		return;
	}
	add_finding(gate, (struct finding){OUTCOME_INCONCLUSIVE, "comparison", "total",
					   arena_printf(&gate->arena,
							"fell by more than half, %s; check that the workload ran to "
							"its end, and if it did, store a new baseline",
							movement(gate, c, total->base, total->new))});
}

// A budget with its `most` in the event's unit.
static void hold_to(struct gate *gate, const struct comparison *c, const struct budget *budget, uint64_t base,
		    uint64_t new, struct finding finding)
{
	const char *unit = event_unit(&c->profile, 0);
	struct arena *arena = &gate->arena;
	finding.kind = "budget";
	if (budget->most >= 0) {
		finding.outcome = (double)new > budget->most ? OUTCOME_REGRESSION : OUTCOME_PASS;
		finding.message = arena_printf(arena, "%s; %s allows %s", figure_cost(new, unit).text, budget->place,
					       figure_cost((uint64_t)MIN(budget->most, 0x1p63), unit).text);
		add_finding(gate, finding);
	}
	if (budget->most_percent >= 0) {
		double percent = cell_percent(new, MAX(comparison_total(c)->new, 1)).real;
		finding.outcome = percent > budget->most_percent ? OUTCOME_REGRESSION : OUTCOME_PASS;
		finding.message = arena_printf(arena, "%.2f%% of the total; %s allows %g%%", percent, budget->place,
					       budget->most_percent);
		add_finding(gate, finding);
	}
	if (budget->most_increase_percent >= 0) {
		finding.outcome = ((double)new - (double)base) * 100 > (double)base * budget->most_increase_percent
					  ? OUTCOME_REGRESSION
					  : OUTCOME_PASS;
		finding.message = arena_printf(arena, "%s; %s allows +%g%%", movement(gate, c, base, new),
					       budget->place, budget->most_increase_percent);
		add_finding(gate, finding);
	}
}

static bool hold_matches_to(struct gate *gate, struct comparison *c, const struct budget *budget, struct error *err)
{
	struct profile *profile = &c->profile;
	struct keys keys = KEYS_OF(budget->function ? KEY_FUNCTION : KEY_MODULE);
	SCOPED(pattern_deinit) struct pattern function = {0}, module = {0};
	if (!pattern_init(&function, budget->function ? budget->function : "", err) ||
	    !pattern_init(&module, budget->module ? budget->module : "", err))
		return false;
	SCOPED(hotspots_deinit) struct hotspots hotspots = hotspots_compute(profile, &keys, &c->runs, true);
	size_t matches = 0;
	for (size_t row = 0; row < hotspots.rows.len; row++) {
		struct place place = hotspots.rows.at[row].place;
		function_id id = hotspot_function(profile, &hotspots, row);
		if (!pattern_matches_function(&function, profile, id) ||
		    !pattern_matches(&module, profile->strings.at[module_name_at(profile, place.location)]))
			continue;
		struct finding finding = finding_at(c, &keys, place.location);
		finding.subject = budget->function ? function_title(profile, id, &gate->arena)
						   : key_label(KEY_MODULE, profile, place, &gate->arena);
		const struct figures *figures = hotspot_figures(&hotspots, row);
		hold_to(gate, c, budget, comparison_mean(c, figures, true, budget->inclusive),
			comparison_mean(c, figures, false, budget->inclusive), finding);
		// What only the baseline has may have been renamed, and its budget would hold nothing.
		matches += comparison_mean(c, figures, false, true) || !comparison_mean(c, figures, true, true);
	}
	return pattern_finished(&function, err) && pattern_finished(&module, err) &&
	       (matches || fail(err,
				"the pattern %s matches no %s%s of the new side; write names as diff shows them, "
				"without versions and clone suffixes, or drop the budget",
				budget->function ? budget->function : budget->module, key_name(keys.at[0]),
				budget->function && budget->module ? " in that module" : ""));
}

static bool check_budget(struct gate *gate, struct comparison *c, struct budget budget, struct error *err)
{
	const char *unit = event_unit(&c->profile, 0);
	if (budget.most_increase_percent >= 0 && !c->base_count)
		return fail(err, "max_increase_percent needs something to compare with; give --baseline");
	if (budget.most_unit && !strcmp(budget.most_unit, "ns") && unit_in_ns(unit))
		budget.most /= (double)unit_in_ns(unit);
	else if (budget.most_unit && strcmp(budget.most_unit, unit))
		return fail(err, "max is in %s, and %s is not; give a plain number", budget.most_unit,
			    event_name(&c->profile, 0));
	if (budget.function || budget.module)
		return hold_matches_to(gate, c, &budget, err);
	hold_to(gate, c, &budget, comparison_total(c)->base, comparison_total(c)->new,
		(struct finding){.subject = "total"});
	return true;
}

bool gate_check_costs(struct gate *gate, const struct rules *rules, struct comparison *comparison, struct error *err)
{
	if (comparison->base_count)
		check_comparison(gate, comparison);
	VEC_EACH(budget, &rules->budgets) {
		if (!check_budget(gate, comparison, *budget, err)) {
			error_prefix(err, arena_printf(&gate->arena, "%s: %s", rules->path, budget->place));
			return false;
		}
	}
	return true;
}

void gate_deinit(struct gate *gate)
{
	vec_free(&gate->findings);
	arena_deinit(&gate->arena);
}

void gate_report(const struct gate *gate, struct report *report)
{
	static const char *const headlines[] = {
		[OUTCOME_PASS] = "Pass", [OUTCOME_INCONCLUSIVE] = "Inconclusive", [OUTCOME_REGRESSION] = "Regression"};
	report->heading = arena_printf(&report->arena, "%s. %s", headlines[gate->outcome], report->heading);
	report_add_field(report, NULL, (struct column){"verdict"}, cell_text(outcome_name(gate->outcome)));
	struct table *table = report_add_table(report, "findings", "");
	table_add_column(table, "verdict", "Finding", VALUE_TEXT);
	table_add_column(table, "kind", NULL, VALUE_TEXT);
	table_add_column(table, "subject", "Subject", VALUE_NAME);
	table_add_column(table, "message", "", VALUE_PROSE);
	VEC_EACH(finding, &gate->findings) {
		if (finding->outcome == OUTCOME_PASS)
			continue;
		table_set_look(
			table,
			(struct row_look){.style = finding->outcome == OUTCOME_REGRESSION ? ROW_BAD : ROW_DOUBTFUL});
		table_put(table, cell_text(outcome_name(finding->outcome)));
		table_put(table, cell_text(finding->kind));
		table_put(table, cell_text(finding->subject));
		table_put(table, cell_text(finding->message));
	}
}
