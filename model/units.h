// Numbers as people read them, the same in every locale.
#pragma once

#include <stdint.h>

struct figure {
	char text[48];
};

// 1,234,567
struct figure figure_count(uint64_t count);
// 1.23 ms, 4.50 MiB, or a count.
struct figure figure_cost(uint64_t cost, const char *unit);

// How many ns one of the unit is; 0 if it is no unit of time.
uint64_t unit_in_ns(const char *unit);
