// Cuts the allocator's or the profiler's own frames off the leaf end of stacks, as pprof does.
#pragma once

#include "importers/request.h"
#include "model/profile.h"

struct pruning {
	const char *drop, *keep; // patterns for a whole name without its parameters; `keep` may be empty
	const struct request *want; // frames have to be named first
	const char *capture_path;
};

// The outermost frame that matches `drop` and not `keep` goes, with all that it calls. Matches at the root of a stack
// stay. The profile must have been read WITH_STACKS; it is left with `needs`.
void prune_frames(struct profile *profile, unsigned needs, struct pruning pruning);
