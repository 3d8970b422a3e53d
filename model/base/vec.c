#include "model/base/vec.h"

void *vec_grow(void *at, size_t *cap, size_t len, size_t more, size_t size)
{
	size_t needed;
	if (__builtin_add_overflow(len, more, &needed))
		mem_exhausted();
	*cap = MAX(needed, *cap * 2 + 8);
	return mem_resize(at, *cap, size);
}
