#include "analyses/merge.h"

#include "model/graph.h"

// What the ids of one source have become.
struct translation {
	struct merger *merger;
	struct profile *into;
	const struct profile *from;
	uint32_t *modules, *functions, *locations, *processes, *threads;
	uint64_t shift; // added to times, so that all captures start together; may wrap
	struct arena arena;
};

static string_id string_for(struct profile *into, const struct profile *from, string_id id)
{
	return id ? profile_intern(into, from->strings.at[id]) : 0;
}

static string_id string(const struct translation *t, string_id id)
{
	return string_for(t->into, t->from, id);
}

static void translate_modules(struct translation *t)
{
	for (module_id id = 1; id < t->from->modules.len; id++) {
		const struct module *old = &t->from->modules.at[id];
		struct module module = {
			.path = string(t, old->path),
			.name = string(t, old->name),
			.identity = string(t, old->identity),
			.kind = old->kind,
			.kernel = old->kernel,
			.debug_path = string(t, old->debug_path),
			.named_from = string(t, old->named_from),
			.problem = string(t, old->problem),
		};
		uint64_t *known = map_at(&t->merger->modules, module.name);
		if (!*known)
			*known = profile_module(t->into, module);
		t->modules[id] = (module_id)*known;
		t->into->modules.at[*known].main |= old->main;
	}
}

static bool may_be_one_file(const struct profile *profile, string_id a, string_id b)
{
	return !a || !b || text_equal(text_base_name(profile->strings.at[a]), text_base_name(profile->strings.at[b]));
}

// Functions of one module and name are one, wherever they were built, unless their files have different names or one
// profile has both in different files.
static void translate_functions(struct translation *t)
{
	SCOPED(map_deinit) struct map file_that_took = {0}; // plus one
	for (function_id id = 1; id < t->from->functions.len; id++) {
		const struct function *old = &t->from->functions.at[id];
		struct function function = {
			.module = t->modules[old->module],
			.name = string(t, old->name),
			.symbol = string(t, old->symbol),
			.file = string(t, old->file),
			.line = old->line,
			.unnamed = old->unnamed,
		};
		uint64_t *first = map_at(&t->merger->functions, pair_key(function.module, function.name));
		if (!*first)
			*first = profile_function(t->into, function);
		uint64_t *taken = map_at(&file_that_took, *first);
		bool fits = *taken ? *taken == function.file + 1
				   : may_be_one_file(t->into, t->into->functions.at[*first].file, function.file);
		t->functions[id] = fits ? (function_id)*first : profile_function(t->into, function);
		*taken = fits ? function.file + 1 : *taken;
	}
}

static location_id translate_location(struct translation *t, location_id id)
{
	if (!id || t->locations[id])
		return t->locations[id];
	struct location location = t->from->locations.at[id];
	SCOPED_VEC VEC(struct inlined_call) calls = {0};
	for (size_t i = 0; i < location.inlined_count; i++) {
		struct inlined_call call = t->from->inlined.at[location.first_inlined + i];
		vec_push(&calls, (struct inlined_call){t->functions[call.function], string(t, call.file), call.line});
	}
	location.function = t->functions[location.function];
	location.file = string(t, location.file);
	// Only the unknown location itself may become location 0, which in an arc means no caller.
	if (!(t->into->needs & WITH_ADDRESSES) && location.function)
		location.address = NO_ADDRESS;
	return t->locations[id] = profile_inlined_location(t->into, location, calls.at, calls.len);
}

static void translate_tasks(struct translation *t)
{
	for (process_id id = 1; id < t->from->processes.len; id++) {
		struct process process = {t->from->processes.at[id].pid, string(t, t->from->processes.at[id].name)};
		uint64_t *known = map_at(&t->merger->processes, hash_bytes(&process, sizeof process));
		if (!*known)
			*known = profile_add_process(t->into, process.pid, process.name);
		t->processes[id] = (process_id)*known;
	}
	for (thread_id id = 1; id < t->from->threads.len; id++) {
		const struct thread *old = &t->from->threads.at[id];
		struct thread thread = {old->tid, t->processes[old->process], string(t, old->name)};
		uint64_t *known = map_at(&t->merger->threads, hash_bytes(&thread, sizeof thread));
		if (!*known)
			*known = profile_add_thread(t->into, thread.process, thread.tid, thread.name);
		t->threads[id] = (thread_id)*known;
	}
}

