// Gives the code of several runs the same names, so that merging pairs it up across builds and machines.
#pragma once

#include "model/profile.h"

// A profile, and the event of it that is compared.
struct run {
	struct profile *profile;
	event_id event;
};

// Where names differ, those of the first run stand. With `exact`, names stay as they are. Either way a pid or tid says
// nothing about another run, so tasks are known by name alone.
void match_runs(const struct run *runs, size_t count, bool exact);
