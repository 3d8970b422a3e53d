// The tree is built from the top by sorting the samples of each node by their next frame. What lies under a node that
// is too small is never looked at.
#include "analyses/tree.h"

#include "analyses/top.h"
#include "analyses/unfold.h"
#include "model/base/sort.h"

enum { LOOK_AHEAD = 16, DEEPEST_INDENT = 40 };

struct walk {
	uint32_t frame, left; // the next frame in the pool, and how many there are from it on
	uint32_t row;
};

// A node that is not written yet, with the stacks that go on from it.
struct branch {
	struct tree_node node;
	size_t start, end; // of `walks`
};

struct builder {
	const struct profile *profile;
	const struct tree_options *options;
	uint64_t least;
	function_id *function_at; // by location
	uint32_t *child_of_function; // plus one; all zero between nodes
	VEC(struct walk) walks;
	struct walk *spare;
	uint32_t *child_of_walk;
	VEC(struct branch) children, pending;
	vec_keyed order;
};

static void gather_children(struct builder *b, const struct branch *parent, uint32_t depth)
{
	const struct samples *samples = &b->profile->samples;
	b->children.len = 0;
	for (size_t i = parent->start; i < parent->end; i++) {
		const struct walk *walk = &b->walks.at[i], *ahead = &b->walks.at[MIN(i + LOOK_AHEAD, parent->end - 1)];
		__builtin_prefetch(&samples->frames.at[ahead->frame]);
		__builtin_prefetch(&samples->rows.at[ahead->row].weight);
		function_id function = b->function_at[samples->frames.at[walk->frame]];
		if (!b->child_of_function[function]) {
			vec_push(&b->children, (struct branch){.node = {function, depth}});
			b->child_of_function[function] = (uint32_t)b->children.len;
		}
		b->child_of_walk[i] = b->child_of_function[function] - 1;
		struct branch *child = &b->children.at[b->child_of_walk[i]];
		const struct sample *sample = &samples->rows.at[walk->row];
		child->end += walk->left > 1;
		if (sample->event != b->options->event) {
			child->node.other += sample->weight;
			continue;
		}
		child->node.inclusive.cost += sample->weight;
		child->node.inclusive.samples += sample->count;
		child->node.self += walk->left == 1 ? sample->weight : 0;
	}
}

static void expand(struct builder *b, struct branch parent, uint32_t depth)
{
	gather_children(b, &parent, depth);
	size_t next = parent.start;
	b->order.len = 0;
	for (size_t i = b->children.len; i--;) {
		struct branch *child = &b->children.at[i];
		b->child_of_function[child->node.function] = 0;
		child->start = next;
		next += child->end;
		child->end = child->start;
		if (child->node.inclusive.cost >= b->least)
			vec_push(&b->order, (struct keyed){child->node.inclusive.cost, i});
	}
	uint32_t step = b->options->bottom_up ? 1 : UINT32_MAX;
	for (size_t i = parent.start; i < parent.end; i++) {
		struct walk walk = b->walks.at[i];
		if (walk.left > 1)
			b->spare[b->children.at[b->child_of_walk[i]].end++] =
				(struct walk){walk.frame + step, walk.left - 1, walk.row};
	}
	if (next > parent.start)
		memcpy(b->walks.at + parent.start, b->spare + parent.start, (next - parent.start) * sizeof *b->spare);
	sort_keyed(b->order.at, b->order.len);
	VEC_EACH(child, &b->order)
		vec_push(&b->pending, b->children.at[child->value]);
}

vec_tree_node tree_build(struct profile *profile, const struct tree_options *options)
{
	unfold_graph(profile);
	struct builder b = {.profile = profile, .options = options};
	b.least = MAX(
		(uint64_t)(MIN(options->min_share, 0.999) * (double)profile->events.at[options->event].total.cost), 1);
	for (uint32_t row = 0; row < profile->samples.rows.len; row++) {
		const struct sample *sample = &profile->samples.rows.at[row];
		struct stack stack = profile->samples.stacks.at[sample->stack];
		if (sample->event == options->event || (options->compares && sample->event == options->other_event))
			vec_push(&b.walks, (struct walk){stack.start + (options->bottom_up ? 0 : stack.depth - 1),
							 stack.depth, row});
	}
	SCOPED(arena_deinit) struct arena arena = {0};
	b.function_at = arena_array(&arena, profile->locations.len, sizeof *b.function_at);
	b.child_of_function = arena_array(&arena, profile->functions.len, sizeof *b.child_of_function);
	b.spare = arena_array(&arena, b.walks.len, sizeof *b.spare);
	b.child_of_walk = arena_array(&arena, b.walks.len, sizeof *b.child_of_walk);
	for (size_t i = 0; i < profile->locations.len; i++)
		b.function_at[i] = profile->locations.at[i].function;

	vec_tree_node nodes = {0};
	expand(&b, (struct branch){.end = b.walks.len}, 0);
	while (b.pending.len) {
		struct branch branch = b.pending.at[--b.pending.len];
		vec_push(&nodes, branch.node);
		if (branch.node.depth + 1 != options->depth)
			expand(&b, branch, branch.node.depth + 1);
	}
	vec_free(&b.walks);
	vec_free(&b.children);
	vec_free(&b.pending);
	vec_free(&b.order);
	return nodes;
}

