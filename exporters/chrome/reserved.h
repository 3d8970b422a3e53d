#pragma once

#include <stdbool.h>

// DevTools takes a record with such a name for one of Chrome's own, and fails on the whole file for want of its
// arguments.
bool is_reserved_by_devtools(const char *name);
