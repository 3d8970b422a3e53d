// One compilation unit: its notes (.gcno), its counters (.gcda), and the counts worked out from the two. Reading a
// unit touches nothing else, so units are read in parallel.
#pragma once

#include "importers/gcov/flow.h"
#include "importers/importer.h"

struct unit_function {
	const char *symbol;
	uint32_t file, first_line, last_line;
	uint64_t calls;
};

// Distinct strings, numbered from 0.
struct names {
	vec_string all;
	struct index index;
};

struct unit_counts {
	struct names files;
	VEC(struct unit_function) functions;
	vec_line_count lines;
	vec_branch_count branches;
	size_t artificial; // functions that the compiler made up, which gcov leaves out
	unsigned version;
	bool from_gcc, cut;
	struct arena arena;
};

struct unit {
	struct input *notes;
	VEC(struct input *) data; // none if its code never ran
};

struct units {
	VEC(struct unit) list;
	VEC(struct input *) companions; // files that were not given, but lie beside one that was; owned
};

// Pairs the capture's files, and finds the other half of those that were given alone.
bool units_find(struct units *units, struct capture *capture, const struct request *want, struct error *err);
void units_deinit(struct units *units);
// What the two files of a unit have in common; see struct importer.
char *gcov_family(const char *path, struct bytes head);

// Loads the unit's files, fills zeroed counts, and unloads the files.
bool unit_read(const struct unit *unit, const struct request *want, bool with_branches, struct unit_counts *out,
	       struct error *err);
void unit_counts_deinit(struct unit_counts *counts);
