// The list of frames that ends a CPU profile of a Java program.
#pragma once

#include "importers/lines.h"
#include "model/profile.h"

// Fills `frames` with the location of each frame's number.
void read_java_frames(struct lines lines, struct profile *profile, struct map *frames);
