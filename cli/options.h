// The command line. One table in option_table.c parses it and prints its help.
#pragma once

#include "analyses/select.h"
#include "exporters/exporter.h"
#include "importers/request.h"

enum command_bit {
	FOR_INFO = 1 << 0,
	FOR_TOP = 1 << 1,
	FOR_CALLS = 1 << 2,
	FOR_TREE = 1 << 3,
	FOR_CPUS = 1 << 4,
	FOR_ANNOTATE = 1 << 5,
	FOR_CONVERT = 1 << 6,
	FOR_DIFF = 1 << 7,
	FOR_CHECK = 1 << 8,
	FOR_BATCH = 1 << 9,
};

enum report_format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON, FORMAT_MARKDOWN, FORMAT_JUNIT, FORMAT_GITHUB };

// What a number, percentage or choice holds when its option was not given.
#define NOT_GIVEN (-1)

struct options {
	const struct command *command;
	vec_string inputs;
	bool help, quiet;

	struct request request;
	long jobs;
	const char *events;
	bool inline_calls;
	struct selection selection;

	const char *output;
	long format, rows;
	bool excel, raw_names;
	const char *separator, *decimal_mark;

	const char *by;
	long sort;
	bool self, matrix;
	vec_string functions, source_folders;
	bool bottom_up;
	long depth, context;
	double min_share; // percentages, here and below

	vec_string to;
	long split;
	bool instructions;
	const char *min_duration;

	bool inclusive, normalize, exact_names;
	double threshold, total_threshold, significance;
	const char *baseline, *rules;
	vec_string reports;
	const char *shard;
};

enum option_type {
	OPTION_FLAG, // bool
	OPTION_STRING, // const char *
	OPTION_PATH, // the same, and the shell completes it
	OPTION_LIST, // vec_string: it may be repeated
	OPTION_PATH_LIST,
	OPTION_NUMBER, // long
	OPTION_PERCENT, // double
	OPTION_CHOICE, // long: which of the alternatives in `argument`, which are separated by |
};

struct option_spec {
	const char *name, *argument;
	enum option_type type;
	size_t offset; // in struct options
	unsigned commands;
	const char *help;
	char letter;
	const char *section; // starts a new part of the help
};

// Ends with a row that has no name.
extern const struct option_spec option_table[];

// `arguments` starts with the command's name. The options borrow its strings.
bool options_parse(const struct command *command, int count, char **arguments, struct options *options,
		   struct error *err);
void options_deinit(struct options *options);

static inline bool is_for_people(const struct options *options)
{
	return options->format != FORMAT_CSV && options->format != FORMAT_JSON;
}

// The row limit, where 0 is none: `usual` for people, unless -n was given.
static inline size_t row_limit(const struct options *options, size_t usual)
{
	return options->rows != NOT_GIVEN ? (size_t)options->rows : is_for_people(options) ? usual : 0;
}

struct csv_style options_csv_style(const struct options *options);
bool options_for_export(const struct options *options, struct export_options *export, struct error *err);
