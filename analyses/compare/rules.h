// The rule file of `check`: budgets and health limits, in JSON. docs/ci.md describes it.
#pragma once

#include "analyses/keys.h"

// Limits are negative where none is set.
struct budget {
	const char *place; // "budgets[2]"
	const char *function, *module; // patterns; with neither, the budget is for the total
	bool inclusive;
	double most; // in the event's unit, or in `most_unit`
	const char *most_unit; // "ns", "bytes" or NULL
	double most_percent, most_increase_percent;
};

// Safe to release when zeroed.
struct rules {
	const char *path; // NULL if there are none
	VEC(struct budget) budgets;
	double most_lost_percent, most_unnamed_percent, most_broken_percent;
	struct arena arena;
};

bool rules_parse(struct text json, const char *path, struct rules *rules, struct error *err);
void rules_deinit(struct rules *rules);
// Of enum aspect.
unsigned rules_needs(const struct rules *rules);
bool rules_limit_inclusive_cost(const struct rules *rules);
