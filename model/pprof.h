// The field numbers of pprof's profile.proto, and of what profkit adds to it so that a file can serve as a baseline.
//
// Our own fields are numbered from PPROF_OWN, where other readers pass over them, and mean something only in a file
// with PPROF_VERSION_COMMENT. Users store these files: never change what a number means. A field that older versions
// can safely ignore needs no new version. Fields marked $ hold an index into the string table.
#pragma once

#include "model/profile.h"

#define PPROF_VERSION_COMMENT "#profkit format " // pprof does not show a comment that begins with #
#define PPROF_PARTIAL_COMMENT "Partial: made from a cut or unfinished capture"
#define PPROF_ESTIMATED_COMMENT "Estimated: the source gave self costs and calls, but no stacks"

enum { PPROF_VERSION = 1, PPROF_OWN = 1000 };

enum pprof_profile_field {
	PPROF_SAMPLE_TYPE = 1,
	PPROF_SAMPLE,
	PPROF_MAPPING,
	PPROF_LOCATION,
	PPROF_FUNCTION,
	PPROF_STRING,
	PPROF_DROP_FRAMES, // $
	PPROF_KEEP_FRAMES, // $
	PPROF_TIME,
	PPROF_DURATION,
	PPROF_PERIOD_TYPE,
	PPROF_PERIOD,
	PPROF_COMMENT, // $
	PPROF_DEFAULT_TYPE, // $
	PPROF_DOC_URL, // $
	PPROF_CAPTURE = PPROF_OWN,
	PPROF_TERM,
	PPROF_FACT,
	PPROF_PROCESSOR,
};

enum pprof_type_field {
	PPROF_TYPE_NAME = 1, // $
	PPROF_TYPE_UNIT, // $
	PPROF_TYPE_KIND = PPROF_OWN, // a place in pprof_kinds, plus one; 0 for a column that only counts samples
	PPROF_TYPE_COUNTS, // the column that counts this one's samples, plus one
	PPROF_TYPE_CPU_TIME,
	PPROF_TYPE_DERIVED,
	PPROF_TYPE_DESCRIPTION, // $
	PPROF_TYPE_RESTATES,
};

enum pprof_sample_field {
	PPROF_SAMPLE_LOCATION = 1,
	PPROF_SAMPLE_VALUE,
	PPROF_SAMPLE_LABEL,
	PPROF_SAMPLE_FLAGS = PPROF_OWN, // bit n stands for pprof_flags[n]
	PPROF_SAMPLE_ZERO, // repeated: a column, plus one, that has a row here even if its value is 0
};

enum pprof_label_field {
	PPROF_LABEL_KEY = 1, // $
	PPROF_LABEL_TEXT, // $
	PPROF_LABEL_NUMBER,
	PPROF_LABEL_UNIT, // $
	PPROF_LABEL_LIFETIME = PPROF_OWN, // keeps apart tasks that had the same pid or tid
};

enum pprof_mapping_field {
	PPROF_MAPPING_ID = 1,
	PPROF_MAPPING_START,
	PPROF_MAPPING_LIMIT,
	PPROF_MAPPING_OFFSET,
	PPROF_MAPPING_PATH, // $
	PPROF_MAPPING_BUILD_ID, // $
	PPROF_MAPPING_HAS_FUNCTIONS,
	PPROF_MAPPING_HAS_FILES,
	PPROF_MAPPING_HAS_LINES,
	PPROF_MAPPING_HAS_INLINES,
	PPROF_MAPPING_NAME = PPROF_OWN, // $
	PPROF_MAPPING_KERNEL,
	PPROF_MAPPING_MAIN,
	PPROF_MAPPING_PROBLEM, // $
};

enum pprof_location_field {
	PPROF_LOCATION_ID = 1,
	PPROF_LOCATION_MAPPING,
	PPROF_LOCATION_ADDRESS,
	PPROF_LOCATION_LINE, // innermost first
};

enum pprof_line_field { PPROF_LINE_FUNCTION = 1, PPROF_LINE_NUMBER };

// A line has no file but its function's, so a function whose code lies in several files has an entry for each.
enum pprof_function_field {
	PPROF_FUNCTION_ID = 1,
	PPROF_FUNCTION_NAME, // $
	PPROF_FUNCTION_SYMBOL, // $
	PPROF_FUNCTION_FILE, // $
	PPROF_FUNCTION_LINE,
	PPROF_FUNCTION_ENTRY = PPROF_OWN,
	PPROF_FUNCTION_UNNAMED,
	PPROF_FUNCTION_HOME, // $ plus one: the function's own file, if that is another
};

// The messages below are our own. A value that can be unknown is stored plus one, so that unknown wraps to absent.
enum pprof_capture_field {
	PPROF_CAPTURE_ROWS = 1, // how many Sample messages follow; shows a cut between two of them
	PPROF_CAPTURE_SAMPLES, // plus one
	PPROF_CAPTURE_LOST, // plus one
	PPROF_CAPTURE_CPUS,
	PPROF_CAPTURE_DEFAULT_EVENT, // $
	PPROF_CAPTURE_COMMAND, // $
	PPROF_CAPTURE_HAS_STACKS,
	PPROF_CAPTURE_ROOTS_UNCHECKED,
	PPROF_CAPTURE_ALL_CPUS,
	PPROF_CAPTURE_SOME_CPUS_CHOSEN,
	PPROF_CAPTURE_STACK_ADVICE, // $
};

// The terms of one formula follow each other.
enum pprof_term_field { PPROF_TERM_FORMULA = 1 /* $ */, PPROF_TERM_EVENT, PPROF_TERM_FACTOR };
enum pprof_fact_field { PPROF_FACT_NAME = 1 /* $ */, PPROF_FACT_VALUE /* $ */ };

enum pprof_processor_field {
	PPROF_PROCESSOR_CORE = 1, // plus one
	PPROF_PROCESSOR_SOCKET, // plus one
	PPROF_PROCESSOR_NODE, // plus one
	PPROF_PROCESSOR_TYPE, // $
};

// These keep stored numbers independent of the model's.
static const enum event_kind pprof_kinds[] = {EVENT_SAMPLED, EVENT_MEASURED, EVENT_EXACT};
static const enum sample_flag pprof_flags[] = {SAMPLE_KERNEL, SAMPLE_INTERRUPT, SAMPLE_IDLE, SAMPLE_BROKEN,
					       SAMPLE_TRUNCATED};
