#include "exporters/report/human.h"

#include <math.h>

#include "model/units.h"

enum { BAR_CELLS = 10, EIGHTHS = 8 };

static bool is_shown(const struct table *table, size_t column)
{
	for (size_t row = 0; table->columns.at[column].title && row < table_rows(table); row++)
		if (table_row(table, row)[column].known || table->columns.at[column].blank)
			return true;
	return false;
}

// Figures, then short keys, then names, which can be any length.
static int rank_of(const struct table *table, size_t column)
{
	return column >= table->key_count ? 0 : table->columns.at[column].type == VALUE_NAME ? 2 : 1;
}

vec_u32 human_columns(const struct table *table)
{
	vec_u32 order = {0};
	for (int rank = 0; rank <= 2; rank++)
		for (uint32_t column = 0; column < table->columns.len; column++)
			if (rank_of(table, column) == rank && is_shown(table, column))
				vec_push(&order, column);
	return order;
}

static const char *bar(double percent, struct arena *arena)
{
	static const char *const ends[EIGHTHS] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
	int eighths = (int)lround(fmin(percent, 100) / 100 * BAR_CELLS * EIGHTHS);
	return arena_printf(arena, "%.*s%s", eighths / EIGHTHS * (int)strlen("█"), "██████████",
			    ends[eighths % EIGHTHS]);
}

const char *human_cell(const struct column *column, const struct cell *cell, struct arena *arena)
{
	if (!cell->known)
		return column->blank ? column->blank : "";
	switch (column->type) {
	case VALUE_ID:
		return arena_printf(arena, "%" PRIu64, cell->number);
	case VALUE_COUNT:
		return arena_printf(arena, "%s", figure_count(cell->number).text);
	case VALUE_COST:
		return arena_printf(arena, "%s", figure_cost(cell->number, column->unit).text);
	case VALUE_COST_CHANGE:
		return arena_printf(arena, "%s%s",
				    cell->negative ? "-"
				    : cell->number ? "+"
						   : "",
				    figure_cost(cell->number, column->unit).text);
	case VALUE_ADDRESS:
		return arena_printf(arena, "0x%" PRIx64, cell->number);
	case VALUE_FLAG:
		return cell->number ? "yes" : "no";
	case VALUE_PERCENT:
		return arena_printf(arena, "%.1f%%", cell->real);
	case VALUE_PERCENT_CHANGE:
		return arena_printf(arena, "%+.1f%%", cell->real);
	case VALUE_REAL:
		return arena_printf(arena, "%.3g", cell->real);
	case VALUE_BAR:
		return bar(cell->real, arena);
	default:
		return cell->text;
	}
}
