#include "exporters/web/script_data.h"

#include "exporters/escape.h"
#include "exporters/report/human.h"
#include "exporters/report/shorten.h"
#include "model/units.h"

enum { LONGEST_TEXT = 1000, MOST_FIELDS = 100, MOST_REMARKS = 40, TABLE_BYTES = 600 << 10 };

struct output *data_item(struct output *out)
{
	if (out->used && out->buffer[out->used - 1] != '[' && out->buffer[out->used - 1] != '{')
		put_char(out, ',');
	return out;
}

struct output *data_member(struct output *out, const char *key)
{
	put_char(data_item(out), '"');
	put_string(out, key);
	put_string(out, "\":");
	return out;
}

void data_text(struct output *out, const char *text)
{
	if (!text) {
		put_string(out, "null");
		return;
	}
	SCOPED(arena_deinit) struct arena arena = {0};
	SCOPED(output_deinit) struct output plain;
	output_open_memory(&plain);
	put_plain(&plain, text_of(shorten_line(text, LONGEST_TEXT, &arena)));
	put_embedded_json_string(out, (struct text){plain.buffer, plain.used});
}

void data_name(struct output *out, const char *name, size_t width)
{
	SCOPED(arena_deinit) struct arena arena = {0};
	data_text(out, name ? shorten_name(name, width, &arena) : NULL);
}

void data_cost(struct output *out, struct cell cost, const char *unit)
{
	if (cost.known)
		put_format(out, "[%" PRIu64 ",\"%s\"]", cost.number, figure_cost(cost.number, unit).text);
	else
		put_string(out, "null");
}

static void put_cell(struct output *out, const struct column *column, const struct cell *cell)
{
	SCOPED(arena_deinit) struct arena arena = {0};
	const char *text = cell->known ? human_cell(column, cell, &arena) : column->blank;
	if (!cell->known || is_text_type(column->type))
		data_name(out, text, column->type == VALUE_NAME ? LONGEST_NAME : LONGEST_TEXT);
	else if (column->type >= VALUE_PERCENT)
		put_format(out, "[%.6g,\"%s\"]", cell->real, text);
	else
		put_format(out, "[%s%" PRIu64 ",\"%s\"]", cell->negative ? "-" : "", cell->number, text);
}

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void put_table(struct output *out, const struct table *table)
{
	static const char *const styles[] = {
		[ROW_PLAIN] = "",  [ROW_STRONG] = "strong", [ROW_FAINT] = "faint",
		[ROW_BAD] = "bad", [ROW_GOOD] = "good",     [ROW_DOUBTFUL] = "doubtful",
	};
	SCOPED_VEC vec_u32 columns = human_columns(table);
	vec_sort(&columns, ascending); // a page has room for the names to come first
	put_char(out, '{');
	data_text(data_member(out, "title"), table->title);
	put_char(data_member(out, "columns"), '[');
	VEC_EACH(column, &columns)
		data_text(data_item(out), table->columns.at[*column].title);
	put_string(out, "],\"rows\":[");
	size_t row = 0;
	for (size_t end = out->used + TABLE_BYTES; row < table_rows(table) && out->used < end; row++) {
		put_format(data_item(out), "{\"style\":\"%s\",\"cells\":[", styles[look_of(table, row).style]);
		VEC_EACH(column, &columns)
			put_cell(data_item(out), &table->columns.at[*column], &table_row(table, row)[*column]);
		put_string(out, "]}");
	}
	put_format(out, "],\"omitted\":%zu}", table->omitted + table_rows(table) - row);
}

void data_report(struct output *out, const struct report *report)
{
	SCOPED(arena_deinit) struct arena arena = {0};
	put_string(out, "{\"fields\":[");
	size_t listed = 0;
	VEC_EACH(field, &report->fields) {
		if (!field->column.title || !field->cell.known || listed++ >= MOST_FIELDS)
			continue;
		put_char(data_item(out), '{');
		data_text(data_member(out, "group"), field->group);
		data_name(data_member(out, "title"), field->column.title, LONGEST_NAME);
		data_text(data_member(out, "text"), human_cell(&field->column, &field->cell, &arena));
		put_char(out, '}');
	}
	put_string(out, "],\"tables\":[");
	VEC_EACH(table, &report->tables)
		if ((*table)->title && table_rows(*table))
			put_table(data_item(out), *table);
	put_string(out, "],\"remarks\":[");
	for (size_t i = 0; i < MIN(report->remarks.len, MOST_REMARKS); i++)
		data_text(data_item(out), report->remarks.at[i]);
	put_string(out, "]}");
}
