#pragma once

#include "model/profile.h"

// Applies rules of the form PATTERN=REPLACEMENT, in order, to every function's name. Functions of one module that end
// up with one name become one function.
bool rename_functions(struct profile *profile, const vec_string *rules, bool may_match_nothing, struct error *err);

// Moves everything from each function f to target[f], for the first `count` functions.
void redirect_functions(struct profile *profile, const function_id *target, size_t count);
