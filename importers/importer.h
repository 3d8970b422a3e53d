// An importer turns the files of one capture into a profile. A format is one descriptor and one row in registry.c.
#pragma once

#include "importers/input.h"
#include "model/profile.h"

// The files that make up one recording, sorted by path. They may not be loaded yet: call input_load on each.
struct capture {
	const struct importer *importer;
	char *name; // the path that stands for it in messages and summaries; owned
	char *relative_name; // the same, from the folder in which it was found; owned
	VEC(struct input) inputs; // for a folder that the importer owns, that one path
};

struct importer {
	const char *name, *summary; // for --from and --help
	// Sees the first INPUT_HEAD_SIZE bytes, after gzip and zstd, and never the file's name.
	bool (*probe)(struct bytes head);
	// Fills a fresh profile. Locations may be left unnamed: naming comes next.
	bool (*read)(struct capture *capture, const struct request *want, struct profile *out, struct error *err);

	// The rest is optional.

	// Usual file names, as shell patterns separated by spaces. When a folder is searched, a file with such a name
	// that no probe knows is reported as damaged, where any other is passed over.
	const char *usual_names;
	// True for a folder that is one capture.
	bool (*owns_folder)(const char *path);
	// Files for which this gives equal strings are one capture; NULL for a file that stands alone. An empty file
	// whose path is the start of a member's path is that capture's placeholder, and is dropped. The caller frees.
	char *(*family)(const char *path, struct bytes head);
	// When inputs are to be merged, give all files of this format as one capture: it sums them better itself.
	bool sums_its_files;
	// Its tool writes a file for each unit of a program, so such files that lie side by side are one run.
	bool has_file_per_unit;
	// The usual names mark a build folder: all such files under a folder are one capture, and except in a batch
	// nothing else in that folder is read.
	bool gathers_folder;
};

// In probing order, ending in NULL.
extern const struct importer *const importers[];

const struct importer *importer_named(const char *name);
const struct importer *importer_for(struct bytes head);
