// The rows of a VTune or Visual Studio table, once their figures are understood: a list of functions, or a call tree
// in preorder.
#pragma once

#include "importers/reports/table.h"

// The columns that say what a row is about. Any may be NO_COLUMN.
struct subject_columns {
	size_t full_name, module, file, line, first_line, process, pid, thread, tid;
};

struct listing_row {
	size_t line; // of the report
	uint64_t level; // in a tree: any measure that grows by a fixed step with depth
	uint64_t calls;
	uint64_t inclusive; // of event 0
	location_id location, entry; // of its cost, and where its function begins
	thread_id thread;
	enum {
		ROW_FUNCTION,
		ROW_GROUP, // in a tree: a total or a process, which is no frame
		ROW_CALLER, // in a list: calls to the function of the last other row
	} role;
};

// Zero it, then set the table and the columns.
struct listing {
	struct table *table;
	struct subject_columns columns;
	bool windows; // see report_module
	bool has_inclusive;
	uint64_t rounding; // how far a printed cost of event 0 may be off
	VEC(struct listing_row) rows;
	vec_u64 self; // for each row, one cost for each event
	VEC(struct recent_place) recent; // by the string id of a function's name
	struct tasks tasks;
};

// Starts a row for the function of that name from the table's row in hand.
bool listing_start_row(struct listing *listing, struct text name, struct listing_row *row);
// Whether the table's row is none of the report's: a remark, or a sum that someone added. Such rows are counted.
bool listing_skips(struct listing *listing, size_t name_column, size_t cost_column);

// Both add the rows to the profile, which must have its events.
bool listing_add_list(struct listing *listing);
bool listing_add_tree(struct listing *listing);
void listing_deinit(struct listing *listing);
