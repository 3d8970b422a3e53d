// Fitting names into a terminal. All text here is valid UTF-8 without control characters.
#pragma once

#include "model/base/arena.h"

size_t display_width(const char *text);

// Drops the inside of template arguments and parameter lists, deepest first, then a return type and the
// emptied brackets at the end, and then the middle of the name.
const char *shorten_name(const char *name, size_t width, struct arena *arena);
// Drops the end.
const char *shorten_line(const char *line, size_t width, struct arena *arena);
