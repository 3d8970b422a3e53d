// Strongly connected components by Tarjan's method, on a stack of our own so that depth is no danger.
#include "model/graph.h"

#define UNASSIGNED UINT32_MAX

struct outgoing graph_outgoing(const struct profile *profile)
{
	size_t count = profile->functions.len;
	struct outgoing out = {mem_zeroed(count + 2, sizeof *out.first),
			       mem_alloc(profile->arcs.len, sizeof *out.arcs)};
	VEC_EACH(arc, &profile->arcs)
		out.first[graph_caller(profile, arc) + 2] += arc->site != 0;
	for (size_t f = 2; f < count + 2; f++)
		out.first[f] += out.first[f - 1];
	VEC_EACH(arc, &profile->arcs)
		if (arc->site)
			out.arcs[out.first[graph_caller(profile, arc) + 1]++] = (uint32_t)(arc - profile->arcs.at);
	return out;
}

void outgoing_deinit(struct outgoing *outgoing)
{
	free(outgoing->first);
	free(outgoing->arcs);
}

struct visit {
	uint32_t order, lowest; // order is 0 until visited
	uint32_t next_arc;
};

struct search {
	const struct profile *profile;
	struct outgoing outgoing;
	struct visit *visits;
	uint32_t visited;
	vec_u32 path, pending;
	struct components found;
};

static void enter(struct search *s, function_id function)
{
	s->visited++;
	s->visits[function] = (struct visit){s->visited, s->visited, s->outgoing.first[function]};
	s->found.of_function[function] = UNASSIGNED;
	vec_push(&s->path, function);
	vec_push(&s->pending, function);
}

static void leave(struct search *s, function_id function)
{
	const struct visit *visit = &s->visits[function];
	if (--s->path.len) {
		struct visit *caller = &s->visits[vec_last(&s->path)];
		caller->lowest = MIN(caller->lowest, visit->lowest);
	}
	if (visit->lowest != visit->order)
		return;
	uint32_t size = 0;
	for (; s->found.of_function[function] == UNASSIGNED; size++)
		s->found.of_function[s->pending.at[--s->pending.len]] = (uint32_t)s->found.sizes.len;
	vec_push(&s->found.sizes, size);
}

static void step(struct search *s)
{
	function_id function = vec_last(&s->path);
	struct visit *visit = &s->visits[function];
	if (visit->next_arc == s->outgoing.first[function + 1]) {
		leave(s, function);
		return;
	}
	function_id callee = graph_callee(s->profile, &s->profile->arcs.at[s->outgoing.arcs[visit->next_arc++]]);
	if (!s->visits[callee].order)
		enter(s, callee);
	else if (s->found.of_function[callee] == UNASSIGNED)
		visit->lowest = MIN(visit->lowest, s->visits[callee].order);
}

struct components graph_components(const struct profile *profile)
{
	size_t count = profile->functions.len;
	SCOPED_FREE struct visit *visits = mem_zeroed(count, sizeof *visits);
	struct search s = {.profile = profile, .outgoing = graph_outgoing(profile), .visits = visits};
	s.found.of_function = mem_zeroed(count, sizeof *s.found.of_function);
	for (function_id function = 0; function < count; function++) {
		if (!visits[function].order)
			enter(&s, function);
		while (s.path.len)
			step(&s);
	}
	outgoing_deinit(&s.outgoing);
	vec_free(&s.path);
	vec_free(&s.pending);
	return s.found;
}

void components_deinit(struct components *components)
{
	free(components->of_function);
	vec_free(&components->sizes);
}
