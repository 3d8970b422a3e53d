// What triggers samples: the timer, which is source 0, or a hardware counter. Each source is an event.
#pragma once

#include "importers/etw/pool.h"
#include "importers/etw/record.h"

enum { TIMER_SOURCE = 0 };

struct source {
	uint64_t weight; // of a sample now: ns for the timer, else counted events; 0 if the capture does not say
	uint64_t weight_since; // ticks; for the first pass
	uint64_t stated_weight; // what was announced as tracing began
	string_id name;
	event_id event;
	bool declared;
};

struct sources {
	struct profile *profile;
	struct pool *pool;
	VEC(struct source) all; // by number
};

// The first pass gives every RECORD_INTERVAL, in any order, since samples can come before the first of them.
void sources_note(struct sources *sources, const struct record *record);
// The second pass gives them again as their times come.
void sources_change(struct sources *sources, const struct record *record);
const struct source *sources_declare(struct sources *sources, uint16_t number);
void sources_deinit(struct sources *sources);

// Adds the source's event when it is first asked for.
static inline const struct source *sources_get(struct sources *sources, uint16_t number)
{
	bool declared = number < sources->all.len && sources->all.at[number].declared;
	return declared ? &sources->all.at[number] : sources_declare(sources, number);
}
