#include "analyses/compare/verdict.h"

#include <math.h>

#include "analyses/compare/statistics.h"

enum { RUNS_TO_PREDICT = 5 };

static const double SUSPECT_LEVEL = 0.05, INTERVAL_TAIL = 0.025, COUNT_DEVIATIONS = 3;

static const struct {
	const char *name;
	struct thresholds usual;
} methods[] = {
	[METHOD_NONE] = {NULL},
	[METHOD_EXACT] = {"exact", {.rise = 2, .total_rise = 1, .share = 0.1}},
	[METHOD_WELCH] = {"welch", {.rise = 5, .total_rise = 5, .share = 0.5, .significance = 1}},
	[METHOD_PREDICTION] = {"prediction", {.rise = 5, .total_rise = 5, .share = 0.5, .significance = 1}},
	[METHOD_SINGLE] = {"single", {.rise = 25, .total_rise = 25, .share = 0.5}},
};

enum method method_for(enum event_kind kind, size_t base_count, size_t new_count)
{
	if (!base_count)
		return METHOD_NONE;
	if (kind == EVENT_EXACT)
		return METHOD_EXACT;
	if (base_count > 1 && new_count > 1)
		return METHOD_WELCH;
	return base_count >= RUNS_TO_PREDICT ? METHOD_PREDICTION : METHOD_SINGLE;
}

const char *method_name(enum method method)
{
	return methods[method].name;
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {"regressed", "suspect", "improved", "moved", "same"};
	return names[verdict];
}

struct judge {
	struct thresholds thresholds;
	double least; // the share of the total, as a cost
	const struct change *total;
};

static double rise_of(const struct change *change)
{
	return change->new >= change->base ? (double)(change->new - change->base)
					   : -(double)(change->base - change->new);
}

static double floor_for(const struct judge *judge, const struct change *change)
{
	double percent = change == judge->total ? judge->thresholds.total_rise : judge->thresholds.rise;
	return fmax((double)change->base * percent / 100, change == judge->total ? 0 : judge->least);
}

// 1 for a rise that is large enough to matter, -1 for such a fall, else 0.
static int direction_of(const struct judge *judge, const struct change *change)
{
	return fabs(rise_of(change)) >= floor_for(judge, change) ? COMPARE(change->new, change->base) : 0;
}

// After inlining, the caller's self cost takes over the callee's, and its inclusive cost stays.
static void judge_exact(const struct judge *judge, struct change *change)
{
	int direction = direction_of(judge, change);
	bool moved = change->inclusive_rise < fmin(judge->least, rise_of(change) / 2) || change->inclusive_rise <= 0;
	change->verdict = direction < 0 ? VERDICT_IMPROVED
			  : !direction  ? VERDICT_SAME
			  : moved       ? VERDICT_MOVED
					: VERDICT_REGRESSED;
	change->detectable = floor_for(judge, change);
}

static void judge_single(const struct judge *judge, struct change *change)
{
	int direction = direction_of(judge, change);
	if (change->base_samples >= 0) {
		double noise = sqrt(change->base_samples + change->new_sample_variance);
		direction = direction * (change->new_samples - change->base_samples) > COUNT_DEVIATIONS * noise
				    ? direction
				    : 0;
	}
	change->verdict = direction > 0 ? VERDICT_SUSPECT : direction < 0 ? VERDICT_IMPROVED : VERDICT_SAME;
}

// A few runs often have the same small number of samples by chance. That does not show that they cannot vary.
static struct spread spread_over(const struct change *change, const double *runs, size_t count)
{
	struct spread spread = spread_of(runs, count);
	spread.variance = fmax(spread.variance, change->resolution * change->resolution);
	return spread;
}

static void judge_repeated(const struct judge *judge, struct change *changes, size_t count, size_t base_count,
			   size_t new_count)
{
	SCOPED_VEC VEC(struct change *) tested = {0};
	for (struct change *change = changes; change < changes + count; change++)
		if ((double)MAX(change->base, change->new) >= judge->least || change == judge->total)
			vec_push(&tested, change);
	double level = judge->thresholds.significance / 100;
	SCOPED_FREE double *up = mem_alloc(tested.len, sizeof *up), *down = mem_alloc(tested.len, sizeof *down);
	for (size_t i = 0; i < tested.len; i++) {
		struct change *change = tested.at[i];
		struct difference d = difference_between(spread_over(change, change->base_runs, base_count),
							 spread_over(change, change->new_runs, new_count));
		change->p_value = up[i] = difference_p_value(d, 1);
		down[i] = difference_p_value(d, -1);
		double margin = t_critical(INTERVAL_TAIL, d.freedom) * d.error;
		change->low = fmax(d.change - margin, -(double)change->base);
		change->high = d.change + margin;
		change->detectable =
			fmax(floor_for(judge, change), t_critical(level / (double)tested.len, d.freedom) * d.error);
	}
	holm_adjust(up, tested.len);
	holm_adjust(down, tested.len);
	for (size_t i = 0; i < tested.len; i++) {
		struct change *change = tested.at[i];
		int direction = direction_of(judge, change);
		if (direction > 0 && up[i] <= level)
			change->verdict = VERDICT_REGRESSED;
		else if (direction > 0 && change->p_value <= SUSPECT_LEVEL)
			change->verdict = VERDICT_SUSPECT;
		else if (direction < 0 && down[i] <= level)
			change->verdict = VERDICT_IMPROVED;
	}
}

static double given_or(double given, double usual)
{
	return given >= 0 ? given : usual;
}

void judge_changes(struct change *changes, size_t count, enum method method, size_t base_count, size_t new_count,
		   struct thresholds thresholds)
{
	const struct thresholds *usual = &methods[method].usual;
	struct judge judge = {.total = &changes[count - 1]};
	judge.thresholds.rise = given_or(thresholds.rise, usual->rise);
	judge.thresholds.total_rise = given_or(thresholds.total_rise, given_or(thresholds.rise, usual->total_rise));
	judge.thresholds.significance = given_or(thresholds.significance, usual->significance);
	judge.least = (double)judge.total->base * given_or(thresholds.share, usual->share) / 100;
	for (struct change *change = changes; change < changes + count; change++) {
		change->verdict = VERDICT_SAME;
		change->p_value = change->low = change->high = change->detectable = NAN;
		if (method == METHOD_EXACT)
			judge_exact(&judge, change);
		else if (method == METHOD_SINGLE)
			judge_single(&judge, change);
	}
	if (method == METHOD_WELCH || method == METHOD_PREDICTION)
		judge_repeated(&judge, changes, count, base_count, new_count);
}
