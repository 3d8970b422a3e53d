// From the paths that a user gives to captures, and from a capture to a named profile.
#pragma once

#include "importers/importer.h"

enum capture_use {
	CAPTURES_MERGED, // they will be added up into one profile
	CAPTURES_AS_RUNS, // each is a run of the same workload
	CAPTURES_APART, // each is a job of its own
};

// Something that should have been a capture, and is not.
struct rejected {
	char *name, *relative_name;
	struct error why;
};

// Ready when zeroed.
struct captures {
	VEC(struct capture) found; // in the order given; what a folder holds, by name
	VEC(struct rejected) rejected;
	size_t passed_over; // files in folders that are no profiles
	const char *excluded; // set it to keep the search out of one folder
};

void captures_find(const vec_string *paths, enum capture_use use, const struct request *want, struct captures *out);
// False, with the first reason, if anything was rejected.
bool captures_all_good(const struct captures *captures, struct error *err);
void captures_deinit(struct captures *captures);

// Reads and names it into a fresh profile, and unloads its files.
bool capture_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err);
