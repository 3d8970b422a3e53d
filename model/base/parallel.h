#pragma once

#include <stddef.h>

// Calls work(context, i) for every i below count, on up to `jobs` threads, the caller's among them. Items start in
// order. To keep output independent of `jobs`, let each item write only its own result and merge them afterwards.
void parallel_for(unsigned jobs, size_t count, void (*work)(void *context, size_t item), void *context);
