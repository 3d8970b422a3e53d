#include "model/graph.h"

location_id graph_entry(struct profile *profile, function_id function)
{
	const struct function *of = &profile->functions.at[function];
	return profile_location(profile, function, of->file, of->line, of->entry ? of->entry : NO_ADDRESS);
}

// What the reduction remembers of a location. A call site mostly has one callee, which saves the look-up.
struct site {
	function_id function;
	function_id last_callee;
	uint32_t last_arc; // plus one
	uint32_t last_context;
};

struct target {
	location_id entry;
	uint32_t seen; // the last sample that had the function
	uint32_t total_arc; // plus one
	uint32_t total_context;
};

struct reduction {
	struct profile *profile;
	enum charge charge;
	struct site *sites;
	struct target *targets;
	vec_u32 arc_seen;
	// The sample in hand:
	const struct sample *sample;
	uint32_t number, context; // the context changes when the thread or the CPU does
};

static uint32_t find_arc(struct reduction *r, location_id site, function_id callee)
{
	struct target *target = &r->targets[callee];
	if (!target->entry)
		target->entry = graph_entry(r->profile, callee);
	struct arc arc = {.site = site, .callee = target->entry, .thread = r->sample->thread, .cpu = r->sample->cpu};
	uint32_t id = profile_add_arc(r->profile, arc);
	vec_extend(&r->arc_seen, (size_t)id + 1);
	vec_extend(&r->profile->events.at[r->sample->event].arcs, (size_t)id + 1);
	return id;
}

// No check for overflow: each arc bears a part of the event's total.
static inline void charge_arc(struct reduction *r, uint32_t arc)
{
	struct event *event = &r->profile->events.at[r->sample->event];
	vec_extend(&event->arcs, (size_t)arc + 1);
	event->arcs.at[arc].cost += r->sample->weight;
	event->arcs.at[arc].samples += r->sample->count;
}

static inline void pass_through(struct reduction *r, location_id from, function_id callee, bool outermost)
{
	struct site *site = &r->sites[from];
	if (!site->last_arc || site->last_callee != callee || site->last_context != r->context)
		*site = (struct site){site->function, callee, find_arc(r, from, callee) + 1, r->context};
	uint32_t arc = site->last_arc - 1;
	if (r->arc_seen.at[arc] == r->number)
		return;
	r->arc_seen.at[arc] = r->number;
	if (!(r->profile->has & WITH_CALLS))
		r->profile->arcs.at[arc].calls += r->sample->count;
	if (outermost || r->charge == CHARGE_EVERY_ARC)
		charge_arc(r, arc);
}

static void reduce_stack(struct reduction *r, const location_id *frames, size_t depth, location_id unknown_site)
{
	for (size_t i = depth; i--;) {
		function_id function = r->sites[frames[i]].function;
		struct target *target = &r->targets[function];
		bool outermost = target->seen != r->number;
		if (outermost) {
			target->seen = r->number;
			if (!target->total_arc || target->total_context != r->context) {
				target->total_arc = find_arc(r, 0, function) + 1;
				target->total_context = r->context;
			}
			charge_arc(r, target->total_arc - 1);
		}
		if (i + 1 < depth)
			pass_through(r, frames[i + 1] ? frames[i + 1] : unknown_site, function, outermost);
	}
}

void graph_from_stacks(struct profile *profile, enum charge charge)
{
	if (profile->shape == SHAPE_GRAPH)
		return;
	profile->shape = SHAPE_GRAPH;
	profile->states_inclusive = true;
	location_id unknown_site = graph_unknown_site(profile);
	SCOPED(samples_deinit) struct samples old = profile_take_samples(profile);
	SCOPED_FREE struct site *sites = mem_zeroed(profile->locations.len, sizeof *sites);
	SCOPED_FREE struct target *targets = mem_zeroed(profile->functions.len, sizeof *targets);
	SCOPED_FREE stack_id *leaf_stacks = mem_zeroed(profile->locations.len, sizeof *leaf_stacks);
	for (size_t i = 0; i < profile->locations.len; i++)
		sites[i].function = profile->locations.at[i].function;

	struct reduction r = {.profile = profile, .charge = charge, .sites = sites, .targets = targets};
	VEC_EACH(sample, &old.rows) {
		r.context += r.sample && (r.sample->thread != sample->thread || r.sample->cpu != sample->cpu);
		r.sample = sample;
		r.number++;
		const location_id *frames = samples_frames(&old, sample->stack);
		reduce_stack(&r, frames, samples_depth(&old, sample->stack), unknown_site);

		if (!leaf_stacks[frames[0]])
			leaf_stacks[frames[0]] = profile_stack(profile, frames, 1);
		struct sample self = *sample;
		self.stack = leaf_stacks[frames[0]];
		self.time = NO_TIME;
		profile_add_sample(profile, self);
	}
	vec_free(&r.arc_seen);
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
		for (event_id event = 0; event < profile->events.len; event++)
			profile_charge_arc(profile, total, event, profile_arc_cost(profile, i, event));
	}
	VEC_EACH(sample, &profile->samples.rows) {
		function_id function = profile->locations.at[profile_leaf(profile, sample)].function;
		profile_charge_arc(profile, total_arc(profile, stated, function, sample->thread, sample->cpu),
				   sample->event, (struct tally){sample->weight, sample->count});
	}
}
