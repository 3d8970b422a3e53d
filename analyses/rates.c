#include "analyses/rates.h"

// With fewer samples on a side, its count is uncertain by more than a fifth.
enum { FEWEST_SAMPLES = 25, MOST_COLUMNS = 64 };

// The names are those of perf, ETW and valgrind. For each key the first row that fits is used.
static const struct {
	struct column column;
	const char *above, *below;
} definitions[] = {
#define IPC                              \
	{                                \
		"ipc", "IPC", VALUE_REAL \
	}
#define CACHE                                                     \
	{                                                         \
		"cache_miss_percent", "Cache miss", VALUE_PERCENT \
	}
#define BRANCH                                                      \
	{                                                           \
		"branch_miss_percent", "Branch miss", VALUE_PERCENT \
	}
	{IPC, "instructions", "cycles"},
	{IPC, "instructions", "cpu-cycles"},
	{IPC, "InstructionRetired InstructionsRetired", "TotalCycles"},
	{IPC, "InstructionRetired InstructionsRetired", "UnhaltedCoreCycles"},
	{CACHE, "cache-misses", "cache-references"},
	{CACHE, "LLC-load-misses", "LLC-loads"},
	{CACHE, "L1-dcache-load-misses", "L1-dcache-loads"},
	{CACHE, "LLCMisses", "LLCReference"},
	{CACHE, "DcacheMisses", "DcacheAccesses"},
	{CACHE, "D1mr D1mw", "Dr Dw"},
	{BRANCH, "branch-misses", "branches"},
	{BRANCH, "branch-misses", "branch-instructions"},
	{BRANCH, "BranchMispredictions", "BranchInstructions"},
	{BRANCH, "Bcm Bim", "Bc Bi"},
};

static bool is_among(const struct profile *profile, const struct event *event, const char *names)
{
	// Events that were only counted, each sample as 1, say nothing about each other.
	if (text_is(profile->strings.at[event->unit], "samples"))
		return false;
	struct text base = event_base_name(profile->strings.at[event->name]), rest = text_of(names);
	for (struct text name; !event->derived && (name = text_word(&rest)).len;)
		if (text_equal(name, base))
			return true;
	return false;
}

static bool has_any(const struct profile *profile, const char *names)
{
	VEC_EACH(event, &profile->events)
		if (event->total.cost && is_among(profile, event, names))
			return true;
	return false;
}

static uint64_t columns_for(const struct profile *profile, const char *names, vec_event *events, bool *sampled)
{
	uint64_t columns = 0;
	for (event_id id = 0; id < profile->events.len; id++) {
		if (!is_among(profile, &profile->events.at[id], names))
			continue;
		size_t column = 0;
		while (column < events->len && events->at[column] != id)
			column++;
		if (column >= MOST_COLUMNS)
			return 0;
		if (column == events->len)
			vec_push(events, id);
		columns |= UINT64_C(1) << column;
		*sampled |= profile->events.at[id].kind == EVENT_SAMPLED && profile->events.at[id].counts_samples;
	}
	return columns;
}

vec_rate rates_find(const struct profile *profile, vec_event *events)
{
	vec_rate rates = {0};
	for (size_t i = 0; i < COUNT_OF(definitions); i++) {
		struct rate rate = {.column = definitions[i].column};
		if ((rates.len && !strcmp(vec_last(&rates).column.key, rate.column.key)) ||
		    !has_any(profile, definitions[i].above) || !has_any(profile, definitions[i].below))
			continue;
		rate.above = columns_for(profile, definitions[i].above, events, &rate.sampled);
		rate.below = columns_for(profile, definitions[i].below, events, &rate.sampled);
		if (rate.above && rate.below)
			vec_push(&rates, rate);
	}
	return rates;
}

static struct tally sum_of(uint64_t columns, const struct figures *figures)
{
	struct tally sum = {0};
	for (; columns; columns &= columns - 1) {
		sum.cost += figures[__builtin_ctzll(columns)].self.cost;
		sum.samples += figures[__builtin_ctzll(columns)].self.samples;
	}
	return sum;
}

struct cell rate_cell(const struct rate *rate, const struct figures *figures)
{
	struct tally above = sum_of(rate->above, figures), below = sum_of(rate->below, figures);
	if (!below.cost || (rate->sampled && MIN(above.samples, below.samples) < FEWEST_SAMPLES))
		return UNKNOWN_CELL;
	return rate->column.type == VALUE_PERCENT ? cell_percent(above.cost, below.cost)
						  : cell_real((double)above.cost / (double)below.cost);
}
