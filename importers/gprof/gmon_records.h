// The histograms and call arcs of gmon.out files, in GNU's tagged layout or in BSD's, summed over the files.
#pragma once

#include "importers/input.h"
#include "model/base/hash.h"
#include "model/base/sort.h"

// A file says nothing about these two: they are those of its program.
struct gmon_target {
	uint8_t address_size;
	bool big_endian;
};

// Histograms of one shape add up.
struct histogram_shape {
	uint64_t low, high; // the addresses that the bins cover
	uint32_t bins, rate; // ticks for each of the file's unit
};

struct histogram {
	struct histogram_shape shape;
	const struct input *in; // the first file that had it
	vec_keyed ticks; // by bin, ascending; empty bins are left out
};

struct gmon_arc {
	uint64_t from; // the return address, which most writers round down
	uint64_t to; // a few bytes into the callee
	uint64_t count;
};

// Ready when zeroed.
struct gmon {
	VEC(struct histogram) histograms; // once finished, ascending and disjoint
	struct keyset shapes;
	VEC(struct gmon_arc) arcs;
	char unit[16]; // "seconds" but for some embedded targets; empty without a histogram
	uint64_t block_counts; // of a kind that no compiler writes any longer
	bool cut;
};

bool gmon_probe(struct bytes head);
// Adds a loaded file.
bool gmon_add(struct gmon *gmon, struct input *in, struct gmon_target target, bool partial, struct error *err);
bool gmon_finish(struct gmon *gmon, struct error *err);
void gmon_deinit(struct gmon *gmon);
