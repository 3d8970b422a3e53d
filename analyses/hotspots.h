// Self and inclusive cost by any keys.
#pragma once

#include "analyses/events.h"
#include "analyses/keys.h"

struct figures {
	struct tally self;
	uint64_t inclusive;
};

struct hotspot {
	struct place place;
	uint64_t calls;
};

struct hotspots {
	VEC(struct hotspot) rows;
	VEC(struct figures) figures; // for each row, one for each event
	size_t event_count;
	bool has_inclusive, has_calls;
	bool estimated; // the inclusive costs are
};

// A sample counts once towards a group's inclusive cost, however many of its frames lie in the group. A graph gives
// that exactly only for functions. Without `inclusive`, only groups with self cost or calls get a row.
struct hotspots hotspots_compute(struct profile *profile, const struct keys *keys, const vec_event *events,
				 bool inclusive);
// The same for one event.
struct hotspots hotspots_of(struct profile *profile, struct keys keys, event_id event, bool inclusive);
void hotspots_deinit(struct hotspots *hotspots);

static inline const struct figures *hotspot_figures(const struct hotspots *hotspots, size_t row)
{
	return &hotspots->figures.at[row * hotspots->event_count];
}

enum order { ORDER_SELF, ORDER_INCLUSIVE, ORDER_SAMPLES, ORDER_CALLS, ORDER_NAME };

// Row numbers, by the first event, largest first. Ties go by the other figures.
// With a limit above 0, the list may end anywhere after so many.
vec_u32 hotspots_first(const struct hotspots *hotspots, enum order order, size_t limit);

static inline vec_u32 hotspots_order(const struct hotspots *hotspots, enum order order)
{
	return hotspots_first(hotspots, order, 0);
}
