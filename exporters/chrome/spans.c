#include "exporters/chrome/spans.h"

#include "analyses/events.h"

enum {
	LOOK_AHEAD = 16,
	MOST_LAG = 2, // samples
	LONE_SAMPLE_NS = 1000000,
	LONGEST_GUESS_NS = 25000000, // rarer samples are single happenings, not a beat
};

struct rows rows_take(struct rows *rest, unsigned shift)
{
	struct rows taken = {rest->at, 1};
	while (taken.len < rest->len && rest->at[taken.len].key >> shift == rest->at->key >> shift)
		taken.len++;
	*rest = (struct rows){rest->at + taken.len, rest->len - taken.len};
	return taken;
}

static const struct sample *sample_at(const struct profile *profile, struct rows rows, size_t i)
{
	__builtin_prefetch(&profile->samples.rows.at[rows.at[MIN(i + LOOK_AHEAD, rows.len - 1)].value]);
	return &profile->samples.rows.at[rows.at[i].value];
}

void rows_sort(const struct profile *profile, struct rows rows)
{
	sort_keyed(rows.at, rows.len);
	while (rows.len) {
		struct rows track = rows_take(&rows, 0);
		uint64_t key = track.at->key;
		for (size_t i = 0; i < track.len; i++)
			track.at[i].key = sample_at(profile, track, i)->time;
		sort_keyed(track.at, track.len);
		for (size_t i = 0; i < track.len; i++)
			track.at[i].key = key;
	}
}

static uint64_t median_gap(const struct profile *profile, struct rows rows)
{
	SCOPED_VEC vec_keyed gaps = {0};
	for (size_t i = 1; i < rows.len; i++) {
		uint64_t gap = sample_at(profile, rows, i)->time - sample_at(profile, rows, i - 1)->time;
		if (gap && rows.at[i].key == rows.at[i - 1].key)
			vec_push(&gaps, (struct keyed){MIN(gap, LONGEST_GUESS_NS)});
	}
	sort_keyed(gaps.at, gaps.len);
	return gaps.len ? MAX(gaps.at[(gaps.len - 1) / 2].key, TICK_NS) : LONE_SAMPLE_NS;
}

struct pace pace_of(const struct profile *profile, event_id id, struct rows rows)
{
	const struct event *event = &profile->events.at[id];
	if (strcmp(event_unit(profile, id), "ns"))
		return (struct pace){PACE_COUNTED, median_gap(profile, rows)};
	return (struct pace){event->kind == EVENT_SAMPLED ? PACE_TIMER : PACE_MEASURED,
			     MAX(event->total.cost / rows.len, TICK_NS)};
}

// Timers jitter. To keep its whole weight and still touch its neighbour, a timer's sample may be drawn up to half its
// length early, or a little late. Only samples that overlap by more than that are cut.
uint64_t spans_place(const struct timeline *timeline, struct pace pace, struct rows rows, vec_span *spans)
{
	uint64_t cut = 0, end = 0;
	spans->len = 0;
	for (size_t i = 0; i < rows.len; i++) {
		const struct sample *sample = sample_at(timeline->profile, rows, i);
		const struct sample *next = i + 1 < rows.len ? sample_at(timeline->profile, rows, i + 1) : NULL;
		uint64_t time = timeline_elapsed(timeline, sample->time), weight = MIN(sample->weight, LATEST_NS);
		uint64_t next_time = next ? timeline_elapsed(timeline, next->time) : 4 * LATEST_NS;
		uint64_t start = pace.kind == PACE_TIMER && i && time <= end + weight / 2 ? end : MAX(time, end);
		if (pace.kind == PACE_COUNTED) {
			end = MAX(next_time <= time + 2 * pace.usual ? next_time : time + pace.usual, start + TICK_NS);
		} else {
			uint64_t lag = pace.kind == PACE_TIMER && next ? MOST_LAG * MIN(weight, next->weight) : 0;
			end = MAX(MIN(start + weight, next_time + lag), start);
			cut += weight - (end - start);
		}
		if (ticks_of(start) < ticks_of(end))
			vec_push(spans, (struct span){ticks_of(start), ticks_of(end), (uint32_t)rows.at[i].value,
						      sample->stack});
	}
	return cut;
}
