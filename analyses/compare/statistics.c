#include "analyses/compare/statistics.h"

#include <math.h>

#include "model/base/vec.h"

// The continued fraction of the incomplete beta function (DLMF 8.17.22), evaluated from its far end.
static double beta_fraction(double a, double b, double x)
{
	double tail = 1;
	for (int m = 30 + (int)(4 * sqrt(fmax(a, b))); m >= 0; m--) {
		double even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2));
		double odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1));
		tail = 1 + odd / (1 + even / tail);
	}
	return 1 / tail;
}

// I_x(a, b), with y = 1 - x given apart to keep its precision.
static double regularised_beta(double a, double b, double x, double y)
{
	int sign;
	double front = exp(a * log(x) + b * log(y) + lgamma_r(a + b, &sign) - lgamma_r(a, &sign) - lgamma_r(b, &sign));
	if (x < (a + 1) / (a + b + 2))
		return front / a * beta_fraction(a, b, x);
	return 1 - front / b * beta_fraction(b, a, y);
}

double t_tail(double t, double freedom)
{
	double both_tails = regularised_beta(freedom / 2, 0.5, freedom / (freedom + t * t), t * t / (freedom + t * t));
	return t > 0 ? both_tails / 2 : 1 - both_tails / 2;
}

double t_critical(double chance, double freedom)
{
	double low = 0, high = 1;
	while (t_tail(high, freedom) > chance && high < 1e30)
		high *= 2;
	for (int step = 0; step < 40; step++) {
		double middle = (low + high) / 2;
		*(t_tail(middle, freedom) > chance ? &low : &high) = middle;
	}
	return high;
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(**(double *const *)a, **(double *const *)b);
}

void holm_adjust(double *p_values, size_t count)
{
	SCOPED_VEC VEC(double *) sorted = {0};
	for (size_t i = 0; i < count; i++)
		vec_push(&sorted, &p_values[i]);
	vec_sort(&sorted, by_value);
	double highest = 0;
	for (size_t i = 0; i < count; i++)
		*sorted.at[i] = highest = fmin(fmax(highest, *sorted.at[i] * (double)(count - i)), 1);
}

struct spread spread_of(const double *values, size_t count)
{
	struct spread spread = {.count = count};
	for (size_t i = 0; i < count; i++)
		spread.mean += values[i];
	spread.mean /= (double)MAX(count, 1);
	for (size_t i = 0; i < count && count > 1; i++)
		spread.variance += (values[i] - spread.mean) * (values[i] - spread.mean) / (double)(count - 1);
	return spread;
}

struct difference difference_between(struct spread first, struct spread second)
{
	double n = (double)first.count, m = (double)second.count, change = second.mean - first.mean;
	if (second.count == 1)
		return (struct difference){change, sqrt(first.variance * (1 + 1 / n)), n - 1};
	double u = first.variance / n, v = second.variance / m;
	return (struct difference){change, sqrt(u + v),
				   u + v > 0 ? (u + v) * (u + v) / (u * u / (n - 1) + v * v / (m - 1)) : n + m - 2};
}

double difference_p_value(struct difference difference, int sign)
{
	if (difference.error > 0)
		return t_tail(sign * difference.change / difference.error, difference.freedom);
	return sign * difference.change > 0 ? 0 : 1;
}
