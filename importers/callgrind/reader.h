// The state of reading callgrind files, shared by the files of this folder:
//
//	callgrind.c	which files are ours, the walk over their lines, and where a file may end
//	header.c	"key: value" lines, and the parts that they open and close
//	events.c	columns, the events behind them and formulas
//	names.c		objects, files and functions
//	costs.c		positions, self costs and calls
//	scan.h		the fields of a cost line
//	lookahead.c	sums of cost lines, made on a second thread
//	remarks.c	the "#:" comments in which profkit's own files keep what the format has no place for
#pragma once

#include "importers/callgrind/lookahead.h"
#include "importers/callgrind/scan.h"
#include "importers/importer.h"
#include "importers/lines.h"

enum writer { WRITER_OTHER, WRITER_CALLGRIND, WRITER_XDEBUG, WRITER_PROFKIT };

// Functions that exist only for viewers.
enum role {
	ROLE_REAL,
	ROLE_ROOT, // its calls carry entry counts
	ROLE_REPEATER, // repeats calls that their real caller makes to a stub
};

// What remarks have said about the next definition or call.
struct remarks {
	string_id name;
	struct module module;
	struct function function;
	struct event event;
	string_id samples_of; // the column whose samples the next `event:` counts
	enum role role;
	bool uncounted; // the next call's count is 0, which cannot be written
	bool idle; // the next self cost is
};

// What a column's or a formula's name stands for.
struct declaration {
	string_id column, formula, samples_of;
	struct event event;
	bool predefined; // by KCachegrind, and not by the file
	uint32_t made; // the event or the formula, plus one
	size_t part; // the last one that had this column
};

struct column {
	event_id event;
	bool is_cost, is_samples;
};

struct function_name {
	string_id text;
	function_id function;
	// An id means one function. Its object and file are those of its first block; until then, those of a call.
	enum { UNBOUND, BOUND_BY_CALL, BOUND } binding;
	enum role role;
	bool unnamed;
};

struct function_state {
	location_id entry; // 0 until needed
	function_id moved_to; // its own block gave another object or file than the calls before it
	bool has_block;
};

enum { POSITION_ADDRESS, POSITION_BLOCK, POSITION_LINE, POSITION_KINDS };

// What holds for one part of a file.
struct part {
	bool begun, has_events, closed;
	uint32_t pid, tid;
	string_id process_name, thread_name;
	uint16_t cpu;
	thread_id thread;

	uint8_t positions[POSITION_KINDS];
	size_t position_count;
	bool has_addresses;
	uint64_t last[POSITION_KINDS]; // what relative positions count from

	module_id object, callee_object;
	string_id function_file, file, callee_file;
	bool has_function_file, has_callee_object, has_callee_file;
	uint32_t function_name, callee_name; // in `function_names`; 0 for none
	bool in_function; // `function` and `role` follow from `function_name`
	function_id function;
	enum role role;

	bool in_call; // the next cost line belongs to this call:
	uint64_t call_count;
	uint32_t call_target_line;
};

// What holds for one file.
struct file_state {
	struct lines lines;
	struct lookahead lookahead;
	enum writer writer;
	bool has_remarks;
	bool beyond_cachegrind; // it has lines that cachegrind never writes
	bool has_command, has_summary, has_objects;
	uint64_t promised_parts, parts;
	struct map objects, files; // from an id to a module or a string, plus one
	vec_u32 functions; // the same for function names, in runs of ids
	struct map function_runs; // where each run ends
};

struct reader {
	struct profile *profile;
	const struct request *want;
	struct error *err;
	struct file_state file;
	struct part part;
	struct remarks remarks;
	size_t parts; // in all files
	bool first_has_remarks;

	VEC(struct declaration) declarations;
	struct map declaration_of; // by name, plus one
	VEC(struct column) columns;
	struct map threads, processes; // by pid and tid

	VEC(struct function_name) function_names;
	VEC(struct function_state) functions;

	// One number for each column: the last line's; self cost not yet handed to the profile; the part's total.
	vec_u64 row, held, totals;
	size_t held_count; // columns of `held` in use
	struct location held_at;
	bool held_is_idle;
	bool wants_places, wants_arcs;
	bool counts_are_samples;
	uint64_t negative_costs, undefined_ids, unknown_headers;
};

#define reader_fail(r, ...) fail_line((r)->err, (r)->file.lines.in, (r)->file.lines.number, __VA_ARGS__)

// callgrind.c
bool callgrind_accept_cut(struct reader *r, const char *cause);

// header.c
bool callgrind_read_header(struct reader *r, struct text key, struct text value);
bool callgrind_opens_part(struct text key);
void callgrind_begin_part(struct reader *r);
bool callgrind_end_part(struct reader *r);
// Whether the file's writer ends each part with a line of totals that has not come yet.
bool callgrind_awaits_closing(const struct reader *r);

// events.c
bool callgrind_declare_event(struct reader *r, struct text definition);
bool callgrind_set_columns(struct reader *r, struct text names);
void callgrind_make_formulas(struct reader *r);

// names.c
module_id callgrind_name_object(struct reader *r, struct text name);
string_id callgrind_name_file(struct reader *r, struct text name);
uint32_t callgrind_name_function(struct reader *r, struct text name, bool is_callee);
void callgrind_enter_function(struct reader *r);
function_id callgrind_resolve_callee(struct reader *r);
location_id callgrind_entry_of(struct reader *r, function_id function);
void callgrind_reunite_callees(struct reader *r);
void callgrind_mark_main_module(struct profile *profile);

// costs.c. A text must be the end of a line that is followed by its newline.
// Reads the cost line at `*next` and those after it that start before `end`, and moves `*next` past them.
bool callgrind_read_cost_lines(struct reader *r, const char **next, const char *end);
bool callgrind_read_call(struct reader *r, struct text value);
bool callgrind_read_inclusive_cost(struct reader *r, struct text costs);
// Fills the start of `row`, and says how much of it.
bool callgrind_take_costs(struct reader *r, struct text costs, size_t *count);
void callgrind_release_held_cost(struct reader *r);

// remarks.c
bool callgrind_read_remark(struct reader *r, struct text remark);
