// Choosing events by name, and pairing them between profiles.
#pragma once

#include "model/profile.h"

typedef VEC(event_id) vec_event;

// Without PMU and modifiers: `cycles` for `cycles:u` and for `cpu_core/cycles/P`.
struct text event_base_name(struct text name);

// Finds the events of a list such as "cycles,cpu-clock=Time", in which `A=B` is whichever of the two the profile has.
// NULL gives the default event. A formula becomes a real event when it is chosen.
bool events_choose(struct profile *profile, const char *names, vec_event *chosen, struct error *err);

// The event of `profile` that measures the same as one of `other`: by name, else by base name, else as CPU time.
bool events_pair(struct profile *profile, const struct profile *other, event_id event, event_id *partner);

// Brings a cost of time into ns, so that it can be added to another. Leaves other units alone.
void event_to_ns(struct profile *profile, event_id id);

// Drops all other events, and renumbers the chosen ones from 0.
void events_keep(struct profile *profile, vec_event *chosen);

// The events that have cost, but for `except`, joined by commas; "" if there are none.
const char *events_list(const struct profile *profile, const vec_event *except, struct arena *arena);

static inline const char *event_name(const struct profile *profile, event_id event)
{
	return profile_text(profile, profile->events.at[event].name);
}

static inline const char *event_unit(const struct profile *profile, event_id event)
{
	return profile_text(profile, profile->events.at[event].unit);
}
