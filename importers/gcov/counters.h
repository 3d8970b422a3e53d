// The counters of one unit's .gcda files, found by function.
#pragma once

#include "importers/gcov/records.h"
#include "model/base/hash.h"

// One function's counters in one file.
struct counter_set {
	const struct input *in;
	size_t offset;
	struct function_key key;
	uint64_t count;
	struct cursor values; // empty if they are all zero
	uint32_t next; // the same function's set in another file, plus one
	bool claimed;
};

// Ready when zeroed. Points into the inputs.
struct counters {
	VEC(struct counter_set) sets;
	struct map first_set; // by ident, plus one
	bool cut; // a file ended early, and the request allowed that
	const struct input *unterminated; // a file without an end mark: it is cut if it lacks functions
	size_t unterminated_functions;
};

bool counters_read(struct counters *counters, const struct input *in, const struct gcov_file *notes, bool partial,
		   struct error *err);
// The first of a function's sets, or NULL. Gives each function's only once.
struct counter_set *counters_claim(struct counters *counters, uint32_t ident);
struct counter_set *counters_next(struct counters *counters, const struct counter_set *set);
// The set's next value.
uint64_t counter_take(struct counter_set *set);
void counters_deinit(struct counters *counters);

#define CURE_OTHER_BUILD "delete the .gcda files and run the program again"
