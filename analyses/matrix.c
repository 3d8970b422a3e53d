#include "analyses/matrix.h"

#include "analyses/top.h"
#include "model/base/sort.h"

// Gives, for each row of the hotspots, the heading under which it falls. Groups of one label are one heading.
static vec_u32 build_axis(struct profile *profile, const struct hotspots *hotspots, enum key key, size_t most,
			  vec_heading *headings, struct arena *arena)
{
	vec_u32 heading_of_row = {0};
	SCOPED(keyset_deinit) struct keyset labels = {0};
	SCOPED_VEC vec_heading found = {0};
	SCOPED_VEC vec_keyed order = {0};
	for (size_t i = 0; i < hotspots->rows.len; i++) {
		struct place place = hotspots->rows.at[i].place;
		string_id label = profile_string(profile, key_label(key, profile, place, arena));
		uint32_t id = keyset_intern(&labels, &label, sizeof label);
		if (id == found.len) {
			vec_push(&found, (struct heading){.label = profile_text(profile, label)});
			vec_push(&order, (struct keyed){place.cpu, id});
		}
		found.at[id].total += hotspot_figures(hotspots, i)->self.cost;
		vec_push(&heading_of_row, id);
	}
	bool too_many = most && found.len > most + 1;
	for (size_t i = 0; i < order.len && (key != KEY_CPU || too_many); i++)
		order.at[i].key = ~found.at[i].total;
	sort_keyed(order.at, order.len);

	SCOPED_FREE uint32_t *rank = mem_alloc(found.len, sizeof *rank);
	for (size_t i = 0; i < order.len; i++) {
		struct heading heading = found.at[order.at[i].value];
		if (too_many && i == most)
			heading.label = arena_printf(arena, "[%zu others]", found.len - most);
		if (too_many && i > most)
			vec_last(headings).total += heading.total;
		else
			vec_push(headings, heading);
		rank[order.at[i].value] = (uint32_t)headings->len - 1;
	}
	VEC_EACH(heading, &heading_of_row)
		*heading = rank[*heading];
	return heading_of_row;
}

struct matrix matrix_compute(struct profile *profile, event_id event, enum key row_key, enum key column_key,
			     size_t most_rows, size_t most_columns)
{
	struct matrix matrix = {0};
	SCOPED(hotspots_deinit)
	struct hotspots hotspots = hotspots_of(profile, KEYS_OF(row_key, column_key), event, false);
	SCOPED_VEC vec_u32 rows = build_axis(profile, &hotspots, row_key, most_rows, &matrix.rows, &matrix.arena);
	SCOPED_VEC vec_u32 columns =
		build_axis(profile, &hotspots, column_key, most_columns, &matrix.columns, &matrix.arena);
	matrix.cells = mem_zeroed(matrix.rows.len * matrix.columns.len, sizeof *matrix.cells);
	for (size_t i = 0; i < MIN(rows.len, columns.len); i++)
		matrix.cells[rows.at[i] * matrix.columns.len + columns.at[i]] +=
			hotspot_figures(&hotspots, i)->self.cost;
	return matrix;
}

void matrix_deinit(struct matrix *matrix)
{
	vec_free(&matrix->rows);
	vec_free(&matrix->columns);
	free(matrix->cells);
	arena_deinit(&matrix->arena);
}

void matrix_report(const struct matrix *matrix, const struct profile *profile, event_id event, enum key row_key,
		   struct report *report)
{
	const char *unit = event_unit(profile, event);
	report_begin(report, profile, event);
	struct table *table = report_add_table(report, "rows", "");
	table_add_column(table, key_name(row_key), "", VALUE_NAME);
	table_add_cost_column(table, "total", "Total", unit);
	VEC_EACH(column, &matrix->columns) {
		// A process or module can be called `total` too.
		bool clashes = !strcmp(column->label, "total") || !strcmp(column->label, key_name(row_key));
		const char *label = arena_printf(&report->arena, clashes ? "[%s]" : "%s", column->label);
		table_add_cost_column(table, label, label, unit);
	}
	for (size_t row = 0; row < matrix->rows.len; row++) {
		table_put(table, cell_text(arena_text(&report->arena, text_of(matrix->rows.at[row].label))));
		table_put(table, cell_number(matrix->rows.at[row].total));
		for (size_t column = 0; column < matrix->columns.len; column++)
			table_put(table, cell_number(matrix->cells[row * matrix->columns.len + column]));
	}
	table_set_look(table, (struct row_look){.style = ROW_STRONG});
	table_put(table, cell_text("[total]"));
	table_put(table, cell_number(profile->events.at[event].total.cost));
	VEC_EACH(column, &matrix->columns)
		table_put(table, cell_number(column->total));
}
