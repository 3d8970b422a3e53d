#include "analyses/unfold.h"

#include "model/base/sort.h"
#include "model/graph.h"

enum {
	PIECES = 50000, // a share of the total smaller than one in so many is not split further
	DEEPEST = 256, // a longer chain of callers is cut there
};

#define UNREACHED UINT32_MAX

// One way into a function. Site 0 is from nowhere: the function starts a stack.
struct way_in {
	location_id site;
	function_id caller;
	double cumulative; // the weight of this and the function's earlier ways
};

struct piece {
	location_id location;
	function_id function;
	uint32_t depth;
	struct tally tally;
};

struct unfolder {
	struct profile *profile;
	struct components components;
	uint32_t *distance; // of each function from a root
	// For the event in hand:
	uint32_t *first; // the ways into function f are ways[first[f]] up to ways[first[f + 1]]
	struct way_in *ways;
	uint32_t *turns; // how many whole pieces each function has passed up
	uint64_t smallest;
	VEC(struct piece) pending;
	vec_u32 frames;
};

static void spread_from(struct unfolder *u, const struct outgoing *outgoing, vec_u32 *queue, size_t *done)
{
	for (; *done < queue->len; ++*done) {
		function_id caller = queue->at[*done];
		for (uint32_t i = outgoing->first[caller]; i < outgoing->first[caller + 1]; i++) {
			function_id callee = graph_callee(u->profile, &u->profile->arcs.at[outgoing->arcs[i]]);
			if (u->distance[callee] == UNREACHED) {
				u->distance[callee] = u->distance[caller] + 1;
				vec_push(queue, callee);
			}
		}
	}
}

// Within a cycle, only calls that lead further from the roots are followed. That leaves no cycle, and every function
// still has a way in.
static void measure_distances(struct unfolder *u)
{
	size_t count = u->profile->functions.len, done = 0;
	SCOPED(outgoing_deinit) struct outgoing outgoing = graph_outgoing(u->profile);
	SCOPED_VEC vec_u32 queue = {0};
	VEC_EACH(arc, &u->profile->arcs)
		if (arc->site && graph_caller(u->profile, arc) != graph_callee(u->profile, arc))
			u->distance[graph_callee(u->profile, arc)] = UNREACHED;
	for (function_id function = 0; function < count; function++)
		if (!u->distance[function])
			vec_push(&queue, function);
	spread_from(u, &outgoing, &queue, &done);
	for (function_id function = 0; function < count; function++) {
		if (u->distance[function] != UNREACHED)
			continue;
		u->distance[function] = 0;
		vec_push(&queue, function);
		spread_from(u, &outgoing, &queue, &done);
	}
}

static bool is_followed(const struct unfolder *u, const struct arc *arc)
{
	function_id caller = graph_caller(u->profile, arc), callee = graph_callee(u->profile, arc);
	return arc->site && (u->components.of_function[caller] != u->components.of_function[callee] ||
			     u->distance[caller] < u->distance[callee]);
}

static void add_way(struct unfolder *u, function_id function, location_id site, double weight)
{
	u->ways[u->first[function + 1]++] = (struct way_in){site, u->profile->locations.at[site].function, weight};
}

static void list_ways(struct unfolder *u, event_id event)
{
	const struct profile *profile = u->profile;
	size_t count = profile->functions.len;
	SCOPED_FREE double *unexplained = mem_zeroed(count, sizeof *unexplained);
	memset(u->first, 0, (count + 2) * sizeof *u->first);
	VEC_EACH(arc, &profile->arcs)
		u->first[graph_callee(profile, arc) + 2] += is_followed(u, arc);
	for (size_t f = 2; f < count + 2; f++)
		u->first[f] += u->first[f - 1] + 1;
	for (size_t i = 0; i < profile->arcs.len; i++) {
		const struct arc *arc = &profile->arcs.at[i];
		double cost = (double)profile_arc_cost(profile, i, event).cost;
		unexplained[graph_callee(profile, arc)] += arc->site ? -cost : cost;
		// Calls within a gprof cycle carry no cost, so their number breaks the tie.
		if (is_followed(u, arc))
			add_way(u, graph_callee(profile, arc), arc->site, cost + 1e-12 * (double)(arc->calls + 1));
	}
	for (function_id f = 0; f < count; f++) {
		bool starts_stacks = !profile->estimated && unexplained[f] > 0 &&
				     u->components.sizes.at[u->components.of_function[f]] == 1;
		add_way(u, f, 0, starts_stacks ? unexplained[f] : 0);
		for (uint32_t i = u->first[f] + 1; i < u->first[f + 1]; i++)
			u->ways[i].cumulative += u->ways[i - 1].cumulative;
	}
}

