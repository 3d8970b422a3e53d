// A table with named columns, as a tool exports it or a spreadsheet saves it again: with any usual separator, or
// aligned under a row of dashes; with titles above it; with numbers in any locale.
#pragma once

#include <csv.h>

#include "importers/lines.h"
#include "importers/reports/report.h"

#define NO_COLUMN SIZE_MAX

struct cell {
	struct text text; // without quotes and padding
	size_t indent;
};

struct cells {
	VEC(struct cell) list;
	vec_char characters;
	bool rejoined; // a name had fallen apart at its commas
};

struct decimal_mark {
	char character; // 0 if nothing shows it
	size_t line; // that shows it
};

struct table {
	struct report *report; // NULL in a probe, and in table_again
	struct lines lines, first_row;
	bool ends_lines_with_cr; // as Excel's "CSV (Macintosh)" does
	struct text line; // the row in hand, as the file has it
	struct cells heading, row;
	struct text heading_line;
	struct csv_parser parser;
	char separator; // 0 if the columns are aligned
	vec_u64 column_starts; // if they are
	struct decimal_mark mark; // of the file
	VEC(struct decimal_mark) column_marks;
	struct table *scout; // reads ahead to find them; owned
	size_t blank_bytes; // in the empty rows before the one in hand
	bool failed;
};

typedef bool heading_test(const struct table *table);

// Whether one of the first lines is a heading that passes the test.
bool table_probe(struct bytes head, heading_test *test);
// Finds that heading, or fails by saying that it `lacks` something. Call table_deinit either way.
bool table_open(struct table *table, struct report *report, heading_test *test, const char *lacks);
// A second reader, before the first row, which judges no row and knows no heading.
struct table *table_again(const struct table *table);
void table_deinit(struct table *table);

// The column under the first of these names that is there, or NO_COLUMN. Names are separated by `|`, and compared
// without regard to case and blanks.
size_t table_column(const struct table *table, const char *names);
bool table_column_is(const struct table *table, size_t column, const char *names);

static inline bool table_has(const struct table *table, const char *names)
{
	return table_column(table, names) != NO_COLUMN;
}

// Goes to the next row that is not empty. False at the end and on failure, which sets `failed`.
bool table_next(struct table *table);

// Empty if the column is not there.
static inline struct cell table_cell(const struct table *table, size_t column)
{
	return column < table->row.list.len ? table->row.list.at[column] : (struct cell){0};
}

static inline struct text table_text(const struct table *table, size_t column)
{
	return table_cell(table, column).text;
}

// Whether the row has one cell only, as a remark under the table has.
bool table_is_remark(const struct table *table);
// Whether a spreadsheet held the row's name in pieces, and so showed its later cells under the wrong headings.
bool table_row_was_shifted(const struct table *table);

struct quantity {
	enum { QUANTITY_COUNT, QUANTITY_TIME, QUANTITY_SHARE } kind;
	int decimals; // places that the figure is moved by. A time's own suffix overrides them, and gives ns
	bool may_be_negative; // and then counts as 0
};

#define COUNT_QUANTITY ((struct quantity){QUANTITY_COUNT})

// Gives 0 for an empty cell and for NO_COLUMN. Fails on anything that is not plainly one number of that kind.
bool table_number(struct table *table, size_t column, struct quantity quantity, uint64_t *value);

#define table_fail(table, ...) report_fail((table)->report, (table)->lines.number, __VA_ARGS__)
