#include "importers/reports/call_graph.h"

#include "model/graph.h"

struct graph_node {
	string_id name; // as printed, without cycle and index
	location_id location, entry; // of its cost, and where its function begins
	uint64_t self, children, calls;
	uint64_t calls_by_edges;
	uint32_t index;
	bool expected, printed; // about its entry
	bool has_cost; // on a line that mentions it
	enum { NODE_FUNCTION, NODE_WHOLE_CYCLE, NODE_SPONTANEOUS } kind;
};

struct graph_edge {
	uint32_t entry; // the node in whose entry the line stands, plus one
	uint32_t relative; // the node that the line mentions
	uint64_t cost, calls;
	bool above; // the relative is the caller
};

struct flat_row {
	string_id name;
	uint64_t self, calls;
};

// The nodes that are printed under one name.
struct namesakes {
	uint32_t count, first_node;
	uint32_t flat_rows, functions; // so far
	function_id function; // the first; for `gprof -l`, which prints a node for each line, the only one
};

typedef VEC(struct namesakes) vec_namesakes; // by string id

bool mention_take_index(struct text *rest, struct mention *mention)
{
	struct text after = *rest;
	bool has_entry = text_eat(&after, "[");
	uint64_t index;
	if ((!has_entry && !text_eat(&after, "(")) || !text_take_decimal(&after, &index) || index >= NO_ID ||
	    !text_eat(&after, has_entry ? "]" : ")"))
		return false;
	mention->index = (uint32_t)index;
	mention->has_entry = has_entry;
	*rest = after;
	return true;
}

static struct text without_last_word(struct text text, struct text *word)
{
	const char *blank = text.len ? memrchr(text.ptr, ' ', text.len) : NULL;
	*word = blank ? text_between(blank + 1, text.ptr + text.len) : (struct text){0};
	return blank ? text_trim(text_between(text.ptr, blank)) : text;
}

struct mention mention_of(struct text text)
{
	struct mention mention = {.name = text_trim(text), .index = NO_ID}, indexed;
	struct text word;
	indexed.name = without_last_word(mention.name, &word);
	if (mention_take_index(&word, &indexed) && !word.len)
		mention = indexed;
	if (text_ends(mention.name, ">")) {
		struct text name = without_last_word(without_last_word(mention.name, &word), &word);
		if (text_is(word, "<cycle"))
			mention.name = name;
	}
	return mention;
}

static uint32_t node_of(struct call_graph *graph, struct mention mention)
{
	if (!numbered_get(&graph->node_of_index, mention.index)) {
		struct graph_node node = {.name = profile_intern(graph->report->profile, mention.name)};
		node.index = mention.index;
		if (text_starts(mention.name, "<cycle "))
			node.kind = NODE_WHOLE_CYCLE;
		else if (text_is(mention.name, "<spontaneous>"))
			node.kind = NODE_SPONTANEOUS;
		vec_push(&graph->nodes, node);
		numbered_add(&graph->node_of_index, mention.index, graph->nodes.len);
	}
	return numbered_get(&graph->node_of_index, mention.index) - 1;
}

void call_graph_flat_row(struct call_graph *graph, struct graph_line line)
{
	string_id name = profile_intern(graph->report->profile, line.function.name);
	vec_push(&graph->flat, (struct flat_row){name, line.self, line.calls});
}

// Gives the pending edges to the entry that ends here and to the one that begins, which is 0 at the end.
static void divide_pending(struct call_graph *graph, uint32_t next_entry)
{
	size_t first_caller = graph->widest_gap ? graph->first_caller : graph->edges.len;
	for (size_t i = graph->first_pending; i < graph->edges.len; i++) {
		struct graph_edge *edge = &graph->edges.at[i];
		edge->above = !graph->entry || i >= first_caller;
		edge->entry = edge->above ? next_entry : graph->entry;
	}
	graph->entry = next_entry;
	graph->first_pending = graph->edges.len;
	graph->gap = graph->widest_gap = 0;
}

