// Puts the members of each cycle in an order in which little cost flows backwards. The calls that go backwards are
// those that get stubs.
#include "exporters/callgrind/writer.h"
#include "model/graph.h"

// Next in the order comes a function whose callers have all come; failing that, one whose missing callers bring no
// cost; failing that, the one for which they bring the least share of it, to within a factor of two.
enum { ALL_CALLERS_CAME, NO_COST_MISSING, EVEN_SHARE = NO_COST_MISSING + 65, QUEUES = EVEN_SHARE + 65 };

struct member {
	uint64_t missing_cost, other_cost; // of calls from unranked members, and from anywhere else
	uint32_t missing_calls;
	uint32_t queue;
};

struct ranking {
	const struct profile *profile;
	struct cycle_plan plan;
	event_id event;
	struct member *members;
	vec_u32 queues[QUEUES]; // a function stays in those that it has left
};

static uint32_t bit_count(uint64_t value)
{
	return value ? 64 - (uint32_t)__builtin_clzll(value) : 0;
}

static void enqueue(struct ranking *r, function_id function)
{
	struct member *member = &r->members[function];
	uint32_t queue = !member->missing_calls  ? ALL_CALLERS_CAME
			 : !member->missing_cost ? NO_COST_MISSING
			 : !member->other_cost
				 ? QUEUES - 1
				 : EVEN_SHARE + bit_count(member->missing_cost) - bit_count(member->other_cost);
	if (queue < member->queue)
		vec_push(&r->queues[queue], function);
	member->queue = MIN(queue, member->queue);
}

static bool dequeue(struct ranking *r, function_id *function)
{
	for (vec_u32 *queue = r->queues; queue < r->queues + QUEUES; queue++) {
		while (queue->len) {
			*function = queue->at[--queue->len];
			if (!r->plan.rank[*function])
				return true;
		}
	}
	return false;
}

static bool is_within_cycle(const struct ranking *r, const struct arc *arc)
{
	function_id caller = graph_caller(r->profile, arc), callee = graph_callee(r->profile, arc);
	return arc->site && caller != callee && r->plan.component[caller] == r->plan.component[callee];
}

static void count_callers(struct ranking *r)
{
	const struct profile *profile = r->profile;
	for (size_t i = 0; i < profile->arcs.len; i++) {
		const struct arc *arc = &profile->arcs.at[i];
		struct member *callee = &r->members[graph_callee(profile, arc)];
		uint64_t cost = profile_arc_cost(profile, i, r->event).cost;
		if (!arc->site) {
			callee->other_cost += cost;
		} else if (is_within_cycle(r, arc)) {
			callee->missing_calls++;
			callee->missing_cost += cost;
			callee->other_cost -= cost;
		}
	}
}

static void rank_members(struct ranking *r)
{
	const struct profile *profile = r->profile;
	SCOPED(outgoing_deinit) struct outgoing outgoing = graph_outgoing(profile);
	for (function_id function = 0; function < profile->functions.len; function++) {
		r->members[function].queue = QUEUES;
		enqueue(r, function);
	}
	uint32_t ranked = 0;
	for (function_id function; dequeue(r, &function);) {
		r->plan.rank[function] = ++ranked;
		for (uint32_t i = outgoing.first[function]; i < outgoing.first[function + 1]; i++) {
			const struct arc *arc = &profile->arcs.at[outgoing.arcs[i]];
			if (!is_within_cycle(r, arc))
				continue;
			struct member *callee = &r->members[graph_callee(profile, arc)];
			uint64_t cost = profile_arc_cost(profile, outgoing.arcs[i], r->event).cost;
			callee->missing_calls--;
			callee->missing_cost -= cost;
			callee->other_cost += cost;
			enqueue(r, graph_callee(profile, arc));
		}
	}
}

// In a graph that did not come from stacks, the calls into a member of a cycle count some costs several times over.
// Stubs would have viewers show those sums, so such a cycle is left for KCachegrind to find.
static void keep_overcounted_cycles(struct ranking *r, const vec_u32 *sizes, event_id event)
{
	const struct profile *profile = r->profile;
	SCOPED_FREE __int128 *unexplained = mem_zeroed(profile->functions.len, sizeof *unexplained);
	for (size_t i = 0; i < profile->events.at[event].arcs.len && i < profile->arcs.len; i++) {
		const struct arc *arc = &profile->arcs.at[i];
		function_id callee = graph_callee(profile, arc);
		if (!arc->site)
			unexplained[callee] += profile_arc_cost(profile, i, event).cost;
		else if (graph_caller(profile, arc) != callee)
			unexplained[callee] -= profile_arc_cost(profile, i, event).cost;
	}
	for (function_id function = 0; function < profile->functions.len; function++) {
		uint32_t component = r->plan.component[function];
		r->plan.kept[component] |= sizes->at[component] > 1 && unexplained[function] < 0;
	}
}

struct cycle_plan callgrind_plan_cycles(const struct profile *profile, event_id event)
{
	struct components components = graph_components(profile);
	SCOPED_FREE struct member *members = mem_zeroed(profile->functions.len, sizeof *members);
	struct ranking r = {.profile = profile, .event = event, .members = members};
	r.plan.component = components.of_function;
	r.plan.rank = mem_zeroed(profile->functions.len, sizeof *r.plan.rank);
	r.plan.kept = mem_zeroed(components.sizes.len, sizeof *r.plan.kept);
	for (size_t each = 0; each < profile->events.len; each++)
		keep_overcounted_cycles(&r, &components.sizes, (event_id)each);
	count_callers(&r);
	rank_members(&r);
	for (size_t i = 0; i < QUEUES; i++)
		vec_free(&r.queues[i]);
	vec_free(&components.sizes);
	return r.plan;
}

void callgrind_cycle_plan_deinit(struct cycle_plan *plan)
{
	free(plan->component);
	free(plan->rank);
	free(plan->kept);
}
