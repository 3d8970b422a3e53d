// Whether a cost really changed. The rule depends on what the data can show; docs/ci.md gives the reasons.
#pragma once

#include "model/profile.h"

enum verdict { VERDICT_REGRESSED, VERDICT_SUSPECT, VERDICT_IMPROVED, VERDICT_MOVED, VERDICT_SAME };

enum method {
	METHOD_NONE, // there is no base
	METHOD_EXACT,
	METHOD_WELCH, // several runs a side
	METHOD_PREDICTION, // one new run against enough of the base
	METHOD_SINGLE, // too few runs to know their spread
};

// In percent; negative for the method's own.
struct thresholds {
	double rise, total_rise;
	double share; // of the base's total, that a change must reach
	double significance;
};

struct change {
	// Given:
	const double *base_runs, *new_runs;
	double base_samples, new_samples; // per run, and of equal weight; negative if they are not known
	double new_sample_variance;
	double resolution; // the cost of one sample
	double inclusive_rise; // NAN if unknown
	uint64_t base, new; // means

	// Found; NAN where the method does not give them:
	enum verdict verdict;
	double p_value; // for a rise, before correction
	double low, high; // the 95% interval of the change
	double detectable; // the smallest rise that would have counted
};

enum method method_for(enum event_kind kind, size_t base_count, size_t new_count);
const char *method_name(enum method method);
const char *verdict_name(enum verdict verdict);

// The last change is that of the total.
void judge_changes(struct change *changes, size_t count, enum method method, size_t base_count, size_t new_count,
		   struct thresholds thresholds);
