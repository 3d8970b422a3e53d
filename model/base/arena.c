#include "model/base/arena.h"

enum { SMALLEST_CHUNK = 4096, LARGEST_CHUNK = 1 << 20, ALIGNMENT = 8 };

struct arena_chunk {
	struct arena_chunk *previous;
	char bytes[];
};

static char *take(struct arena *arena, size_t size)
{
	if (size > arena->left || !arena->next) {
		size_t usual = MIN(arena->total + SMALLEST_CHUNK, LARGEST_CHUNK);
		arena->left = MAX(size, usual);
		struct arena_chunk *chunk = mem_alloc(1, sizeof *chunk + arena->left);
		chunk->previous = arena->chunks;
		arena->chunks = chunk;
		arena->next = chunk->bytes;
		arena->total += arena->left;
	}
	arena->left -= size;
	arena->next += size;
	return arena->next - size;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
	size_t bytes;
	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
		mem_exhausted();
	take(arena, MIN(arena->left, -(uintptr_t)arena->next % ALIGNMENT));
	return memset(take(arena, bytes), 0, bytes);
}

char *arena_text(struct arena *arena, struct text text)
{
	char *copy = take(arena, text.len + 1);
	if (text.len)
		memcpy(copy, text.ptr, text.len);
	copy[text.len] = '\0';
	return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED_FREE char *text = mem_vprintf(format, args);
	va_end(args);
	return arena_text(arena, text_of(text));
}

void arena_deinit(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *previous = arena->chunks->previous;
		free(arena->chunks);
		arena->chunks = previous;
	}
	*arena = (struct arena){0};
}
