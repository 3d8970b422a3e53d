// The call graph of a profile: making one from stacks, and its cycles.
#pragma once

#include "model/profile.h"

// Which arcs of a recursive stack bear a sample's cost. Either way an arc bears it at most once.
enum charge {
	// Only the arc into each function's outermost frame, so that a function's incoming arcs, and the stacks that it
	// starts, add up to its inclusive cost. The other arcs are there, with calls and no cost.
	CHARGE_OUTERMOST,
	CHARGE_EVERY_ARC,
};

// Turns a profile of stacks into a graph that states its exact inclusive costs. Leaves a graph as it is.
void graph_from_stacks(struct profile *profile, enum charge charge);

// Makes a graph state the inclusive cost of every function: self cost plus the calls that leave its cycle.
void graph_state_inclusive(struct profile *profile);

// The location that arcs into a function point at.
location_id graph_entry(struct profile *profile, function_id function);

// The site of calls from unknown code. It cannot be location 0, which means no caller at all.
static inline location_id graph_unknown_site(struct profile *profile)
{
	return profile_location(profile, 0, 0, 0, 0);
}

static inline function_id graph_caller(const struct profile *profile, const struct arc *arc)
{
	return profile->locations.at[arc->site].function;
}

static inline function_id graph_callee(const struct profile *profile, const struct arc *arc)
{
	return profile->locations.at[arc->callee].function;
}

// Sets of functions that can all reach each other. A function outside any cycle is a set of its own.
struct components {
	uint32_t *of_function; // numbered callees first: no arc leads to a higher number
	vec_u32 sizes; // a size of two or more is a cycle
};

struct components graph_components(const struct profile *profile);
void components_deinit(struct components *components);

// The arcs whose caller is known, by caller: those of function f are arcs[first[f]] up to arcs[first[f + 1]].
struct outgoing {
	uint32_t *first, *arcs;
};

struct outgoing graph_outgoing(const struct profile *profile);
void outgoing_deinit(struct outgoing *outgoing);
