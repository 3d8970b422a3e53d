// A stable sort by integer key in linear time, for the places where qsort shows in a profile.
#pragma once

#include "model/base/vec.h"

struct keyed {
	uint64_t key, value;
};

typedef VEC(struct keyed) vec_keyed;

void sort_keyed(struct keyed *items, size_t count);
