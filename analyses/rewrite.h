// Steps that change the frames of a profile.
#pragma once

#include "model/profile.h"

// What each location becomes: those of location i are frames[first[i]] up to frames[first[i + 1]], leaf first.
struct replacements {
	vec_u32 first, frames;
};

// Rewrites every stack. One that loses all its frames becomes the single frame `emptied`.
void rewrite_stacks(struct profile *profile, const struct replacements *replacements, location_id emptied);
void replacements_deinit(struct replacements *replacements);

// Makes each inlined call a frame of its own. Graphs, which have no inlined calls, stay as they are.
void expand_inlined_calls(struct profile *profile);
