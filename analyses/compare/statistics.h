// The tests behind verdicts.
#pragma once

#include <stddef.h>

// The chance that Student's t with `freedom` degrees of freedom exceeds `t`.
double t_tail(double t, double freedom);
// The t that is exceeded with that chance, which is at most one half.
double t_critical(double chance, double freedom);

// Holm's step-down correction, in place. A result below a level is significant there, for the whole family at once.
void holm_adjust(double *p_values, size_t count);

struct spread {
	double mean, variance;
	size_t count;
};

struct spread spread_of(const double *values, size_t count);

// How the second mean differs from the first.
struct difference {
	double change, error, freedom;
};

// Welch's test; if the second has one value, a prediction from the first. The first needs at least two.
struct difference difference_between(struct spread first, struct spread second);
// The one-sided p-value for a change in the direction of `sign`, 1 or -1.
double difference_p_value(struct difference difference, int sign);
