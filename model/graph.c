#include "model/graph.h"

location_id graph_entry(struct profile *profile, function_id function)
{
	const struct function *of = &profile->functions.at[function];
	return profile_location(profile, function, of->file, of->line, of->entry ? of->entry : NO_ADDRESS);
}

// What the reduction remembers of a location. A call site mostly has the callee that it had before, so it holds the
// costs of that call until another takes its place: most frames then touch nothing else.
struct site {
	function_id function;
	function_id callee;
	uint32_t context; // of the call; 0 for none
	uint32_t seen; // the last sample that made the call
	struct tally held; // of the samples in which it entered the callee's outermost frame
};

// The part of that which only a change of call needs.
struct site_arcs {
	uint32_t call, total;
	event_id event;
};

struct target {
	location_id entry;
	uint32_t total_arc, context;
};

struct reduction {
	struct profile *profile;
	enum charge charge;
	location_id unknown_site;
	struct site *sites;
	struct site_arcs *site_arcs;
	struct target *targets;
	uint32_t *function_seen; // the last sample that had the function
	vec_u32 arc_seen; // the same for calls that no site holds
	// The sample in hand:
	const struct sample *sample;
	uint32_t number, context; // the context changes when the event, the thread or the CPU does
};

static uint32_t find_arc(struct reduction *r, location_id site, function_id callee)
{
	struct target *target = &r->targets[callee];
	if (!target->entry)
		target->entry = graph_entry(r->profile, callee);
	struct arc arc = {.site = site, .callee = target->entry, .thread = r->sample->thread, .cpu = r->sample->cpu};
	uint32_t id = profile_add_arc(r->profile, arc);
	vec_extend(&r->arc_seen, (size_t)id + 1);
	return id;
}

static uint32_t find_total_arc(struct reduction *r, function_id function)
{
	struct target *target = &r->targets[function];
	if (target->context != r->context)
		target->total_arc = find_arc(r, 0, function);
	target->context = r->context;
	return target->total_arc;
}

static void count_passage(struct profile *profile, uint32_t arc, uint64_t samples)
{
	if (!(profile->has & WITH_CALLS))
		profile->arcs.at[arc].calls += samples;
}

static void release_call(struct reduction *r, location_id from)
{
	const struct site *site = &r->sites[from];
	const struct site_arcs *arcs = &r->site_arcs[from];
	if (!site->context)
		return;
	r->arc_seen.at[arcs->call] = site->seen;
	count_passage(r->profile, arcs->call, site->held.samples);
	profile_charge_arc(r->profile, arcs->call, arcs->event, site->held);
	profile_charge_arc(r->profile, arcs->total, arcs->event, site->held);
}

static void hold_call(struct reduction *r, location_id from, function_id callee)
{
	release_call(r, from);
	uint32_t total = find_total_arc(r, callee), call = find_arc(r, from ? from : r->unknown_site, callee);
	r->site_arcs[from] = (struct site_arcs){call, total, r->sample->event};
	r->sites[from] = (struct site){r->sites[from].function, callee, r->context, r->arc_seen.at[call]};
}

static void reduce_stack(struct reduction *r, const location_id *frames, size_t depth)
{
	const struct tally tally = {r->sample->weight, r->sample->count};
	const uint32_t number = r->number, context = r->context;
	struct site *const sites = r->sites;
	uint32_t *const function_seen = r->function_seen;

	function_id root = sites[frames[depth - 1]].function;
	function_seen[root] = number;
	profile_charge_arc(r->profile, find_total_arc(r, root), r->sample->event, tally);
	for (size_t i = depth - 1; i; i--) {
		struct site *site = &sites[frames[i]];
		function_id callee = sites[frames[i - 1]].function;
		if (site->callee != callee || site->context != context)
			hold_call(r, frames[i], callee);
		if (function_seen[callee] != number) {
			// No check for overflow: this is a part of the event's total.
			site->held.cost += tally.cost;
			site->held.samples += tally.samples;
		} else if (site->seen != number) {
			count_passage(r->profile, r->site_arcs[frames[i]].call, tally.samples);
			if (r->charge == CHARGE_EVERY_ARC)
				profile_charge_arc(r->profile, r->site_arcs[frames[i]].call, r->sample->event, tally);
		}
		function_seen[callee] = site->seen = number;
	}
}

static void add_arcs(struct profile *profile, const struct samples *samples, enum charge charge)
{
	struct reduction r = {.profile = profile, .charge = charge, .unknown_site = graph_unknown_site(profile)};
	location_id site_count = (location_id)profile->locations.len;
	r.sites = mem_alloc(site_count, sizeof *r.sites);
	r.site_arcs = mem_alloc(site_count, sizeof *r.site_arcs);
	vec_extend(&r.arc_seen, 1);
	r.targets = mem_zeroed(profile->functions.len, sizeof *r.targets);
	r.function_seen = mem_zeroed(profile->functions.len, sizeof *r.function_seen);
	for (location_id i = 0; i < site_count; i++)
		r.sites[i] = (struct site){profile->locations.at[i].function};
	VEC_EACH(sample, &samples->rows) {
		r.context += !r.sample || r.sample->event != sample->event || r.sample->thread != sample->thread ||
			     r.sample->cpu != sample->cpu;
		r.sample = sample;
		r.number++;
		reduce_stack(&r, samples_frames(samples, sample->stack), samples_depth(samples, sample->stack));
	}
	for (location_id i = 0; i < site_count; i++)
		release_call(&r, i);
	free(r.sites);
	free(r.site_arcs);
	free(r.targets);
	free(r.function_seen);
	vec_free(&r.arc_seen);
}

static void add_self_costs(struct profile *profile, const struct samples *samples)
{
	SCOPED_FREE stack_id *leaf_stacks = mem_zeroed(profile->locations.len, sizeof *leaf_stacks);
	VEC_EACH(sample, &samples->rows) {
		const location_id *leaf = samples_frames(samples, sample->stack);
		if (!leaf_stacks[*leaf])
			leaf_stacks[*leaf] = profile_stack(profile, leaf, 1);
		struct sample self = *sample;
		self.stack = leaf_stacks[*leaf];
		self.time = NO_TIME;
		profile_add_sample(profile, self);
	}
}

void graph_from_stacks(struct profile *profile, enum charge charge)
{
	if (profile->shape == SHAPE_GRAPH)
		return;
	profile->shape = SHAPE_GRAPH;
	profile->states_inclusive = true;
	SCOPED(samples_deinit) struct samples old = profile_take_samples(profile);
	add_self_costs(profile, &old);
	add_arcs(profile, &old, charge);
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
