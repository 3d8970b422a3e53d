// The call tree, for reports, flame graphs and timelines without time.
#pragma once

#include "model/report.h"

struct tree_options {
	event_id event;
	bool bottom_up;
	size_t depth; // at most so many levels; 0 for all
	double min_share; // of the total, from 0 to 1; smaller nodes are left out, and their cost stays in the parent
	bool compares; // also add up a second event, without letting it shape the tree
	event_id other_event;
};

struct tree_node {
	function_id function;
	uint32_t depth; // roots have 0
	struct tally inclusive;
	uint64_t self; // of the stacks that end here
	uint64_t other; // inclusive, of the second event
};

// Depth first; the children of a node by falling cost.
typedef VEC(struct tree_node) vec_tree_node;

// A graph is unfolded first, which marks the profile as estimated.
vec_tree_node tree_build(struct profile *profile, const struct tree_options *options);

void tree_report(struct profile *profile, const struct tree_options *options, size_t limit, struct report *report);
