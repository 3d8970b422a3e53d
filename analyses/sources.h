// Finding and reading the source files that a profile names.
//
// A capture may come from anyone, and its paths must not pull other files into a report. So a file is read only if it
// really lies in a --source folder or in the enclosing git work tree (else the current folder), and is not hidden
// there.
#pragma once

#include <time.h>

#include "model/base/arena.h"
#include "model/base/hash.h"

struct source {
	const char *path; // NULL if there is none to read
	const char *problem; // why not, and the cure
	const struct text *lines;
	size_t line_count;
	time_t modified;
};

struct listed_file {
	const char *path;
	uint32_t next; // of the same base name; plus one
};

struct source_finder {
	vec_string folders; // real paths; the work tree is last
	bool listed;
	VEC(struct listed_file) files;
	struct map first_by_name, known; // plus one; a `struct source *`
	struct arena arena;
};

void source_finder_init(struct source_finder *sources, const vec_string *folders);
void source_finder_deinit(struct source_finder *sources);
// By the recorded path, else by the longest ending that it shares with a file in the --source folders. The result lasts
// as long as `sources`.
const struct source *find_source(struct source_finder *sources, const char *recorded_path);
