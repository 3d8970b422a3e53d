#pragma once

#include "model/profile.h"

// A chain of frame pointers does not say whether it got to the end. In a named profile with `roots_unchecked`, this
// flags each sample whose stack reaches no function in which a thread starts.
void flag_broken_stacks(struct profile *profile);
