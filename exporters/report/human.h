// What the text and Markdown writers share: which columns people see, and how a cell reads.
#pragma once

#include "model/report.h"

// The indexes of the columns to show, in order. One with nothing known in it is left out.
vec_u32 human_columns(const struct table *table);

// Not yet escaped. The result is the cell's own text or lies in the arena.
const char *human_cell(const struct column *column, const struct cell *cell, struct arena *arena);

static inline bool aligns_left(enum value_type type)
{
	return is_text_type(type) || type == VALUE_BAR;
}

static inline struct row_look look_of(const struct table *table, size_t row)
{
	return row < table->looks.len ? table->looks.at[row] : (struct row_look){0};
}
