// For importers that fold samples in one thread while another adds code and tasks to the same profile.
#pragma once

#include "model/profile.h"

// The frame above idle stacks. Once it exists, profile_stack and profile_add_sample change only `samples`, the events'
// totals and `fault`.
location_id profile_idle_root(struct profile *profile);
