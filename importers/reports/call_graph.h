// The call graph as gprof prints it and VTune imitates it: a numbered entry for each function, with its callers above
// its own line and its callees below. A reader cuts the lines into fields; this gives them their meaning.
#pragma once

#include "importers/reports/report.h"

// A function as a line mentions it: `name <cycle 1> [7]`.
struct mention {
	struct text name;
	uint32_t index; // NO_ID if none is printed
	bool has_entry; // an index in parentheses stands for an entry that was left out on purpose
};

struct mention mention_of(struct text text);
// Takes `[7]` or `(7)`.
bool mention_take_index(struct text *rest, struct mention *mention);

struct graph_line {
	struct mention function;
	uint64_t self, children;
	uint64_t calls; // recursive ones too
};

// Zero it and set the report.
struct call_graph {
	struct report *report;
	VEC(struct graph_node) nodes;
	struct numbered node_of_index; // plus one
	VEC(struct graph_edge) edges;
	VEC(struct flat_row) flat;

	uint32_t entry; // the node of the last primary line, plus one
	size_t first_pending; // the edges since that line: its callees, then the callers of the next
	size_t first_caller; // where the widest gap divides them
	size_t gap, widest_gap;
};

// A row of the flat profile, which names functions without their index.
void call_graph_flat_row(struct call_graph *graph, struct graph_line line);
// An entry's own line. Fails if the entry was there before.
bool call_graph_primary(struct call_graph *graph, struct graph_line line, size_t line_number);
// A caller or a callee.
void call_graph_relative(struct call_graph *graph, struct graph_line line);
// Space between lines. Stray blank lines do no harm: only the widest gap between two primary lines ends an entry.
void call_graph_gap(struct call_graph *graph, size_t width);

// Whether some function is mentioned whose entry should be there and is not.
bool call_graph_lacks_entries(const struct call_graph *graph);
// Adds it all to the profile, as the cost of event 0.
void call_graph_finish(struct call_graph *graph);
void call_graph_deinit(struct call_graph *graph);