static uint64_t part_of(uint64_t whole, double fraction)
{
	if (fraction >= 1)
		return whole;
	long double part = (long double)whole * fraction + 0.5L;
	return part >= whole ? whole : (uint64_t)part;
}

// Takes from `rest` what brings the share handed out so far to `fraction`.
static void pass_up(struct unfolder *u, const struct piece *piece, const struct way_in *way, double fraction,
		    struct tally *given)
{
	struct tally upto = {part_of(piece->tally.cost, fraction), part_of(piece->tally.samples, fraction)};
	struct tally part = {upto.cost - given->cost, upto.samples - given->samples};
	if (!part.cost && piece->tally.cost && fraction < 1)
		return;
	*given = upto;
	if (part.cost || part.samples || !piece->tally.cost)
		vec_push(&u->pending, (struct piece){way->site, way->caller, piece->depth + 1, part});
}

// Steps of the golden ratio cover the weights evenly, whatever the number of turns.
static const struct way_in *next_way(struct unfolder *u, function_id function)
{
	uint32_t low = u->first[function], high = u->first[function + 1] - 1;
	double point = (double)(++u->turns[function] * 0x9E3779B9U) / 0x1p32 * u->ways[high].cumulative;
	return &u->ways[low + COUNT_LEADING(i, high - low, u->ways[low + i].cumulative <= point)];
}

static void split(struct unfolder *u, const struct piece *piece)
{
	function_id function = piece->function;
	const struct way_in *ways = u->ways + u->first[function];
	size_t count = u->first[function + 1] - u->first[function];
	uint64_t parts = piece->tally.cost / u->smallest;
	double total = ways[count - 1].cumulative;
	struct tally given = {0};
	if (piece->depth == DEEPEST || total <= 0) {
		pass_up(u, piece, &(struct way_in){0}, 1, &given);
	} else if (parts >= count) {
		for (size_t i = 0; i < count; i++)
			pass_up(u, piece, &ways[i], ways[i].cumulative / total, &given);
	} else {
		for (uint64_t i = 1; i <= MAX(parts, 1); i++)
			pass_up(u, piece, next_way(u, function), (double)i / (double)MAX(parts, 1), &given);
	}
}

static void unfold_sample(struct unfolder *u, struct sample sample, location_id leaf)
{
	vec_push(&u->pending,
		 (struct piece){leaf, u->profile->locations.at[leaf].function, 0, {sample.weight, sample.count}});
	while (u->pending.len) {
		struct piece piece = u->pending.at[--u->pending.len];
		u->frames.len = piece.depth;
		if (piece.location || !piece.depth) {
			vec_push(&u->frames, piece.location);
			split(u, &piece);
			continue;
		}
		sample.stack = profile_stack(u->profile, u->frames.at, u->frames.len);
		sample.weight = piece.tally.cost;
		sample.count = piece.tally.samples;
		profile_add_sample(u->profile, sample);
	}
}

void unfold_graph(struct profile *profile)
{
	if (profile->shape != SHAPE_GRAPH)
		return;
	size_t count = profile->functions.len;
	SCOPED_FREE uint32_t *distance = mem_zeroed(count, sizeof *distance), *turns = mem_zeroed(count, sizeof *turns);
	SCOPED_FREE uint32_t *first = mem_alloc(count + 2, sizeof *first);
	SCOPED_FREE struct way_in *ways = mem_alloc(profile->arcs.len + count, sizeof *ways);
	struct unfolder u = {profile, graph_components(profile), distance, first, ways, turns};
	measure_distances(&u);

	SCOPED_VEC vec_u64 totals = {0};
	VEC_EACH(event, &profile->events)
		vec_push(&totals, event->total.cost);
	SCOPED(samples_deinit) struct samples old = profile_take_samples(profile);
	for (event_id event = 0; event < totals.len; event++) {
		list_ways(&u, event);
		u.smallest = MAX(totals.at[event] / PIECES, 1);
		VEC_EACH(sample, &old.rows)
			if (sample->event == event)
				unfold_sample(&u, *sample, samples_frames(&old, sample->stack)[0]);
		profile->events.at[event].arcs.len = 0;
	}
	profile->shape = SHAPE_STACKS;
	profile->states_inclusive = false;
	profile->estimated |= (profile->has & WITH_STACKS) != 0;
	components_deinit(&u.components);
	vec_free(&u.pending);
	vec_free(&u.frames);
}
