#include "analyses/hotspots.h"

#include "analyses/class_name.h"
#include "model/base/sort.h"
#include "model/graph.h"

#define NOT_CHOSEN UINT32_MAX
#define FINER_THAN_FUNCTIONS (KEY_BIT(KEY_LINE) | KEY_BIT(KEY_ADDRESS) | KEY_BIT(KEY_FILE))

// Most frames touch only this, which holds inclusive cost until the context or the event changes.
struct group {
	uint64_t tag; // that context and the event's column; 0 until the group is met
	uint64_t held;
	uint32_t row;
	uint32_t seen; // the last sample counted in it
};

// A row is a group of frames within a group of samples, its context. Group numbers start from 1.
struct grouper {
	struct profile *profile;
	unsigned keys;
	struct hotspots *out;
	uint32_t *column_of_event;
	vec_u32 group_of_location, group_of_function;
	struct keyset groups, contexts;
	struct map row_of_pair; // plus one
	bool contexts_in_turn; // no context comes back, so no row has to be found again
	struct group *state;
	struct place last_place; // the context of this place is `last_context`
	uint32_t last_context;
};

static uint32_t intern_group(struct grouper *g, location_id id)
{
	struct profile *profile = g->profile;
	const struct location *location = &profile->locations.at[id];
	const struct function *function = &profile->functions.at[location->function];
	bool by_address = g->keys & KEY_BIT(KEY_ADDRESS);
	struct {
		uint64_t address;
		uint32_t function, module, file, line, class, padding;
	} key = {
		.address = by_address ? location->address : 0,
		.function = g->keys & KEY_BIT(KEY_FUNCTION) || by_address ? location->function : 0,
		.module = g->keys & KEY_BIT(KEY_MODULE) ? module_name_at(profile, id) : 0,
		.file = g->keys & (KEY_BIT(KEY_LINE) | KEY_BIT(KEY_FILE)) ? file_at(profile, id) : 0,
		.line = g->keys & KEY_BIT(KEY_LINE) ? location->line : 0,
	};
	if (g->keys & KEY_BIT(KEY_CLASS) && !function->unnamed)
		key.class = profile_intern(profile, class_of(profile->strings.at[function->name]));
	return keyset_intern(&g->groups, &key, sizeof key) + 1;
}

static uint32_t find_group(struct grouper *g, location_id location)
{
	function_id function = g->profile->locations.at[location].function;
	if (g->keys & FINER_THAN_FUNCTIONS)
		return intern_group(g, location);
	if (g->keys & KEY_BIT(KEY_FUNCTION))
		return function + 1;
	if (!g->group_of_function.at[function])
		g->group_of_function.at[function] = intern_group(g, location);
	return g->group_of_function.at[function];
}

static inline uint32_t group_of(struct grouper *g, location_id location)
{
	uint32_t *group = &g->group_of_location.at[location];
	return *group ? *group : (*group = find_group(g, location));
}

static inline uint32_t context_of(struct grouper *g, struct place place)
{
	struct place *last = &g->last_place;
	if (g->last_context && last->thread == place.thread && last->cpu == place.cpu && last->labels == place.labels)
		return g->last_context;
	uint32_t key[] = {
		g->keys & KEY_BIT(KEY_PROCESS) ? g->profile->threads.at[place.thread].process : 0,
		g->keys & KEY_BIT(KEY_THREAD) ? place.thread : 0,
		g->keys & KEY_BIT(KEY_CPU) ? place.cpu : 0,
		g->keys & KEY_BIT(KEY_LABELS) ? place.labels : 0,
	};
	*last = place;
	return g->last_context = keyset_intern(&g->contexts, key, sizeof key) + 1;
}

static inline struct figures *figures_at(struct grouper *g, size_t row, size_t column)
{
	return &g->out->figures.at[row * g->out->event_count + column];
}

static void release_held_cost(struct grouper *g, struct group *group)
{
	if (group->held)
		figures_at(g, group->row, (uint32_t)group->tag)->inclusive += group->held;
	group->held = 0;
}

// Points the location's group at its row in that context.
static struct group *enter_group(struct grouper *g, struct place place, uint64_t tag)
{
	struct hotspots *out = g->out;
	uint32_t number = group_of(g, place.location), context = (uint32_t)(tag >> 32);
	struct group *group = &g->state[number];
	release_held_cost(g, group);
	if (group->tag >> 32 != context) {
		uint64_t only = 0, *row = g->keys & ~FRAME_KEYS && !g->contexts_in_turn
						  ? map_at(&g->row_of_pair, pair_key(number, context))
						  : &only;
		if (!*row) {
			vec_push(&out->rows, (struct hotspot){.place = place});
			vec_extend(&out->figures, out->rows.len * out->event_count);
			*row = out->rows.len;
		}
		group->row = (uint32_t)*row - 1;
	}
	group->tag = tag;
	return group;
}

