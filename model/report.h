// The result of every analysis: some single figures and tables of typed columns. Text, Markdown, CSV and JSON are
// writers of this one type. Text in cells is borrowed, from the profile or from the report's arena.
#pragma once

#include "model/profile.h"

enum value_type {
	VALUE_TEXT,
	VALUE_NAME, // text that a narrow terminal may shorten
	VALUE_PROSE, // a sentence; never shortened
	VALUE_SOURCE, // text whose blanks matter
	VALUE_ID, // a pid, a line: never grouped in thousands
	VALUE_COUNT,
	VALUE_COST, // in the column's unit
	VALUE_COST_CHANGE,
	VALUE_ADDRESS,
	VALUE_FLAG,
	VALUE_PERCENT, // this and the following are in `real`
	VALUE_PERCENT_CHANGE,
	VALUE_REAL,
	VALUE_BAR, // a percentage, drawn
};

static inline bool is_text_type(enum value_type type)
{
	return type <= VALUE_SOURCE;
}

struct column {
	const char *key; // in CSV and JSON; NULL leaves it out of them
	const char *title; // in text and Markdown; likewise
	enum value_type type;
	const char *unit;
	const char *blank; // what people see in an unknown cell; NULL for nothing
};

struct cell {
	union {
		uint64_t number;
		double real;
		const char *text;
	};
	bool known;
	bool negative; // VALUE_COST_CHANGE: `number` is the size of a fall
	uint16_t indent; // blanks before it, for people
};

enum row_style { ROW_PLAIN, ROW_STRONG, ROW_FAINT, ROW_BAD, ROW_GOOD, ROW_DOUBTFUL };

struct row_look {
	enum row_style style;
	bool gap_before;
	const char *heading; // a line of its own above the row, for people
};

struct table {
	const char *key, *title; // as for columns; an empty title shows the table without one
	VEC(struct column) columns;
	VEC(struct cell) cells; // row after row
	VEC(struct row_look) looks; // may be shorter than the rows
	size_t key_count; // so many leading columns say what a row is; people see them after the figures
	size_t omitted; // rows beyond the limit
};

struct field {
	const char *group; // one of `report.groups`, or NULL
	struct column column;
	struct cell cell;
};

// Ready when zeroed.
struct report {
	const char *heading; // for people
	VEC(struct field) fields;
	vec_string groups; // of fields, in order; JSON has each even if it is empty
	VEC(struct table *) tables; // CSV is the first that has a key
	vec_string remarks; // for people, under the tables
	struct arena arena;
};

struct table *report_add_table(struct report *report, const char *key, const char *title);
void report_add_field(struct report *report, const char *group, struct column column, struct cell cell);
#define report_remark(report, ...) vec_push(&(report)->remarks, arena_printf(&(report)->arena, __VA_ARGS__))
void report_deinit(struct report *report);

void table_add_column(struct table *table, const char *key, const char *title, enum value_type type);
void table_add_cost_column(struct table *table, const char *key, const char *title, const char *unit);
// The look of the row that the next cell starts.
void table_set_look(struct table *table, struct row_look look);

static inline void table_put(struct table *table, struct cell cell)
{
	vec_push(&table->cells, cell);
}

static inline size_t table_rows(const struct table *table)
{
	return table->columns.len ? table->cells.len / table->columns.len : 0;
}

static inline const struct cell *table_row(const struct table *table, size_t row)
{
	return table->cells.at + row * table->columns.len;
}

// How many of `count` rows to write under a limit (0 for no limit); notes the rest as omitted.
size_t table_limit(struct table *table, size_t count, size_t limit);

#define UNKNOWN_CELL ((struct cell){.known = false})

static inline struct cell cell_if(bool known, uint64_t number)
{
	return (struct cell){.number = number, .known = known};
}

static inline struct cell cell_number(uint64_t number)
{
	return cell_if(true, number);
}

static inline struct cell cell_change(uint64_t from, uint64_t to)
{
	return (struct cell){.number = to < from ? from - to : to - from, .known = true, .negative = to < from};
}

static inline struct cell cell_real(double real)
{
	return (struct cell){.real = real, .known = __builtin_isfinite(real)};
}

// Unknown if the whole is 0.
static inline struct cell cell_percent(uint64_t part, uint64_t whole)
{
	return whole ? cell_real(100.0 * (double)part / (double)whole) : UNKNOWN_CELL;
}

// NULL is unknown.
static inline struct cell cell_text(const char *text)
{
	return (struct cell){.text = text, .known = text != NULL};
}

static inline struct cell cell_string(const struct profile *profile, string_id id)
{
	return cell_text(id ? profile_text(profile, id) : NULL);
}
