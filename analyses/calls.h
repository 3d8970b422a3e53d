// Callers and callees.
#pragma once

#include "model/report.h"

// The calls from one line of a function to another function. With stacks, a sample counts once however often it passes.
struct call {
	function_id caller, callee;
	string_id file;
	uint32_t line;
	struct tally cost;
	uint64_t calls; // meaningful with WITH_CALLS
};

struct call_list {
	VEC(struct call) calls;
	// Of `calls`, by function, costliest first: those into f are into[first_into[f]] up to into[first_into[f + 1]].
	uint32_t *first_into, *into, *first_out, *out;
	uint32_t *cycle_of; // by function: its cycle's number from 1, or 0
};

// Turns the profile into a graph.
struct call_list calls_compute(struct profile *profile, event_id event);
void call_list_deinit(struct call_list *list);

struct calls_options {
	event_id event;
	vec_string patterns; // none for the functions with the most self cost
	size_t limit; // functions; 0 for all
	size_t most_neighbours; // callers, and callees, of each; 0 for all
};

bool calls_report(struct profile *profile, const struct calls_options *options, struct report *report,
		  struct error *err);
