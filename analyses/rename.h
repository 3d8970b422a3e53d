#pragma once

#include "analyses/select.h"

// Applies its rules of the form PATTERN=REPLACEMENT, in order, to every function's name. Functions of one module that
// end up with one name become one function.
bool rename_functions(struct profile *profile, const struct selection *selection, struct error *err);

// Moves everything from each function f to target[f], for the first `count` functions.
void redirect_functions(struct profile *profile, const function_id *target, size_t count);
