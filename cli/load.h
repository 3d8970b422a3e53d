// The steps that every command shares: read, name, choose events, merge, select.
#pragma once

#include "analyses/events.h"
#include "cli/options.h"
#include "importers/capture.h"

// Safe to release when zeroed.
struct loaded {
	struct profile profile;
	vec_event events; // the chosen ones; empty if the capture has none
	size_t capture_count;
	bool selection_took_callers;
	const char *name; // for messages; lies in the profile
};

// Finds the captures among the paths, and refuses an output that is one of their files.
bool find_captures(const vec_string *paths, enum capture_use use, const struct options *options, struct captures *out,
		   struct error *err);
// Merges the captures. `needs` are the command's own; those of the options are added.
bool load_captures(struct capture *captures, size_t count, const struct options *options, unsigned needs,
		   struct loaded *out, struct error *err);
// Both of the above, for the command's inputs.
bool load_inputs(const struct options *options, unsigned needs, struct loaded *out, struct error *err);
void loaded_deinit(struct loaded *loaded);

// False, with what the capture does hold, if there is nothing to report on.
bool require_costs(const struct loaded *loaded, struct error *err);
// False, with the reason, if the profile does not say who called whom.
bool require_callers(const struct loaded *loaded, struct error *err);
// Puts the profile's name before the message. Always false.
bool blame(const struct loaded *loaded, struct error *err);
// False, naming the events of both, if the event of `first` has no partner in `other`.
bool pair_event(const struct loaded *first, event_id event, struct loaded *other, event_id *partner, struct error *err);
