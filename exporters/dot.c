// A call graph for graphviz: the costliest functions, coloured by inclusive cost and sized by self cost.
#include <math.h>

#include "analyses/hotspots.h"
#include "exporters/escape.h"
#include "exporters/exporter.h"
#include "model/graph.h"
#include "model/units.h"

#define DEFAULT_MIN_SHARE 0.005
#define LEAST_SELF_SHARE 0.0005 // less would be shown as 0.0%
#define EDGE_SHARE 0.2 // of the least cost of a node
enum { DEFAULT_MOST_NODES = 60, DEFAULT_MOST_EDGES = 120, NAME_WIDTH = 36, NAME_LINES = 3, LONGEST_DETOUR = 64 };

struct node {
	function_id function;
	uint64_t self, inclusive, calls;
	uint32_t main_edge; // the costliest into it, plus one
};

struct edge {
	uint32_t caller, callee; // nodes
	uint64_t cost, calls;
	uint32_t seen; // the last sample that passed along it
	bool direct; // else functions that are left out always lie between
	bool has_cost;
};

struct picture {
	struct profile *profile;
	struct output *out;
	event_id event;
	uint64_t total;
	bool has_calls;
	size_t function_count; // with cost
	VEC(struct node) nodes;
	uint32_t *node_of; // by function, plus one
	VEC(struct edge) edges;
	struct map edge_of; // plus one
};

static void choose_nodes(struct picture *p, double min_share, size_t most)
{
	SCOPED(hotspots_deinit) struct hotspots spots = hotspots_of(p->profile, KEYS_OF(KEY_FUNCTION), p->event, true);
	SCOPED_VEC vec_u32 order = hotspots_order(&spots, spots.has_inclusive ? ORDER_INCLUSIVE : ORDER_SELF);
	p->has_calls = spots.has_calls;
	p->node_of = mem_zeroed(p->profile->functions.len, sizeof *p->node_of);
	// A long chain of callers must not push out the functions that do the work: they get a third of the places.
	SCOPED_VEC vec_u32 by_self = hotspots_order(&spots, ORDER_SELF);
	SCOPED_FREE bool *reserved = mem_zeroed(spots.rows.len, sizeof *reserved);
	size_t places = most;
	for (size_t i = 0; i < MIN(by_self.len, most / 3); i++) {
		uint64_t self = hotspot_figures(&spots, by_self.at[i])->self.cost;
		reserved[by_self.at[i]] = self && (double)self >= min_share * (double)p->total;
		places -= reserved[by_self.at[i]];
	}
	VEC_EACH(row, &order) {
		const struct figures *figures = hotspot_figures(&spots, *row);
		struct node node = {p->profile->locations.at[spots.rows.at[*row].place.location].function,
				    figures->self.cost, MAX(figures->inclusive, figures->self.cost),
				    spots.rows.at[*row].calls};
		p->function_count += node.inclusive != 0;
		if (!node.inclusive || (double)node.inclusive < min_share * (double)p->total ||
		    (!places && !reserved[*row]))
			continue;
		places -= !reserved[*row];
		vec_push(&p->nodes, node);
		p->node_of[node.function] = (uint32_t)p->nodes.len;
	}
}

static struct edge *edge_between(struct picture *p, uint32_t caller, uint32_t callee)
{
	uint64_t *known = map_at(&p->edge_of, pair_key(caller, callee));
	if (!*known) {
		vec_push(&p->edges, (struct edge){caller, callee});
		*known = p->edges.len;
	}
	return &p->edges.at[*known - 1];
}

static void add_stacks(struct picture *p)
{
	const struct samples *samples = &p->profile->samples;
	uint32_t number = 0;
	VEC_EACH(sample, &samples->rows) {
		if (sample->event != p->event)
			continue;
		number++;
		const location_id *frames = samples_frames(samples, sample->stack);
		uint32_t callee = 0;
		for (size_t i = 0, callee_at = 0; i < samples_depth(samples, sample->stack); i++) {
			uint32_t node = p->node_of[p->profile->locations.at[frames[i]].function];
			if (!node)
				continue;
			if (callee) {
				struct edge *edge = edge_between(p, node - 1, callee - 1);
				edge->cost += edge->seen != number ? sample->weight : 0;
				edge->seen = number;
				edge->direct |= i == callee_at + 1;
				edge->has_cost = true;
			}
			callee = node;
			callee_at = i;
		}
	}
}

// A graph does not say what passes through functions that are left out. A node that only they call is joined, without
// a cost, to the first node on the way up its costliest callers.
static void add_detours(struct picture *p, const uint32_t *main_arc, const bool *is_called)
{
	const struct profile *profile = p->profile;
	for (uint32_t node = 0; node < p->nodes.len; node++) {
		function_id function = p->nodes.at[node].function;
		for (size_t step = 0; !is_called[node] && step < LONGEST_DETOUR && main_arc[function]; step++) {
			function = graph_caller(profile, &profile->arcs.at[main_arc[function] - 1]);
			if (!p->node_of[function])
				continue;
			if (p->node_of[function] - 1 != node)
				edge_between(p, p->node_of[function] - 1, node);
			break;
		}
	}
}

