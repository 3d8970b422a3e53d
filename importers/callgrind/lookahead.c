#include "importers/callgrind/lookahead.h"

#include "importers/callgrind/scan.h"

enum { STRETCH_BYTES = 1 << 20, RUNS_FETCHED_AHEAD = 12 };

// Far above real costs, and low enough that a stretch of them cannot overflow.
#define LARGEST_SUMMED (UINT64_MAX / STRETCH_BYTES)

// Adds the line's costs to the run's sums. Gives its newline, or NULL if it is unusual.
static inline const char *add_line(struct stretch *stretch, const char *at, struct run *run)
{
	uint64_t negatives = 0;
	uint32_t column = 0;
	for (at = skip_positions(stretch->layout.positions, at); at && *at != '\n'; column++) {
		uint64_t cost;
		at = scan_cost(at, &cost, &negatives);
		if (negatives || cost > LARGEST_SUMMED || column == stretch->layout.columns)
			return NULL;
		if (column == run->columns)
			stretch->sums.at[run->first_sum + run->columns++] = 0;
		stretch->sums.at[run->first_sum + column] += cost;
	}
	return at;
}

// Gives the start of the line after the run, or after the unusual line that spoils it.
static const char *sum_run(struct stretch *stretch, const char *at)
{
	vec_reserve(&stretch->sums, MAX(stretch->layout.columns, 1));
	struct run run = {at, .first_sum = stretch->sums.len};
	for (; at < stretch->end && starts_cost_line(*at); at = run.newline + 1, run.lines++) {
		run.newline = add_line(stretch, at, &run);
		if (!run.newline)
			return (const char *)rawmemchr(at, '\n') + 1;
	}
	stretch->sums.len += run.columns;
	vec_push(&stretch->runs, run);
	return at;
}

static void sum_stretch(void *context)
{
	// A copy, since the original shares cache lines with what the reader uses meanwhile.
	struct stretch *result = context, stretch = *result;
	stretch.runs.len = stretch.sums.len = 0;
	bool in_call = false;
	for (const char *at = stretch.start; at < stretch.end;) {
		if (starts_cost_line(*at) && !in_call) {
			at = sum_run(&stretch, at);
			continue;
		}
		struct text line = text_between(at, rawmemchr(at, '\n'));
		in_call = text_starts(line, "calls=");
		at += line.len + 1;
	}
	*result = stretch;
}

static const char *stretch_end(const struct lookahead *ahead, const char *start)
{
	return ahead->end - start > STRETCH_BYTES ? (const char *)rawmemchr(start + STRETCH_BYTES, '\n') + 1
						  : ahead->end;
}

// The reader is on its own in the first stretch, so a small file needs no thread.
static void advance(struct lookahead *ahead, const char *at, struct layout layout)
{
	errand_finish(&ahead->errand);
	struct stretch spent = ahead->current;
	ahead->current = ahead->coming;
	ahead->next_run = 0;
	if (!ahead->current.end || ahead->current.end <= at)
		ahead->current.end = stretch_end(ahead, at);
	const char *start = ahead->current.end;
	ahead->coming = (struct stretch){start, stretch_end(ahead, start), layout, spent.runs, spent.sums};
	errand_start(&ahead->errand, start < ahead->end ? 2 : 1, sum_stretch, &ahead->coming);
}

const struct run *lookahead_find(struct lookahead *ahead, const char *at, struct layout layout, const uint64_t **sums)
{
	const struct stretch *stretch = &ahead->current;
	if (!stretch->end || stretch->end <= at)
		advance(ahead, at, layout);
	while (ahead->next_run < stretch->runs.len && stretch->runs.at[ahead->next_run].start < at)
		ahead->next_run++;
	if (ahead->next_run == stretch->runs.len || memcmp(&layout, &stretch->layout, sizeof layout))
		return NULL;
	const struct run *run = &stretch->runs.at[ahead->next_run];
	// The reader leaps over the runs, which the processor cannot foresee.
	__builtin_prefetch(stretch->runs.at[MIN(ahead->next_run + RUNS_FETCHED_AHEAD, stretch->runs.len - 1)].newline);
	*sums = stretch->sums.at + run->first_sum;
	return run->start == at ? run : NULL;
}

void lookahead_deinit(struct lookahead *ahead)
{
	errand_finish(&ahead->errand);
	vec_free(&ahead->current.runs);
	vec_free(&ahead->current.sums);
	vec_free(&ahead->coming.runs);
	vec_free(&ahead->coming.sums);
}
