// What all coverage formats have in common: counts of lines, entries and branches, and their place in the model.
#pragma once

#include "model/profile.h"

// A source line as a part of one function. Instances of a template share lines, and each has its own place.
struct place {
	function_id function;
	string_id file;
	uint32_t line;
};

struct branch_total {
	struct place place;
	uint64_t count;
};

struct coverage {
	struct profile *profile;
	event_id executions;
	bool has_branches;
	bool branches_uncounted; // some branch is known to be taken, but not how often
	bool lacks_counters; // only the compiler's notes were found
	uint64_t negative_counts;
	struct place last_place;
	location_id last_location;
	struct map name_of_symbol;
	struct map lines; // by file and line: LINE_FOUND, LINE_HIT
	uint64_t lines_found, lines_hit;
	struct keyset branch_keys;
	VEC(struct branch_total) branches;
};

void coverage_init(struct coverage *coverage, struct profile *profile);
// Adds the branch events, the details and the notes.
void coverage_finish(struct coverage *coverage);
void coverage_deinit(struct coverage *coverage);

static inline bool coverage_wants_branches(const struct profile *profile)
{
	return profile->needs & (WITH_ALL_EVENTS | WITH_DETAILS);
}

// Without a symbol, gives the stand-in for the file's lines that belong to no known function.
function_id coverage_function(struct coverage *coverage, string_id symbol, string_id file, uint32_t line);

// All three add to what is there. Threads that race, fork and longjmp can make a count negative: it is taken as 0.
void coverage_add_calls(struct coverage *coverage, function_id function, int64_t count);
void coverage_add_line(struct coverage *coverage, struct place place, int64_t count);
// One outcome of a condition. `which` tells it from the others at its place.
void coverage_add_branch(struct coverage *coverage, struct place place, uint32_t which, int64_t count);

bool coverage_is_absolute(struct text path);
// One spelling for each source file: joined to `folder` unless absolute, without `.` and `..`. The caller frees.
char *coverage_path(struct text folder, struct text name);
