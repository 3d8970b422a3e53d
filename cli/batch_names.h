// Where `batch` puts the results of each capture.
#pragma once

#include "importers/capture.h"

// One name for each capture found and then each one rejected: relative, different from all others, and without `..`.
// It is the path within the folder that was given; where two are alike, folders above that are added until they differ.
vec_string batch_names(const struct captures *captures, struct arena *arena);

// Makes the folders on the way to a file.
bool make_folders_for(const char *path, struct error *err);