// A group looks for its row each time the context changes, so with whole stacks each context is taken in one go.
static vec_keyed rows_by_context(struct grouper *g)
{
	vec_keyed order = {0};
	for (size_t row = 0; row < g->profile->samples.rows.len; row++) {
		const struct sample *sample = &g->profile->samples.rows.at[row];
		vec_push(&order,
			 (struct keyed){context_of(g, (struct place){0, sample->thread, sample->labels, sample->cpu}),
					row});
	}
	sort_keyed(order.at, order.len);
	return order;
}

static void add_samples(struct grouper *g, bool whole_stacks, size_t group_count)
{
	const struct samples *samples = &g->profile->samples;
	const uint32_t *const group_of_location = g->group_of_location.at;
	struct group *const groups = g->state; // the first is never entered, so it stands for any that is not found yet
	uint32_t number = 0;
	SCOPED_VEC vec_keyed order = whole_stacks && g->keys & ~FRAME_KEYS ? rows_by_context(g) : (vec_keyed){0};
	g->contexts_in_turn = order.len && !g->profile->arcs.len;
	for (size_t turn = 0; turn < samples->rows.len; turn++) {
		const struct sample *sample = &samples->rows.at[order.len ? order.at[turn].value : turn];
		uint32_t column = g->column_of_event[sample->event];
		if (column == NOT_CHOSEN)
			continue;
		const location_id *frames = samples_frames(samples, sample->stack);
		size_t depth = whole_stacks ? samples_depth(samples, sample->stack) : 1;
		struct place place = {0, sample->thread, sample->labels, sample->cpu};
		const uint64_t tag = pair_key(context_of(g, place), column), weight = sample->weight;
		number++;
		for (size_t i = 0; i < depth; i++) {
			struct group *group = &groups[group_of_location[frames[i]]];
			if (group->tag != tag) {
				place.location = frames[i];
				group = enter_group(g, place, tag);
			}
			group->held += group->seen != number ? weight : 0;
			group->seen = number;
		}
		struct figures *leaf = figures_at(g, groups[group_of_location[frames[0]]].row, column);
		leaf->self.cost += weight;
		leaf->self.samples += sample->count;
	}
	for (size_t i = 0; i < group_count; i++)
		release_held_cost(g, &groups[i]);
}

static size_t row_of_arc(struct grouper *g, const struct arc *arc, location_id end)
{
	struct place place = {.location = end, .thread = arc->thread, .cpu = arc->cpu};
	return enter_group(g, place, pair_key(context_of(g, place), 0))->row;
}

static void add_arc_costs(struct grouper *g, const struct arc *arc, location_id end, const vec_event *events)
{
	for (size_t column = 0; column < events->len; column++) {
		uint64_t cost =
			profile_arc_cost(g->profile, (size_t)(arc - g->profile->arcs.at), events->at[column]).cost;
		if (!cost)
			continue;
		uint64_t *sum = &figures_at(g, row_of_arc(g, arc, end), column)->inclusive;
		if (__builtin_add_overflow(*sum, cost, sum))
			*sum = UINT64_MAX;
	}
}

static void take_stated_costs(struct grouper *g, const vec_event *events)
{
	VEC_EACH(figures, &g->out->figures)
		figures->inclusive = 0;
	VEC_EACH(arc, &g->profile->arcs)
		if (!arc->site)
			add_arc_costs(g, arc, arc->callee, events);
	for (size_t i = 0; i < g->out->figures.len; i++) {
		struct figures *figures = &g->out->figures.at[i];
		figures->inclusive = MAX(figures->inclusive, figures->self.cost);
		if (g->profile->functions_joined)
			figures->inclusive =
				MIN(figures->inclusive, g->profile->events.at[events->at[i % events->len]].total.cost);
	}
}

// Self cost plus the calls that leave both the group and their cycle. What calls back into the group counts twice.
static void estimate_from_arcs(struct grouper *g, const vec_event *events)
{
	const struct profile *profile = g->profile;
	bool within_functions = g->keys & (KEY_BIT(KEY_LINE) | KEY_BIT(KEY_ADDRESS));
	SCOPED(components_deinit) struct components components = graph_components(profile);
	VEC_EACH(arc, &profile->arcs)
		if (arc->site && (within_functions || group_of(g, arc->site) != group_of(g, arc->callee)) &&
		    components.of_function[graph_caller(profile, arc)] !=
			    components.of_function[graph_callee(profile, arc)])
			add_arc_costs(g, arc, arc->site, events);
	for (size_t i = 0; i < g->out->figures.len; i++) {
		struct figures *figures = &g->out->figures.at[i];
		figures->inclusive =
			MIN(figures->inclusive, profile->events.at[events->at[i % events->len]].total.cost);
	}
	g->out->estimated |= !within_functions;
}