static void add_samples(struct translation *t, const event_id *event_map)
{
	const struct samples *old = &t->from->samples;
	SCOPED_FREE stack_id *stacks = mem_zeroed(old->stacks.len, sizeof *stacks); // plus one
	SCOPED_VEC vec_u32 frames = {0};
	VEC_EACH(row, &old->rows) {
		struct sample sample = *row;
		if (event_map[sample.event] == DROPPED_EVENT)
			continue;
		if (!stacks[sample.stack]) {
			frames.len = 0;
			for (size_t i = 0; i < samples_depth(old, sample.stack); i++)
				vec_push(&frames, translate_location(t, samples_frames(old, sample.stack)[i]));
			stacks[sample.stack] = profile_stack(t->into, frames.at, frames.len) + 1;
		}
		sample.stack = stacks[sample.stack] - 1;
		sample.event = event_map[sample.event];
		sample.thread = t->threads[sample.thread];
		sample.labels = string(t, sample.labels);
		sample.time += sample.time == NO_TIME ? 0 : t->shift;
		profile_add_sample(t->into, sample);
	}
}

static void add_arcs(struct translation *t, const event_id *event_map)
{
	for (size_t i = 0; i < t->from->arcs.len; i++) {
		struct arc arc = t->from->arcs.at[i];
		arc.site = translate_location(t, arc.site);
		arc.callee = translate_location(t, arc.callee);
		arc.thread = t->threads[arc.thread];
		uint32_t id = profile_add_arc(t->into, arc);
		for (event_id event = 0; event < t->from->events.len; event++)
			if (event_map[event] != DROPPED_EVENT)
				profile_charge_arc(t->into, id, event_map[event], profile_arc_cost(t->from, i, event));
	}
}

static void add_timeline(struct translation *t)
{
	VEC_EACH(old, &t->from->slices)
		vec_push(&t->into->slices, (struct slice){old->start + t->shift, old->end + t->shift,
							  t->threads[old->thread], old->cpu, old->preempted});
	VEC_EACH(old, &t->from->markers)
		vec_push(&t->into->markers,
			 (struct marker){old->time + t->shift, old->duration, t->threads[old->thread],
					 string(t, old->name), string(t, old->detail)});
}

static void add_formulas(struct translation *t, const event_id *event_map)
{
	VEC_EACH(old, &t->from->formulas) {
		struct formula formula = {.name = string(t, old->name)};
		VEC_EACH(term, &old->terms)
			if (event_map[term->event] != DROPPED_EVENT)
				vec_push(&formula.terms, (struct term){event_map[term->event], term->factor});
		if (formula.terms.len == old->terms.len)
			vec_push(&t->into->formulas, formula);
		else
			vec_free(&formula.terms);
	}
}

static void describe_as_first(struct translation *t, const event_id *event_map)
{
	struct profile *into = t->into;
	const struct profile *from = t->from;
	into->format = from->format;
	into->jobs = from->jobs;
	into->shape = from->shape;
	into->has = from->has;
	into->states_inclusive = from->states_inclusive;
	into->start = from->start;
	into->duration = from->duration;
	into->sample_count = from->sample_count == NO_COUNT ? NO_COUNT : 0;
	into->command = string(t, from->command);
	into->stack_advice = string(t, from->stack_advice);
	into->why_empty = string(t, from->why_empty);
	VEC_EACH(fact, &from->facts)
		vec_push(&into->facts, (struct fact){string(t, fact->name), string(t, fact->value)});
	VEC_EACH(old, &from->processors)
		vec_push(&into->processors,
			 (struct processor){old->core, old->socket, old->node, string(t, old->type)});
	add_formulas(t, event_map);
}

static void describe(struct translation *t)
{
	const unsigned only_if_all = WITH_TIMES | WITH_CALLS | WITH_SCHEDULE;
	struct profile *into = t->into;
	const struct profile *from = t->from;
	into->format = into->format && from->format && !strcmp(into->format, from->format) ? into->format : "mixed";
	into->has = ((into->has | from->has) & ~only_if_all) | (into->has & from->has);
	into->partial |= from->partial;
	into->estimated |= from->estimated;
	into->cpu_count = MAX(into->cpu_count, from->cpu_count);
	into->duration = MAX(into->duration, from->duration);
	into->fault = into->fault ? into->fault : from->fault;
	if (from->lost != NO_COUNT)
		into->lost = from->lost + (into->lost == NO_COUNT ? 0 : into->lost);
	if (into->sample_count != NO_COUNT)
		into->sample_count =
			from->sample_count == NO_COUNT ? NO_COUNT : into->sample_count + from->sample_count;
	VEC_EACH(counter, &from->details)
		profile_count_detail(into, profile_text(from, counter->name), counter->value);
	VEC_EACH(counter, &from->skipped)
		profile_count_skipped(into, profile_text(from, counter->name), counter->value);
	VEC_EACH(note, &from->notes)
		profile_note(into, "%s", profile_text(from, *note));
}

