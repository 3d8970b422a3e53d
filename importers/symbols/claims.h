// Shares out addresses among ranges: each goes to the first range that asks for it. However the ranges overlap, the
// work stays in proportion to their number, so a table can be run past the addresses and never be indexed.
#pragma once

#include "model/base/memory.h"

struct claims {
	const uint64_t *addresses; // ascending
	size_t count, left;
	size_t *next_free; // for each address: itself if free, else a later one to try
	uint64_t gap_low, gap_high; // a range known to hold no free address
	size_t after_gap; // the first free address after it, or `count`
};

struct claims claims_over(const uint64_t *addresses, size_t count);
void claims_deinit(struct claims *claims);

// Sets the gap to the one that begins at `low`.
void claims_seek(struct claims *claims, uint64_t low);

// Whether a free address lies in [low, high).
static inline bool claims_any(struct claims *claims, uint64_t low, uint64_t high)
{
	if (low >= high)
		return false;
	if (low < claims->gap_low || low > claims->gap_high)
		claims_seek(claims, low);
	return claims->gap_high < high;
}

// Takes the lowest free address in [low, high) and gives its index.
static inline bool claims_take(struct claims *claims, uint64_t low, uint64_t high, size_t *index)
{
	if (!claims_any(claims, low, high))
		return false;
	*index = claims->after_gap;
	claims->next_free[*index] = *index + 1;
	claims->left--;
	claims_seek(claims, low);
	return true;
}
