// The verdict of `check`: everything that was judged, and what came of it.
#pragma once

#include "analyses/compare/comparison.h"
#include "analyses/compare/rules.h"

enum outcome { OUTCOME_PASS, OUTCOME_INCONCLUSIVE, OUTCOME_REGRESSION };

struct finding {
	enum outcome outcome;
	const char *kind; // "comparison", "budget" or "health"
	const char *subject, *message;
	const char *file; // may be NULL
	uint32_t line;
};

// Ready when zeroed.
struct gate {
	enum outcome outcome; // the worst of the findings
	VEC(struct finding) findings; // those that passed too
	struct arena arena;
};

// Holds one run to the health limits.
bool gate_check_health(struct gate *gate, const struct rules *rules, struct run run, const char *name,
		       struct error *err);
bool gate_check_costs(struct gate *gate, const struct rules *rules, struct comparison *comparison, struct error *err);
void gate_deinit(struct gate *gate);

const char *outcome_name(enum outcome outcome);
// Adds the verdict and the findings to the comparison's report.
void gate_report(const struct gate *gate, struct report *report);
