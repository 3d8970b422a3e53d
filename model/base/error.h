// A failure is one complete line, owned by the caller: the file, the place, the cause and the cure.
#pragma once

#include <inttypes.h>

#include "model/base/memory.h"

struct error {
	char text[2048];
};

PRINTF_LIKE(2, 3) void error_set(struct error *err, const char *format, ...);
// Puts "prefix: " before what is there.
void error_prefix(struct error *err, const char *prefix);

// Always false, so that a function can end with `return fail(...)`.
#define fail(err, ...) (error_set(err, __VA_ARGS__), error_false())

static inline bool error_false(void)
{
	return false;
}
