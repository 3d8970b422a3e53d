// cmocka, with the headers that it expects before it.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail // model/base/error.h has one of its own; include this header first

#define TEST(name) static void name(__attribute__((unused)) void **state)

// SplitMix64: the same sequence for a seed everywhere.
static inline uint64_t random_next(uint64_t *seed)
{
	uint64_t z = *seed += 0x9E3779B97F4A7C15U;
	z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
	z = (z ^ z >> 27) * 0x94D049BB133111EBU;
	return z ^ z >> 31;
}

static inline uint32_t random_below(uint64_t *seed, size_t limit)
{
	return (uint32_t)(random_next(seed) % limit);
}