static void add_arcs(struct picture *p)
{
	struct profile *profile = p->profile;
	SCOPED_FREE uint32_t *main_arc = mem_zeroed(profile->functions.len, sizeof *main_arc); // plus one
	SCOPED_FREE bool *is_called = mem_zeroed(p->nodes.len, sizeof *is_called);
	for (uint32_t i = 0; i < profile->arcs.len; i++) {
		const struct arc *arc = &profile->arcs.at[i];
		function_id caller = graph_caller(profile, arc), callee = graph_callee(profile, arc);
		uint64_t cost = profile_arc_cost(profile, i, p->event).cost;
		if (!arc->site)
			continue;
		if (caller != callee &&
		    (!main_arc[callee] || cost > profile_arc_cost(profile, main_arc[callee] - 1, p->event).cost))
			main_arc[callee] = i + 1;
		if (!p->node_of[caller] || !p->node_of[callee])
			continue;
		struct edge *edge = edge_between(p, p->node_of[caller] - 1, p->node_of[callee] - 1);
		// Recursion counts a cost once for each level.
		edge->cost += MIN(cost, p->total - edge->cost);
		profile_sum(profile, &edge->calls, arc->calls);
		edge->direct = true;
		edge->has_cost = caller != callee;
		is_called[edge->callee] |= caller != callee;
	}
	add_detours(p, main_arc, is_called);
}

static int costliest_first(const void *a, const void *b)
{
	const struct edge *x = a, *y = b;
	return x->cost != y->cost ? COMPARE(y->cost, x->cost)
				  : COMPARE(pair_key(x->caller, x->callee), pair_key(y->caller, y->callee));
}

static double share_of(const struct picture *p, uint64_t cost)
{
	return p->total ? MIN((double)cost / (double)p->total, 1) : 0;
}

// Inside quotes, graphviz gives a meaning to backslashes and to HTML entities.
static void put_label_text(struct output *out, struct text text)
{
	SCOPED(output_deinit) struct output plain;
	output_open_memory(&plain);
	put_plain(&plain, text);
	for (size_t i = 0; i < plain.used; i++) {
		char c = plain.buffer[i];
		if (c == '"' || c == '\\')
			put_char(out, '\\');
		put_text(out, c == '&' ? text_of("&amp;") : (struct text){&c, 1});
	}
}

// Takes a line of at most NAME_WIDTH characters, which ends at punctuation if there is some in its second half.
static struct text take_name_line(struct text *rest)
{
	struct text after = *rest, at_break = {0};
	for (size_t width = 0; width < NAME_WIDTH && after.len; width++) {
		uint32_t character = text_take_character(&after);
		if (width >= NAME_WIDTH / 2 && character < 0x80 && strchr(" ,.:/(<_", (int)character))
			at_break = after;
	}
	after = after.len && at_break.len ? at_break : after;
	struct text line = {rest->ptr, rest->len - after.len};
	*rest = after;
	return line;
}

static void put_name(struct output *out, struct text name)
{
	for (size_t line = 1; line <= NAME_LINES && name.len; line++) {
		put_label_text(out, take_name_line(&name));
		put_string(out, line == NAME_LINES && name.len ? "...\\n" : "\\n");
	}
}

// From `cold` at no cost to `hot` at all of it. The root spreads out the small shares, which most have.
static void put_colour(struct output *out, const char *attribute, double share, uint32_t cold, uint32_t hot)
{
	put_format(out, " %s=\"#", attribute);
	for (int shift = 16; shift >= 0; shift -= 8) {
		double from = cold >> shift & 0xFF, to = hot >> shift & 0xFF;
		put_format(out, "%02lx", lround(from + (to - from) * sqrt(share)));
	}
	put_char(out, '"');
}

static void put_cost(const struct picture *p, uint64_t cost)
{
	put_format(p->out, "%s (%.1f%%)", figure_cost(cost, event_unit(p->profile, p->event)).text,
		   100 * share_of(p, cost));
}

static void put_calls(const struct picture *p, uint64_t calls)
{
	if (p->has_calls && calls)
		put_format(p->out, "\\n  %s call%s  ", figure_count(calls).text, calls == 1 ? "" : "s");
}

