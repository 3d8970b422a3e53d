// The state of writing a callgrind file, shared by the files of this folder:
//
//	callgrind.c	the order of the costs, and the blocks of real and made-up functions
//	header.c	columns, and the header of each part
//	names.c		objects, files and functions, under names that viewers keep apart
//	cycles.c	which calls go through stubs
//
// Viewers take a function's inclusive cost to be the sum of the calls into it, and KCachegrind gives up on that inside
// a cycle. So a root calls each function with what its callers leave unexplained, and a call b -> a that closes a cycle
// is written as two that do not: b -> a'cycle and b'caller -> a.
#pragma once

#include "exporters/exporter.h"

// Each function has up to three blocks. The root is a guise of function 0.
enum guise { GUISE_REAL, GUISE_STUB, GUISE_REPEATER, GUISE_ROOT, GUISES };

struct column {
	event_id event;
	bool is_samples;
	bool is_both; // each sample costs 1, so the event has no second column
	string_id name;
};

// A name's number in the file. Each part defines its ids again.
struct id {
	uint32_t number, part;
};

struct names {
	string_id *shown; // by function and guise; 0 until chosen
	struct id *functions, *files, *objects; // by function and guise, by string, by module
	uint32_t function_count, file_count, object_count;
	struct map holders, copies; // by name and base name of file: the first function plus one; how many more
};

// Says which calls close a cycle.
struct cycle_plan {
	uint32_t *component, *rank; // by function
	bool *kept; // by component: its calls stay as they are
};

struct writer {
	struct profile *profile;
	const struct export_options *options;
	struct output *out;
	VEC(struct column) columns;
	vec_u32 formula_names; // 0 for one that was worked out, and has a column
	struct names names;
	struct cycle_plan cycles;
	bool knows_inclusive; // else the profile is flat, and inclusive costs only repeat self costs
	uint32_t part, part_count; // the first is 1
};

// header.c
void callgrind_choose_columns(struct writer *w);
// The part holds the costs of one thread or CPU, if the options split them.
void callgrind_put_header(struct writer *w, uint32_t thread_or_cpu);
void callgrind_put_remark(struct writer *w, const char *key, string_id value); // nothing for the empty string
void callgrind_put_number(struct writer *w, const char *key, uint64_t value);
void callgrind_put_flag(struct writer *w, const char *key, bool is_set);

// names.c
void callgrind_names_init(struct writer *w);
void callgrind_names_deinit(struct names *names);
// The text with nothing in it that would break a line of the file or be trimmed from it.
string_id callgrind_printable(struct profile *profile, string_id text);
void callgrind_put_file(struct writer *w, const char *key, string_id file);
// The three lines that begin a block.
void callgrind_put_function(struct writer *w, function_id function, enum guise guise);
// The three lines before `calls=`.
void callgrind_put_callee(struct writer *w, function_id function, enum guise guise, string_id file);

// cycles.c
struct cycle_plan callgrind_plan_cycles(const struct profile *profile, event_id event);
void callgrind_cycle_plan_deinit(struct cycle_plan *plan);

static inline bool in_kept_cycle(const struct cycle_plan *plan, function_id function)
{
	return plan->kept[plan->component[function]];
}

static inline bool goes_through_stubs(const struct cycle_plan *plan, function_id caller, function_id callee)
{
	return plan->component[caller] == plan->component[callee] && plan->rank[callee] < plan->rank[caller] &&
	       !in_kept_cycle(plan, caller);
}
