// Where only functions are wanted, cost lines in a row count as one. A second thread sums them a stretch of the file
// ahead of the reader. It leaves out any line that is unusual, so the reader meets those, and all errors, by itself.
#pragma once

#include "model/base/parallel.h"
#include "model/base/vec.h"

struct layout {
	size_t positions, columns;
};

struct run {
	const char *start, *newline;
	uint32_t lines;
	uint32_t columns; // of the widest line
	size_t first_sum;
};

struct stretch {
	const char *start, *end; // of whole lines
	struct layout layout;
	VEC(struct run) runs;
	vec_u64 sums;
};

// Zero it and set `end` to the end of the file's last whole line.
struct lookahead {
	const char *end;
	struct stretch current, coming;
	size_t next_run;
	struct errand errand;
};

// The run that starts at the line `at`, or NULL. `at` must not go back. The results are valid until the next call.
const struct run *lookahead_find(struct lookahead *ahead, const char *at, struct layout layout, const uint64_t **sums);
void lookahead_deinit(struct lookahead *ahead);
