// Source beside its costs.
#pragma once

#include "analyses/hotspots.h"
#include "analyses/sources.h"
#include "model/base/sort.h"

struct annotated_line {
	uint32_t number;
	bool has_code; // the profile knows the line; else it is only context
	bool after_gap; // it does not follow the line before it
	struct figures figures;
	const char *text; // with tabs expanded; NULL without source
};

// The lines of one function in one file. Inlined code makes a listing for each file that it came from.
struct listing {
	string_id file;
	const char *remark; // why there is no source, or that it may be out of date; NULL if all is well
	const struct annotated_line *lines;
	size_t line_count;
};

typedef VEC(struct listing) vec_listing;

// Costs by function and line, with the sources to show them in.
struct annotator {
	struct profile *profile;
	struct hotspots lines;
	vec_keyed order; // rows of `lines`, keyed by function, in order of file and line
	struct source_finder sources;
};

void annotator_init(struct annotator *annotator, struct profile *profile, event_id event,
		    const vec_string *source_folders);
void annotator_deinit(struct annotator *annotator);

// The function's own file comes first. Lines that cost `least` or more are shown, with `context` lines around them.
// The listings' contents lie in the arena.
vec_listing annotate_function(struct annotator *annotator, function_id function, uint64_t least, size_t context,
			      struct arena *arena);

struct annotate_options {
	event_id event;
	vec_string patterns; // none for the hottest functions
	vec_string source_folders;
	size_t limit; // functions; 0 for all
	size_t context;
	double min_share; // of the function's own cost, from 0 to 1, that makes a line hot
};

bool annotate_report(struct profile *profile, const struct annotate_options *options, struct report *report,
		     struct error *err);
