// The labels of a pprof sample give its process, thread and processor. The rest stay labels.
#pragma once

#include "importers/pprof/reader.h"

struct label {
	string_id key, text, unit;
	int64_t number; // if there is no text
	uint64_t lifetime;
};

// Zero it and set the reader.
struct pprof_labels {
	struct pprof_reader *reader;
	VEC(struct label) pending; // of the current sample
	struct keyset processes, threads; // of struct task, in the order of the profile's own
	struct keyset lists; // of struct list_end: numbers each run of labels that some sample began with
	struct map joined; // by such a number
	vec_char text;
};

void pprof_labels_add(struct pprof_labels *labels, struct cursor message);
// Moves the pending labels into the sample.
void pprof_labels_apply(struct pprof_labels *labels, struct sample *sample);
void pprof_labels_deinit(struct pprof_labels *labels);
