#include "model/units.h"

#include <inttypes.h>
#include <stdio.h>

#include "model/base/memory.h"

struct figure figure_count(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
	struct figure figure = {0};
	for (int i = 0, at = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			figure.text[at++] = ',';
		figure.text[at++] = digits[i];
	}
	return figure;
}

uint64_t unit_in_ns(const char *unit)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {{"ns", 1}, {"10ns", 10}, {"us", 1000}, {"ms", 1000000}, {"s", 1000000000}};
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (!strcmp(unit, units[i].name))
			return units[i].ns;
	return 0;
}

static struct figure scaled(double value, double step, const char *const names[static 4])
{
	size_t scale = 0;
	for (; scale < 3 && value >= step; scale++)
		value /= step;
	struct figure figure;
	int decimals = !scale || value >= 100 ? 0 : value >= 10 ? 1 : 2;
	snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, names[scale]);
	return figure;
}

struct figure figure_cost(uint64_t cost, const char *unit)
{
	if (cost && unit_in_ns(unit))
		return scaled((double)cost * (double)unit_in_ns(unit), 1000, (const char *[]){"ns", "us", "ms", "s"});
	if (cost && !strcmp(unit, "bytes"))
		return scaled((double)cost, 1024, (const char *[]){"B", "KiB", "MiB", "GiB"});
	return figure_count(cost);
}
