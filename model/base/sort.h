// A stable sort by integer key in linear time, for the places where qsort shows in a profile, and searches.
#pragma once

#include "model/base/vec.h"

struct keyed {
	uint64_t key, value;
};

typedef VEC(struct keyed) vec_keyed;

void sort_keyed(struct keyed *items, size_t count);

// Or NULL if every key is greater.
static inline const struct keyed *last_keyed_up_to(const vec_keyed *sorted, uint64_t key)
{
	size_t low = 0;
	for (size_t high = sorted->len; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (sorted->at[middle].key <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &sorted->at[low - 1] : NULL;
}

static inline void keep_first_of_each_key(vec_keyed *sorted)
{
	size_t kept = 0;
	VEC_EACH(item, sorted)
		if (!kept || sorted->at[kept - 1].key != item->key)
			sorted->at[kept++] = *item;
	sorted->len = kept;
}