// The least cost that lets about `limit` nodes through. A parent costs at least as much as its child, so a tree is
// left.
static uint64_t cost_of_rank(const vec_tree_node *nodes, size_t limit, size_t *ties)
{
	SCOPED_VEC vec_keyed costs = {0};
	VEC_EACH(node, nodes)
		vec_push(&costs, (struct keyed){~node->inclusive.cost});
	sort_keyed(costs.at, costs.len);
	for (size_t i = 0; i < MIN(limit, costs.len); i++)
		*ties += costs.at[i].key == costs.at[MIN(limit, costs.len) - 1].key;
	return *ties ? ~costs.at[MIN(limit, costs.len) - 1].key : 0;
}

static void add_columns(struct table *table, const char *unit, bool bottom_up, bool deep)
{
	table_add_column(table, "depth", deep ? "Depth" : NULL, VALUE_ID);
	table_add_column(table, "module", "Module", VALUE_TEXT);
	table_add_column(table, NULL, "", VALUE_TEXT);
	table_add_column(table, "function", bottom_up ? "Function, then its callers" : "Function", VALUE_NAME);
	table->key_count = table->columns.len;
	table_add_cost_column(table, "inclusive", bottom_up ? "Cost" : "Inclusive", unit);
	table_add_column(table, "inclusive_percent", "%", VALUE_PERCENT);
	table_add_cost_column(table, "self", bottom_up ? NULL : "Self", unit);
	table_add_column(table, "inclusive_samples", NULL, VALUE_COUNT);
	table_add_column(table, "hot", NULL, VALUE_FLAG);
}

void tree_report(struct profile *profile, const struct tree_options *options, size_t limit, struct report *report)
{
	SCOPED_VEC vec_tree_node nodes = tree_build(profile, options);
	const struct event *event = &profile->events.at[options->event];
	bool deep = false, hot = true;
	VEC_EACH(node, &nodes)
		deep |= node->depth > DEEPEST_INDENT;
	report_begin(report, profile, options->event);
	report_add_field(report, NULL, (struct column){"estimated", NULL, VALUE_FLAG}, cell_number(profile->estimated));
	struct table *table = report_add_table(report, "rows", "");
	add_columns(table, event_unit(profile, options->event), options->bottom_up, deep);

	size_t ties = 0, shown = table_limit(table, nodes.len, limit);
	uint64_t least = table->omitted ? cost_of_rank(&nodes, shown, &ties) : 0;
	for (size_t i = 0; i < nodes.len; i++) {
		const struct tree_node *node = &nodes.at[i];
		const struct function *function = &profile->functions.at[node->function];
		// The first child is the costliest. The path ends where a function itself costs more than that child.
		hot = hot && node->depth == i && (!i || options->bottom_up || node->inclusive.cost >= node[-1].self);
		if (node->inclusive.cost < least || (node->inclusive.cost == least && !ties))
			continue;
		ties -= node->inclusive.cost == least;
		struct cell name = cell_string(profile, function->name);
		name.indent = (uint16_t)(MIN(node->depth, DEEPEST_INDENT) * (deep ? 1 : 2));
		table_set_look(table, (struct row_look){.style = hot ? ROW_STRONG : ROW_PLAIN});
		table_put(table, cell_number(node->depth));
		table_put(table, cell_string(profile, profile->modules.at[function->module].name));
		table_put(table, cell_text(hot ? "*" : NULL));
		table_put(table, name);
		table_put(table, cell_number(node->inclusive.cost));
		table_put(table, cell_percent(node->inclusive.cost, event->total.cost));
		table_put(table, cell_number(!options->bottom_up ? node->self
					     : node->depth       ? 0
								 : node->inclusive.cost));
		table_put(table, cell_if(event->counts_samples, node->inclusive.samples));
		table_put(table, cell_number(hot));
	}
	if (options->min_share > 0)
		report_remark(report, "* marks the hot path. Branches under %g%% are left out; --min-share sets that.",
			      options->min_share * 100);
	if (profile->estimated)
		report_remark(report, "The tree is an estimate: this format records single calls, not whole stacks.");
}
