// Memory that is released all at once. Blocks never move. A zeroed arena is ready for use.
#pragma once

#include "model/base/text.h"

struct arena {
	struct arena_chunk *chunks;
	char *next;
	size_t left, total; // bytes
};

// Zeroed, and aligned for any scalar.
__attribute__((returns_nonnull)) void *arena_array(struct arena *arena, size_t count, size_t size);
// A NUL-terminated copy.
__attribute__((returns_nonnull)) char *arena_text(struct arena *arena, struct text text);
__attribute__((returns_nonnull)) PRINTF_LIKE(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);
void arena_deinit(struct arena *arena);
