// A sample is a moment, and a viewer draws stretches of time. This decides which stretch each sample gets.
#pragma once

#include "exporters/chrome/timeline.h"
#include "model/base/sort.h"

// How the samples of an event get their lengths.
struct pace {
	enum {
		PACE_MEASURED, // the weight is the time from the sample on, as for a wait
		PACE_TIMER, // the weight is time, and the sample came about then
		PACE_COUNTED, // the weight is no time
	} kind;
	uint64_t usual; // ns from one sample to the next; not for PACE_MEASURED
};

struct span {
	uint64_t start, end; // ticks
	uint32_t row;
	stack_id stack;
};

typedef VEC(struct span) vec_span;

// Sample rows as values, under keys that are equal for those of one track.
struct rows {
	struct keyed *at;
	size_t len;
};

// Sorts by key, and by time within each key.
void rows_sort(const struct profile *profile, struct rows rows);
// Takes the first rows, as far as their keys agree in all but the lowest `shift` bits.
struct rows rows_take(struct rows *rest, unsigned shift);

// From the event's sorted rows, of which there are some.
struct pace pace_of(const struct profile *profile, event_id id, struct rows rows);
// Replaces `spans` with those of one track: in order, disjoint and none empty. Gives the ns of weight that found no
// room.
uint64_t spans_place(const struct timeline *timeline, struct pace pace, struct rows rows, vec_span *spans);
