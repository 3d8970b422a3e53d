// Adding profiles up. Code is matched by name and not by address, so different builds and machines merge.
#pragma once

#include "analyses/events.h"

#define DROPPED_EVENT UINT16_MAX

struct merger {
	struct profile *into; // fresh at first
	size_t merged;
	struct map modules, functions, processes, threads;
};

// Adds all of `from`, whose events become event_map[event] of the result. May turn either into a graph.
void merger_add(struct merger *merger, struct profile *from, const event_id *event_map);
// The same with events paired by name, but for the chosen ones, which pair in order and come first in the result.
void merger_add_paired(struct merger *merger, struct profile *from, const vec_event *chosen);
// Adds an event like one of `from`, without its costs.
event_id merger_copy_event(struct merger *merger, const struct profile *from, event_id id);
void merger_deinit(struct merger *merger);
