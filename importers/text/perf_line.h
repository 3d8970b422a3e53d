// The two kinds of line that `perf script` prints. `-F` can leave out any column, so they are told by shape:
//
//	COMM PID/TID [CPU] MISC DATE TIME SECONDS: PERIOD EVENT: TRACEPOINT-TEXT FRAME
//	ADDRESS SYMBOL+0xOFFSET (MODULE)
#pragma once

#include "model/profile.h"

enum { LONGEST_COMM = 15 }; // bytes in the name of a thread

struct sample_line {
	struct text comm, event;
	struct text detail; // a tracepoint's text, or all that follows the columns of a record that is no sample
	struct text frame; // empty where a call chain follows
	uint64_t time, period; // or NO_TIME, NO_COUNT
	uint32_t pid, tid; // or NO_ID
	uint16_t cpu; // or NO_CPU
	bool kernel;
	bool record; // PERF_RECORD_..., from the --show-*-events options
};

struct frame_line {
	uint64_t address;
	struct text symbol, module; // empty where the column is left out
	bool inlined;
};

// Any text parses, if only as a thread's name: see how many columns it gave.
struct sample_line parse_sample_line(struct text rest);
unsigned sample_line_columns(const struct sample_line *line);
bool parse_frame_line(struct text line, struct frame_line *frame);
// Whether the line's first word is an address in the 16 columns that perf gives it.
bool starts_with_address(struct text line);
// As in `sched:sched_switch`, and unlike the modifiers of `cycles:u`.
bool is_tracepoint(struct text event);
