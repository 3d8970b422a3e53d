// An exporter writes a whole profile. A format is one descriptor and one row in registry.c.
#pragma once

#include "exporters/output.h"
#include "model/profile.h"

struct csv_style {
	char separator, decimal_mark;
	bool byte_order_mark;
	bool raw; // leave names alone that a spreadsheet would take for formulas
};

struct export_options {
	const char *title; // what was read
	event_id event; // for formats that hold one. With --event, the profile has only the chosen events
	enum { SPLIT_NONE, SPLIT_THREAD, SPLIT_CPU } split; // callgrind: a part for each
	bool instructions; // callgrind, pprof: addresses as well as lines
	uint64_t min_duration; // chrome: leave out slices shorter than this, in ns
	double min_share; // pictures: leave out what has less of the total, from 0 to 1; negative for the default
	// From `diff`: the profile's event 0 is the base, `event` is the new side, and this holds the verdicts. Else
	// NULL.
	const struct report *comparison;
	vec_string source_folders;
	struct csv_style csv;
};

struct exporter {
	const char *name, *summary; // for --to and --help
	const char *file_names; // shell patterns, separated by spaces; the output's name is tried with and without .gz
				// or .zst
	const char *extension; // that `batch` gives its files; without the dot
	unsigned (*needs)(const struct export_options *options); // of enum aspect
	// May change the profile, and leaves what the user should hear in its notes. Inlined calls are already frames
	// if the user asked for that.
	bool (*write)(struct profile *profile, const struct export_options *options, struct output *out,
		      struct error *err);
	bool shows_two_sides; // it can be the output of `diff`
};

// Ends in NULL.
extern const struct exporter *const exporters[];

const struct exporter *exporter_named(const char *name);
const struct exporter *exporter_for_path(const char *path);