static void put_node(const struct picture *p, const struct node *node)
{
	const struct profile *profile = p->profile;
	const struct function *function = &profile->functions.at[node->function];
	struct text name = profile->strings.at[function->name];
	put_format(p->out, "\tn%td [label=\"", node - p->nodes.at);
	put_name(p->out, name);
	if (function->module) {
		const char *module = profile_text(profile, profile->modules.at[function->module].name);
		SCOPED_FREE char *bracketed = mem_printf("[%s]", module);
		put_name(p->out, text_of(*module == '[' ? module : bracketed));
	}
	put_string(p->out, node->self == node->inclusive ? "self " : "");
	put_cost(p, node->inclusive);
	if (node->self != node->inclusive && share_of(p, node->self) >= LEAST_SELF_SHARE) {
		put_string(p->out, "\\nself ");
		put_cost(p, node->self);
	}
	put_calls(p, node->calls);
	put_string(p->out, "\" tooltip=\"");
	put_label_text(p->out, (struct text){name.ptr, MIN(name.len, 1000)});
	put_format(p->out, "\" fontsize=%.0f", 11 + 15 * sqrt(share_of(p, node->self)));
	put_colour(p->out, "fillcolor", share_of(p, node->inclusive), 0xFFFDF2, 0xFB9A6B);
	put_colour(p->out, "color", share_of(p, node->inclusive), 0xB0AAA0, 0xB3261E);
	put_string(p->out, "];\n");
}

static void put_edge(const struct picture *p, const struct edge *edge)
{
	double share = edge->has_cost ? share_of(p, edge->cost) : 0;
	put_format(p->out, "\tn%" PRIu32 " -> n%" PRIu32 " [label=\"", edge->caller, edge->callee);
	if (edge->has_cost)
		put_format(p->out, "  %.1f%%", 100 * share);
	put_calls(p, edge->calls);
	put_format(p->out, "\" penwidth=%.1f weight=%.0f%s", 0.8 + 4 * share, 1 + 50 * share,
		   edge->direct ? "" : " style=dashed");
	put_colour(p->out, "color", share, 0xB0AAA0, 0xB3261E);
	put_string(p->out, "];\n");
}

// Each node keeps the costliest edge into it, however small, and its loop.
static void put_edges(struct picture *p, double min_share, size_t most)
{
	vec_sort(&p->edges, costliest_first);
	for (uint32_t i = 0; i < p->edges.len; i++) {
		const struct edge *edge = &p->edges.at[i];
		struct node *callee = &p->nodes.at[edge->callee];
		bool is_loop = edge->caller == edge->callee;
		if (!is_loop && !callee->main_edge)
			callee->main_edge = i + 1;
		if (callee->main_edge == i + 1 || (is_loop && !edge->has_cost) ||
		    (i < most && share_of(p, edge->cost) >= min_share * EDGE_SHARE))
			put_edge(p, edge);
	}
}

static void put_heading(const struct picture *p, const char *title)
{
	put_string(p->out, "digraph profile {\n\tgraph [fontname=Helvetica fontsize=16 labelloc=t nodesep=0.25 "
			   "ranksep=0.3 label=\"");
	put_label_text(p->out, text_of(title));
	put_string(p->out, "\\n");
	put_label_text(p->out, text_of(event_name(p->profile, p->event)));
	put_format(p->out, ": %s in all; %zu of %s functions%s%s\\n \"];\n",
		   figure_cost(p->total, event_unit(p->profile, p->event)).text, p->nodes.len,
		   figure_count(p->function_count).text,
		   p->profile->estimated ? "; the costs of calls are estimates" : "",
		   p->profile->partial ? "; partial capture" : "");
	put_string(p->out, "\tnode [fontname=Helvetica shape=box style=\"filled,rounded\"];\n"
			   "\tedge [fontname=Helvetica fontsize=10 arrowsize=0.7];\n");
}

static bool dot_write(struct profile *profile, const struct export_options *options, struct output *out,
		      struct error *err)
{
	(void)err;
	bool by_default = options->min_share < 0;
	double min_share = by_default ? DEFAULT_MIN_SHARE : options->min_share;
	struct picture p = {profile, out, options->event, profile->events.at[options->event].total.cost};
	choose_nodes(&p, min_share, by_default ? DEFAULT_MOST_NODES : SIZE_MAX);
	(profile->shape == SHAPE_STACKS ? add_stacks : add_arcs)(&p);
	put_heading(&p, options->title);
	VEC_EACH(node, &p.nodes)
		put_node(&p, node);
	put_edges(&p, min_share, by_default ? DEFAULT_MOST_EDGES : SIZE_MAX);
	put_string(out, "}\n");
	vec_free(&p.nodes);
	free(p.node_of);
	vec_free(&p.edges);
	map_deinit(&p.edge_of);
	return true;
}

static unsigned dot_needs(const struct export_options *options)
{
	(void)options;
	return WITH_STACKS | WITH_CALLS;
}

const struct exporter dot_exporter = {
	.name = "dot",
	.summary = "call graph of the costliest functions, for graphviz",
	.file_names = "*.dot *.gv",
	.extension = "dot",
	.needs = dot_needs,
	.write = dot_write,
};
