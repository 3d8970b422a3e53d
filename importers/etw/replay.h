// The second pass: turns the timeline into the profile's samples, slices and markers.
#pragma once

#include "importers/etw/survey.h"

void replay_trace(struct survey *survey, const struct request *want);
