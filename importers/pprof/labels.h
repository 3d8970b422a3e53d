// The labels of a pprof sample give its process, thread and processor. The rest stay labels.
#pragma once

#include "importers/pprof/reader.h"

struct label {
	string_id key, text, unit;
	int64_t number; // if there is no text
	uint64_t lifetime;
};

// Zero it and set the reader.
struct labels {
	struct pprof_reader *reader;
	VEC(struct label) pending; // of the current sample
	struct keyset processes, threads; // of struct task, in the order of the profile's own
	vec_char text;
};

void labels_add(struct labels *labels, struct cursor message);
// Moves the pending labels into the sample.
void labels_apply(struct labels *labels, struct sample *sample);
void labels_deinit(struct labels *labels);
