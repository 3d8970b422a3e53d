// Writing a long output on several threads.
#pragma once

#include "exporters/output.h"

// Calls write(context, i, memory) for each part, in any order and on up to `out->jobs` threads, and writes what each
// put in `memory` to `out`, in order. A part should be some hundreds of kilobytes; few are held at a time.
void output_in_parts(struct output *out, size_t count,
		     void (*write)(const void *context, size_t part, struct output *memory), const void *context);
