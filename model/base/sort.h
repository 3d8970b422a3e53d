// A stable sort by integer key in linear time, for the places where qsort shows in a profile, and searches.
#pragma once

#include "model/base/vec.h"

struct keyed {
	uint64_t key, value;
};

typedef VEC(struct keyed) vec_keyed;

void sort_keyed(struct keyed *items, size_t count);

// A binary search: how many of the indexes below `count` meet a condition that holds for the first ones only.
#define COUNT_LEADING(index, count, condition)                    \
	({                                                        \
		size_t low_ = 0;                                  \
		for (size_t high_ = (count); low_ < high_;) {     \
			size_t index = low_ + (high_ - low_) / 2; \
			if (condition)                            \
				low_ = (index) + 1;               \
			else                                      \
				high_ = (index);                  \
		}                                                 \
		low_;                                             \
	})

// Or NULL if every key is greater.
static inline const struct keyed *last_keyed_up_to(const vec_keyed *sorted, uint64_t key)
{
	size_t count = COUNT_LEADING(i, sorted->len, sorted->at[i].key <= key);
	return count ? &sorted->at[count - 1] : NULL;
}

static inline void keep_first_of_each_key(vec_keyed *sorted)
{
	size_t kept = 0;
	VEC_EACH(item, sorted)
		if (!kept || sorted->at[kept - 1].key != item->key)
			sorted->at[kept++] = *item;
	sorted->len = kept;
}
