// Names without the parts that change from one build or run to the next.
#pragma once

#include "model/base/text.h"
#include "model/base/vec.h"

// Drops clone suffixes, hashes, symbol versions, recursion levels and the numbers of lambdas. Signatures stay. Both
// results lie in `buffer`.
struct text stable_function_name(struct text name, vec_char *buffer);
// Drops a shared library's version, and the pid in the name of JIT code.
struct text stable_module_name(struct text name, vec_char *buffer);

// Such as callgrind's f'2.
bool is_recursion_level(struct text name);