bool call_graph_primary(struct call_graph *graph, struct graph_line line, size_t line_number)
{
	uint32_t id = node_of(graph, line.function);
	struct graph_node *node = &graph->nodes.at[id];
	if (node->printed)
		return report_fail(graph->report, line_number,
				   "entry [%" PRIu32 "] is there twice; keep each report in a file of its own",
				   line.function.index);
	if (graph->entry && !graph->widest_gap)
		return report_fail(graph->report, line_number,
				   "nothing divides entry [%" PRIu32 "] from the one before it; " CURE_EXPORT,
				   line.function.index);
	node->printed = true;
	node->self = line.self;
	node->children = line.children;
	node->calls = line.calls;
	divide_pending(graph, id + 1);
	return true;
}

void call_graph_relative(struct call_graph *graph, struct graph_line line)
{
	struct graph_edge edge = {.relative = node_of(graph, line.function), .cost = line.self, .calls = line.calls};
	profile_sum(graph->report->profile, &edge.cost, line.children);
	vec_push(&graph->edges, edge);
	graph->nodes.at[edge.relative].expected |= line.function.has_entry;
	graph->nodes.at[edge.relative].has_cost |= edge.cost != 0;
	graph->gap = 0;
}

void call_graph_gap(struct call_graph *graph, size_t width)
{
	graph->gap += width;
	if (graph->gap > graph->widest_gap) {
		graph->widest_gap = graph->gap;
		graph->first_caller = graph->edges.len;
	}
}

bool call_graph_lacks_entries(const struct call_graph *graph)
{
	// Entries are numbered in their order, so a cut takes low numbers with it. Idle functions have the high ones,
	// and gprof may leave those out.
	VEC_EACH(node, &graph->nodes)
		if (node->expected && !node->printed && (node->has_cost || node->index <= graph->nodes.len))
			return true;
	return false;
}

static struct namesakes *namesakes_of(vec_namesakes *names, string_id name)
{
	vec_extend(names, (size_t)name + 1);
	return &names->at[name];
}

// The flat profile has the last word on self cost, and knows functions that the graph leaves out, such as mcount.
// Where a name repeats, its rows cannot be told apart, and its entries speak for themselves.
static void join_flat_profile(struct call_graph *graph, vec_namesakes *names)
{
	for (uint32_t id = 0; id < graph->nodes.len; id++) {
		struct namesakes *same = namesakes_of(names, graph->nodes.at[id].name);
		if (!same->count++)
			same->first_node = id;
	}
	VEC_EACH(row, &graph->flat) {
		struct namesakes *same = namesakes_of(names, row->name);
		if (same->flat_rows++ >= same->count) {
			vec_push(&graph->nodes,
				 (struct graph_node){.name = row->name, .self = row->self, .calls = row->calls});
		} else if (same->count == 1) {
			struct graph_node *node = &graph->nodes.at[same->first_node];
			node->self = row->self;
			node->calls = MAX(node->calls, row->calls);
		}
	}
}

struct source_place {
	struct text function, file;
	uint64_t line, address;
};

// `--inline-file-names` prints `name (file.c:12)`, and `-l` prints `name (file.c:12 @ 11b9)`.
static bool split_place(struct text name, struct source_place *place)
{
	const char *open = text_ends(name, ")") ? memrchr(name.ptr, '(', name.len) : NULL;
	if (!open || open == name.ptr || open[-1] != ' ')
		return false;
	struct text inside = text_between(open + 1, name.ptr + name.len - 1);
	const char *colon = memrchr(inside.ptr, ':', inside.len);
	if (!colon)
		return false;
	*place =
		(struct source_place){text_between(name.ptr, open - 1), text_between(inside.ptr, colon), 0, NO_ADDRESS};
	struct text rest = text_skip(inside, place->file.len + 1);
	return text_take_decimal(&rest, &place->line) && place->line <= UINT32_MAX &&
	       (!text_eat(&rest, " @ ") || text_take_hex(&rest, &place->address)) && !rest.len;
}

