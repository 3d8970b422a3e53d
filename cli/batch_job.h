// The work of `batch` on one capture.
#pragma once

#include "cli/compare.h"

// An export, or the report of a command.
struct product {
	const struct exporter *exporter;
	const struct command *command;
	unsigned needs;
};

// What every capture gets.
struct batch_plan {
	struct options options;
	VEC(struct product) products;
	struct rules rules;
	struct map input_files; // by file_identity; no output may replace one
};

struct batch_job {
	struct capture *capture; // NULL if the path is none
	const char *path, *name; // of the input; of its results, within the output folder

	enum status status;
	const char *format;
	enum shape shape;
	char *event, *unit, *hottest, *message; // owned; each may be NULL
	struct cell total, samples, lost;
};

void batch_job_run(const struct batch_plan *plan, struct batch_job *job);
void batch_job_deinit(struct batch_job *job);
