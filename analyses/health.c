#include "analyses/health.h"

#include "model/units.h"

// Percentages from which a report mentions them.
static const double NOTABLE_LOSS = 1, NOTABLE_BREAKAGE = 5, NOTABLE_NAMELESSNESS = 5, NOTABLE_MODULE = 1;

static void rank_module(struct health *health, struct unnamed_module candidate)
{
	for (size_t i = 0; i < COUNT_OF(health->least_named); i++) {
		struct unnamed_module held = health->least_named[i];
		if (candidate.cost > held.cost) {
			health->least_named[i] = candidate;
			candidate = held;
		}
	}
}

// By stack: whether its leaf has no name. Each table is read in order, where samples would jump all over them.
static bool *stacks_without_names(const struct profile *profile)
{
	SCOPED_FREE bool *by_location = mem_alloc(profile->locations.len, sizeof *by_location);
	for (location_id location = 0; location < profile->locations.len; location++)
		by_location[location] = profile_function_at(profile, location)->unnamed;
	bool *by_stack = mem_alloc(profile->samples.stacks.len, sizeof *by_stack);
	for (stack_id stack = 0; stack < profile->samples.stacks.len; stack++)
		by_stack[stack] = by_location[*samples_frames(&profile->samples, stack)];
	return by_stack;
}

struct health health_of(const struct profile *profile, event_id event)
{
	struct health health = {.knows_stacks =
					profile->shape == SHAPE_STACKS && profile->needs & profile->has & WITH_STACKS};
	SCOPED_FREE uint64_t *unnamed_in = mem_zeroed(profile->modules.len, sizeof *unnamed_in);
	SCOPED_FREE bool *unnamed = stacks_without_names(profile);
	VEC_EACH(sample, &profile->samples.rows) {
		if (sample->event != event)
			continue;
		if (sample->flags & SAMPLE_IDLE) {
			health.idle += sample->weight;
			continue;
		}
		health.busy += sample->weight;
		health.broken += sample->flags & (SAMPLE_BROKEN | SAMPLE_TRUNCATED) ? sample->weight : 0;
		health.truncated += sample->flags & SAMPLE_TRUNCATED ? sample->weight : 0;
		if (unnamed[sample->stack]) {
			health.unnamed += sample->weight;
			unnamed_in[profile->locations.at[profile_leaf(profile, sample)].module] += sample->weight;
		}
	}
	for (module_id module = 0; module < profile->modules.len; module++)
		rank_module(&health, (struct unnamed_module){module, unnamed_in[module]});

	double kept = 0;
	VEC_EACH(each, &profile->events)
		kept += each->derived ? 0 : (double)each->total.samples;
	kept = profile->sample_count != NO_COUNT ? (double)profile->sample_count : kept;
	if (profile->lost && profile->lost != NO_COUNT)
		health.lost_percent = 100 * (double)profile->lost / ((double)profile->lost + kept);
	return health;
}

void health_remark(const struct health *health, const struct profile *profile, struct report *report)
{
	if (profile->partial)
		report_remark(report, "Partial: the capture is cut or unfinished, and only its whole records count.");
	if (health->lost_percent >= NOTABLE_LOSS)
		report_remark(report,
			      "Lost: %s samples or events (%.1f%%); record with larger buffers or at a lower rate.",
			      figure_count(profile->lost).text, health->lost_percent);

	double broken = health_percent(health, health->broken);
	if (health->knows_stacks && broken >= NOTABLE_BREAKAGE)
		report_remark(report, "Broken stacks: %.1f%% of the cost, so inclusive costs are too low; %s.", broken,
			      profile->stack_advice ? profile_text(profile, profile->stack_advice)
			      : health->truncated * 2 > health->broken
				      ? "keep more of the stack, as with perf record --call-graph dwarf,32768"
				      : "build with -fno-omit-frame-pointer, or use perf record --call-graph dwarf");
}

void health_remark_on_names(const struct health *health, const struct profile *profile, struct report *report)
{
	const struct module *module = &profile->modules.at[health->least_named[0].module];
	double unnamed = health_percent(health, health->unnamed);
	if (unnamed >= NOTABLE_NAMELESSNESS)
		report_remark(report, "No names: %.1f%% of the cost, most of it in %s; %s.", unnamed,
			      module->name ? profile_text(profile, module->name) : "no known module",
			      module->kind != MODULE_NAMED || module->problem
				      ? "give binaries and their debug files with --symbols"
				      : "the capture does not say what ran there");
}

void health_note_missing_files(const struct health *health, struct profile *profile)
{
	for (size_t i = 0; i < COUNT_OF(health->least_named); i++) {
		const struct module *module = &profile->modules.at[health->least_named[i].module];
		if (module->problem && health_percent(health, health->least_named[i].cost) >= NOTABLE_MODULE)
			profile_note(profile, "%s: %s", profile_text(profile, module->name),
				     profile_text(profile, module->problem));
	}
}