// Stacks and graphs add up as graphs; and if either states its inclusive costs, both must.
static void match_shapes(struct profile *into, struct profile *from)
{
	if (into->shape != from->shape) {
		graph_from_stacks(into, CHARGE_OUTERMOST);
		graph_from_stacks(from, CHARGE_OUTERMOST);
	}
	if (into->shape == SHAPE_GRAPH && (into->states_inclusive || from->states_inclusive)) {
		graph_state_inclusive(into);
		graph_state_inclusive(from);
	}
}

void merger_add(struct merger *merger, struct profile *from, const event_id *event_map)
{
	struct translation t = {.merger = merger, .into = merger->into, .from = from};
	if (!merger->merged++)
		describe_as_first(&t, event_map);
	match_shapes(t.into, from);
	describe(&t);
	t.shift = t.into->start != NO_TIME && from->start != NO_TIME ? t.into->start - from->start : 0;
	t.modules = arena_array(&t.arena, from->modules.len, sizeof(uint32_t));
	t.functions = arena_array(&t.arena, from->functions.len, sizeof(uint32_t));
	t.locations = arena_array(&t.arena, from->locations.len, sizeof(uint32_t));
	t.processes = arena_array(&t.arena, from->processes.len, sizeof(uint32_t));
	t.threads = arena_array(&t.arena, from->threads.len, sizeof(uint32_t));
	translate_modules(&t);
	translate_functions(&t);
	translate_tasks(&t);
	add_samples(&t, event_map);
	add_arcs(&t, event_map);
	add_timeline(&t);
	arena_deinit(&t.arena);
}

event_id merger_copy_event(struct merger *merger, const struct profile *from, event_id id)
{
	struct event event = from->events.at[id];
	event.name = string_for(merger->into, from, event.name);
	event.unit = string_for(merger->into, from, event.unit);
	event.description = string_for(merger->into, from, event.description);
	event.total = (struct tally){0};
	memset(&event.arcs, 0, sizeof event.arcs);
	return profile_add_event(merger->into, event);
}

// The sum is only as good as its worst part.
static void join_events(struct profile *into, event_id sum, struct profile *from, event_id part)
{
	if (strcmp(event_unit(into, sum), event_unit(from, part))) {
		event_to_ns(into, sum);
		event_to_ns(from, part);
	}
	into->events.at[sum].counts_samples &= from->events.at[part].counts_samples;
	into->events.at[sum].kind = MIN(into->events.at[sum].kind, from->events.at[part].kind);
}

void merger_add_paired(struct merger *merger, struct profile *from, const vec_event *chosen)
{
	struct profile *into = merger->into;
	SCOPED_VEC vec_event partners = {0}; // of the events that the result has so far
	vec_append(&partners, chosen->at, chosen->len);
	for (event_id partner; partners.len < into->events.len;)
		vec_push(&partners,
			 events_pair(from, into, (event_id)partners.len, &partner) ? partner : DROPPED_EVENT);

	SCOPED_FREE event_id *event_map = mem_alloc(from->events.len, sizeof *event_map);
	memset(event_map, 0xFF, from->events.len * sizeof *event_map);
	for (event_id sum = 0; sum < partners.len; sum++) {
		event_id part = partners.at[sum];
		if (part == DROPPED_EVENT || event_map[part] != DROPPED_EVENT)
			continue;
		event_map[part] = sum < into->events.len ? sum : merger_copy_event(merger, from, part);
		join_events(into, event_map[part], from, part);
	}
	for (event_id part = 0; part < from->events.len; part++)
		if (event_map[part] == DROPPED_EVENT)
			event_map[part] = merger_copy_event(merger, from, part);
	if (chosen->len)
		into->default_event = into->events.at[0].name;
	merger_add(merger, from, event_map);
}

void merger_deinit(struct merger *merger)
{
	map_deinit(&merger->modules);
	map_deinit(&merger->functions);
	map_deinit(&merger->processes);
	map_deinit(&merger->threads);
}
