// For formats that tell fewer places apart than the model does.
#pragma once

#include "model/profile.h"

// Replaces each location l in every stack by stand_ins[l], and folds the samples that become equal.
void restack(struct profile *profile, const location_id *stand_ins);
