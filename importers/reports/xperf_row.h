// The rows of `xperf -a dumper`. They look like CSV and are not: names hold commas and are never quoted. A header
// names the columns of each kind of row, and they differ between versions.
#pragma once

#include "model/base/text.h"
#include "model/base/vec.h"

enum xperf_kind {
	XPERF_STACK,
	XPERF_SAMPLE,
	XPERF_SWITCH,
	XPERF_READY,
	XPERF_PROCESS_START,
	XPERF_THREAD_START,
	XPERF_THREAD_NAME,
	XPERF_INTERVAL,
	XPERF_MARK,
	XPERF_OTHER,
};

enum xperf_field {
	XPERF_UNUSED,
	XPERF_TIME,
	XPERF_PROCESS, // in a switch, the one that starts to run; in a wake-up, the one that is woken
	XPERF_TID,
	XPERF_OLD_PROCESS,
	XPERF_OLD_TID,
	XPERF_OLD_STATE,
	XPERF_CPU,
	XPERF_ADDRESS,
	XPERF_NUMBER, // of a frame, of samples, or of 100 ns in an interval
	XPERF_OLD_INTERVAL,
	XPERF_TEXT, // a frame, a thread's name, a mark, or an interval's source
	XPERF_FIELD_COUNT,
};

struct xperf_column {
	enum xperf_field field;
	enum {
		XPERF_PLAIN,
		XPERF_NAME_AND_ID, // ends at a parenthesis
		XPERF_FRAME_BEFORE_FRAME, // ends before the next `module!`
		XPERF_FREE, // takes all that the later columns leave
	} extent;
};

struct xperf_layout {
	VEC(struct xperf_column) columns;
	size_t used; // up to the last column with a field
};

// Takes the first cell.
enum xperf_kind xperf_take_kind(struct text *line);
// From what follows the kind in the header.
void xperf_learn_layout(struct xperf_layout *layout, enum xperf_kind kind, struct text headings);
// Fills the fields that the layout has and empties the others. False if the row is too short.
bool xperf_split(const struct xperf_layout *layout, struct text row, struct text fields[XPERF_FIELD_COUNT]);
// Takes the first of several frames.
struct text xperf_take_frame(struct text *rest);
