#pragma once

#include "model/profile.h"

// Turns a graph into stacks by sharing each self cost out among the function's callers, in proportion to what their
// calls cost. Self costs stay exact; all that lies above a leaf is an estimate, and the profile is marked so. Leaves
// stacks as they are.
void unfold_graph(struct profile *profile);