static location_id locate(struct profile *profile, string_id printed, vec_namesakes *names)
{
	struct source_place place;
	if (!split_place(profile->strings.at[printed], &place))
		place = (struct source_place){.function = profile->strings.at[printed], .address = NO_ADDRESS};
	struct function function = {
		.name = place.file.len ? profile_intern(profile, place.function) : printed,
		.file = profile_intern(profile, place.file),
	};
	bool by_line = place.address != NO_ADDRESS;
	struct namesakes *same = namesakes_of(names, by_line ? function.name : printed);
	if (!by_line || !same->function) {
		function.entry = same->functions++; // no address is printed, so namesakes are numbered
		function.line = by_line ? 0 : (uint32_t)place.line;
		same->function = profile_function(profile, function);
	}
	return profile_location(profile, same->function, function.file, (uint32_t)place.line, place.address);
}

static uint32_t add_arc(struct profile *profile, location_id site, const struct graph_node *callee, uint64_t calls)
{
	return profile_add_arc(profile,
			       (struct arc){.site = site, .callee = callee->entry, .cpu = NO_CPU, .calls = calls});
}

// A call is printed twice, in its caller's entry and in its callee's. The latter counts, if it is there.
static void add_edge(struct call_graph *graph, const struct graph_edge *edge)
{
	struct profile *profile = graph->report->profile;
	if (!edge->entry)
		return;
	struct graph_node *caller = &graph->nodes.at[edge->above ? edge->relative : edge->entry - 1];
	struct graph_node *callee = &graph->nodes.at[edge->above ? edge->entry - 1 : edge->relative];
	if (caller->kind != NODE_FUNCTION || callee->kind != NODE_FUNCTION || (!edge->above && callee->printed))
		return;
	uint32_t arc = add_arc(profile, caller->location, callee, edge->calls);
	profile_charge_arc(profile, arc, 0, (struct tally){.cost = edge->cost});
	profile_sum(profile, &callee->calls_by_edges, edge->calls);
	if (!caller->printed)
		profile_sum(profile, &caller->children, edge->cost);
}

static void add_node(struct profile *profile, const struct graph_node *node)
{
	// VTune's <spontaneous> can have cost of its own, which belongs to no known function.
	if (node->kind == NODE_WHOLE_CYCLE || (node->kind == NODE_SPONTANEOUS && !node->self))
		return;
	profile_add_cost(profile, node->location, 0, 0, (struct tally){.cost = node->self});
	uint32_t total = add_arc(profile, 0, node, node->calls - MIN(node->calls, node->calls_by_edges));
	if (!profile->states_inclusive)
		return;
	profile_charge_arc(profile, total, 0, (struct tally){.cost = node->self});
	if (node->kind == NODE_FUNCTION)
		profile_charge_arc(profile, total, 0, (struct tally){.cost = node->children});
}

void call_graph_finish(struct call_graph *graph)
{
	struct profile *profile = graph->report->profile;
	profile->shape = SHAPE_GRAPH;
	profile->states_inclusive = graph->entry != 0;
	profile->has |= graph->entry ? WITH_STACKS : 0;
	divide_pending(graph, 0);

	SCOPED_VEC vec_namesakes names = {0};
	join_flat_profile(graph, &names);
	VEC_EACH(node, &graph->nodes) {
		if (node->kind == NODE_FUNCTION)
			node->location = locate(profile, node->name, &names);
		node->entry = graph_entry(profile, profile->locations.at[node->location].function);
		profile->has |= node->calls ? WITH_CALLS : 0;
	}
	VEC_EACH(edge, &graph->edges)
		add_edge(graph, edge);
	VEC_EACH(node, &graph->nodes)
		add_node(profile, node);
}

void call_graph_deinit(struct call_graph *graph)
{
	vec_free(&graph->nodes);
	numbered_deinit(&graph->node_of_index);
	vec_free(&graph->edges);
	vec_free(&graph->flat);
}
