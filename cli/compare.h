// Loading the two sides of `diff`, `check` and `batch --baseline`.
#pragma once

#include "analyses/compare/gate.h"
#include "cli/command.h"

#define SYMBOL_CACHE_BYTES ((size_t)512 << 20)

// Safe to release when zeroed.
struct sides {
	VEC(struct loaded) runs; // the new ones first
	size_t new_count;
	struct comparison comparison;
};

// Each capture is a run. `base` may be empty. `needs` are beyond those of the comparison itself.
bool compare_sides(struct capture *new, size_t new_count, struct captures *base, const struct options *options,
		   unsigned needs, struct sides *out, struct error *err);
void sides_deinit(struct sides *sides);

// Finds the runs of one side: a profile, or a folder of them.
bool find_runs(const char *path, const struct options *options, struct captures *out, struct error *err);

bool load_rules(const struct options *options, struct rules *rules, struct error *err);
// All of `check` for some runs: loads, judges and writes the report to `path`. On success `gate` holds the findings.
bool check_runs(struct capture *new, size_t new_count, const char *baseline, const struct rules *rules,
		const struct options *options, const char *path, struct gate *gate, struct error *err);
enum status status_of(enum outcome outcome);
