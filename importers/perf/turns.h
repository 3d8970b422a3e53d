// Runs a few stages side by side, turn after turn, on threads that live for all the turns. A turn takes about a
// millisecond, which is too short to start threads for.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct turns {
	size_t stage_count;
	void (*run_stage)(void *context, size_t stage); // the last stage should be the shortest
	// Runs alone, before the first turn and after each. False ends the work.
	bool (*between)(void *context);
	void *context;
};

void perf_take_turns(const struct turns *turns, unsigned jobs);
