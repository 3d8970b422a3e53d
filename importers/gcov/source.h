// One source file's part of a coverage report. Reports name few lines' functions, or none, and give their records in
// any order, so the records are collected first and each line is then given to the function that lies around it.
#pragma once

#include "importers/gcov/coverage.h"
#include "importers/importer.h"

struct source_function {
	string_id symbol;
	uint32_t first_line, last_line; // each is 0 if unknown
	uint32_t namesake; // the earlier function that this is a further part of, or 0
	bool has_calls;
	int64_t calls;
};

struct source_count {
	uint32_t line;
	uint32_t function; // a number from source_function, or 0 to go by the line
	int64_t count;
	enum { COUNT_OF_LINE, COUNT_OF_BRANCH, COUNT_WITHDRAWN } kind;
	uint32_t which; // branch: see coverage_add_branch
};

struct source {
	struct coverage coverage;
	string_id file; // 0 outside a file's part
	VEC(struct source_function) functions;
	struct map function_of_symbol;
	VEC(struct source_count) counts;
	const struct request *want;
	struct error *err;
};

// The whole of an importer's `read`, given a function that reads one loaded file.
bool source_read_reports(struct capture *capture, const struct request *want, struct profile *out, struct error *err,
			 bool (*read_report)(struct source *source, struct input *in));

// Ends the part in hand, if any, and begins another.
void source_begin(struct source *source, struct text folder, struct text name);
// Adds the part in hand to the profile.
void source_end(struct source *source);

// Finds or adds a function. Numbers count from 1.
uint32_t source_function(struct source *source, struct text symbol);
// The same for one whose lines are known. Counts go by name, so functions of one name in one file become one.
uint32_t source_function_on_lines(struct source *source, struct text symbol, uint32_t first_line, uint32_t last_line);
void source_add_calls(struct source *source, uint32_t function, int64_t calls);
void source_add_line(struct source *source, uint32_t function, uint32_t line, int64_t count);
void source_add_branch(struct source *source, uint32_t function, uint32_t line, uint32_t which, int64_t count);

static inline struct source_function *source_function_at(struct source *source, uint32_t function)
{
	return &source->functions.at[function - 1];
}

// Both take all of the text, blanks aside, or are false. A count may have a sign and an exponent.
bool source_parse_line(struct text text, uint32_t *line);
bool source_parse_count(struct text text, int64_t *count);
// Takes a line number and its comma, if that is what comes next.
bool source_take_line(struct text *rest, uint32_t *line);

// For a report that ends inside a record: marks the profile if the request allows that, and else fails.
bool source_accept_cut(struct source *source, const struct input *in, size_t line);
