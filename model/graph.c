#include "model/graph.h"

location_id graph_entry(struct profile *profile, function_id function)
{
	const struct function *of = &profile->functions.at[function];
	return profile_location(profile, function, of->file, of->line, of->entry ? of->entry : NO_ADDRESS);
}

// What saves look-ups while a function's inclusive cost is stated.
struct stated {
	location_id entry;
	uint32_t last_arc; // plus one
};

static uint32_t total_arc(struct profile *profile, struct stated *stated, function_id function, thread_id thread,
			  uint16_t cpu)
{
	struct stated *of = &stated[function];
	const struct arc *last = of->last_arc ? &profile->arcs.at[of->last_arc - 1] : NULL;
	if (!last || last->thread != thread || last->cpu != cpu) {
		of->entry = of->entry ? of->entry : graph_entry(profile, function);
		of->last_arc =
			profile_add_arc(profile, (struct arc){.callee = of->entry, .thread = thread, .cpu = cpu}) + 1;
	}
	return of->last_arc - 1;
}

void graph_state_inclusive(struct profile *profile)
{
	if (profile->states_inclusive)
		return;
	profile->states_inclusive = true;
	SCOPED(components_deinit) struct components components = graph_components(profile);
	SCOPED_FREE struct stated *stated = mem_zeroed(profile->functions.len, sizeof *stated);
	VEC_EACH(arc, &profile->arcs)
		stated[graph_callee(profile, arc)].entry = arc->callee;
	for (size_t i = 0, count = profile->arcs.len; i < count; i++) {
		struct arc arc = profile->arcs.at[i];
		function_id caller = graph_caller(profile, &arc);
		if (!arc.site || components.of_function[caller] == components.of_function[graph_callee(profile, &arc)])
			continue;
		uint32_t total = total_arc(profile, stated, caller, arc.thread, arc.cpu);
		for (size_t event = 0; event < profile->events.len; event++)
			profile_charge_arc(profile, total, (event_id)event,
					   profile_arc_cost(profile, i, (event_id)event));
	}
	VEC_EACH(sample, &profile->samples.rows) {
		function_id function = profile->locations.at[profile_leaf(profile, sample)].function;
		profile_charge_arc(profile, total_arc(profile, stated, function, sample->thread, sample->cpu),
				   sample->event, (struct tally){sample->weight, sample->count});
	}
}
