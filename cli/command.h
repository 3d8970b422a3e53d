// A command is one descriptor and one row in main.c.
#pragma once

#include "cli/load.h"
#include "model/report.h"

enum status { STATUS_DONE, STATUS_REGRESSION, STATUS_ERROR, STATUS_INCONCLUSIVE };

struct command {
	const char *name, *arguments, *summary;
	enum command_bit bit;
	// With STATUS_ERROR, `err` says why, unless it is left empty because the command has said so itself.
	enum status (*run)(const struct options *options, struct error *err);

	// A command that makes one report from one profile has run_view as `run`, and these:
	bool (*needs)(const struct options *options, unsigned *aspects, struct error *err);
	bool (*view)(struct loaded *loaded, const struct options *options, struct report *report, struct error *err);
};

// Ends in NULL.
extern const struct command *const commands[];
const struct command *command_named(const char *name);

extern const struct command info_command, top_command, calls_command, tree_command, cpus_command, annotate_command,
	convert_command, diff_command, check_command, batch_command;

enum status run_view(const struct options *options, struct error *err);
// The same for a profile that is loaded already.
bool write_view(const struct command *command, struct loaded *loaded, const struct options *options, const char *path,
		struct error *err);