struct hotspots hotspots_compute(struct profile *profile, const struct keys *keys, const vec_event *events,
				 bool inclusive)
{
	bool by_frame = keys->bits & FRAME_KEYS;
	bool by_function = keys->bits & KEY_BIT(KEY_FUNCTION) && !(keys->bits & FINER_THAN_FUNCTIONS);
	bool with_callers = profile->has & WITH_STACKS || profile->states_inclusive;
	struct hotspots out = {
		.event_count = events->len,
		.has_inclusive = inclusive && (!by_frame || with_callers),
		.has_calls = by_function && profile->has & WITH_CALLS,
		.estimated = inclusive && by_frame && profile->estimated,
	};
	bool from_graph = out.has_inclusive && by_frame && profile->shape == SHAPE_GRAPH;
	if (from_graph && by_function)
		graph_state_inclusive(profile);

	SCOPED_FREE uint32_t *columns = mem_alloc(profile->events.len, sizeof *columns);
	for (size_t event = 0; event < profile->events.len; event++)
		columns[event] = NOT_CHOSEN;
	for (uint32_t column = 0; column < events->len; column++)
		columns[events->at[column]] = column;
	size_t most_groups = 1 + (keys->bits & FINER_THAN_FUNCTIONS ? profile->locations.len : profile->functions.len);
	SCOPED_FREE struct group *state = mem_zeroed(most_groups, sizeof *state);
	struct grouper g = {profile, keys->bits, &out, columns, .state = state};
	vec_extend(&g.group_of_location, profile->locations.len);
	vec_extend(&g.group_of_function, profile->functions.len);

	add_samples(&g, out.has_inclusive && by_frame, most_groups);
	if (from_graph)
		(by_function ? take_stated_costs : estimate_from_arcs)(&g, events);
	for (size_t i = 0; out.has_calls && i < profile->arcs.len; i++) {
		const struct arc *arc = &profile->arcs.at[i];
		size_t row = row_of_arc(&g, arc, arc->callee);
		out.rows.at[row].calls += arc->calls;
	}
	vec_free(&g.group_of_location);
	vec_free(&g.group_of_function);
	keyset_deinit(&g.groups);
	keyset_deinit(&g.contexts);
	map_deinit(&g.row_of_pair);
	return out;
}

struct hotspots hotspots_of(struct profile *profile, struct keys keys, event_id event, bool inclusive)
{
	return hotspots_compute(profile, &keys, &(vec_event){&event, 1, 1}, inclusive);
}

void hotspots_deinit(struct hotspots *hotspots)
{
	vec_free(&hotspots->rows);
	vec_free(&hotspots->figures);
}

static uint64_t figure_for(const struct hotspots *hotspots, size_t row, enum order order)
{
	const struct figures *figures = hotspot_figures(hotspots, row);
	return order == ORDER_CALLS       ? hotspots->rows.at[row].calls
	       : order == ORDER_INCLUSIVE ? figures->inclusive
	       : order == ORDER_SAMPLES   ? figures->self.samples
					  : figures->self.cost;
}

// The figure of the row that ranks `limit`th: a heap of the largest so far has it on top.
static uint64_t least_among_first(const struct hotspots *hotspots, enum order order, size_t limit)
{
	SCOPED_FREE uint64_t *heap = mem_zeroed(limit, sizeof *heap);
	for (size_t row = 0; row < hotspots->rows.len; row++) {
		uint64_t figure = figure_for(hotspots, row, order);
		if (figure <= heap[0])
			continue;
		size_t at = 0;
		for (size_t child = 1; child < limit; at = child, child = 2 * at + 1) {
			child += child + 1 < limit && heap[child + 1] < heap[child];
			if (heap[child] >= figure)
				break;
			heap[at] = heap[child];
		}
		heap[at] = figure;
	}
	return heap[0];
}

vec_u32 hotspots_first(const struct hotspots *hotspots, enum order order, size_t limit)
{
	uint64_t least = limit && limit < hotspots->rows.len ? least_among_first(hotspots, order, limit) : 0;
	SCOPED_VEC vec_keyed rows = {0};
	for (size_t row = 0; row < hotspots->rows.len; row++)
		if (figure_for(hotspots, row, order) >= least)
			vec_push(&rows, (struct keyed){.value = row});
	const enum order passes[] = {ORDER_CALLS, ORDER_INCLUSIVE, ORDER_SELF, order};
	for (size_t pass = 0; pass < COUNT_OF(passes); pass++) {
		VEC_EACH(row, &rows)
			row->key = ~figure_for(hotspots, row->value, passes[pass]);
		sort_keyed(rows.at, rows.len);
	}
	vec_u32 sorted = {0};
	VEC_EACH(row, &rows)
		vec_push(&sorted, (uint32_t)row->value);
	return sorted;
}
