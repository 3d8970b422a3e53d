// Whether a capture was made by the system that reads it, whose kernel may then give names.
#pragma once

#include "model/profile.h"

// Whether a file of notes under /sys, of the kernel or of a module, has this build id.
bool notes_have_build_id(const char *path, const char *build_id);

// Whether the capture gives the name of this host and the release of the kernel that it runs.
bool is_from_this_host(const struct profile *profile);

static inline bool is_running_kernel(const char *build_id)
{
	return notes_have_build_id("/sys/kernel/notes", build_id);
}
