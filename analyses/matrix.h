// Self cost by two keys, such as module by process.
#pragma once

#include "analyses/hotspots.h"

struct heading {
	const char *label;
	uint64_t total;
};

typedef VEC(struct heading) vec_heading;

struct matrix {
	vec_heading rows, columns; // largest first; CPUs in their own order
	uint64_t *cells; // row after row
	struct arena arena;
};

// Past `most_rows` or `most_columns` (0 for no limit), the smallest are added up under one last heading.
struct matrix matrix_compute(struct profile *profile, event_id event, enum key row_key, enum key column_key,
			     size_t most_rows, size_t most_columns);
void matrix_deinit(struct matrix *matrix);

void matrix_report(const struct matrix *matrix, const struct profile *profile, event_id event, enum key row_key,
		   struct report *report);
