// Reports for a pull request or a job summary.
#include "exporters/escape.h"
#include "exporters/report/human.h"
#include "exporters/report/writers.h"
#include "model/units.h"

// A code span keeps a name from being taken for a link, a mention or an emoji, which no backslash does on GitHub.
static void put_code(struct output *out, struct text text)
{
	size_t fence = 1;
	for (size_t i = 0, run = 0; i < text.len; i++) {
		run = text.ptr[i] == '`' ? run + 1 : 0;
		fence = MAX(fence, run + 1);
	}
	put_repeated(out, '`', fence);
	put_repeated(out, ' ', fence > 1);
	for (const char *bar; (bar = text_find(text, "|"));) {
		// A table is split at bars before code is seen, and a backslash of the name's own would undo ours.
		put_plain(out, text_cut(&text, '|'));
		put_string(out, bar[-1] == '\\' ? " \\|" : "\\|");
	}
	put_plain(out, text);
	put_repeated(out, ' ', fence > 1);
	put_repeated(out, '`', fence);
}

static void put_cell(struct output *out, const struct column *column, const struct cell *cell, enum row_style style)
{
	SCOPED(arena_deinit) struct arena arena = {0};
	struct text text = text_of(human_cell(column, cell, &arena));
	if (!text_trim(text).len)
		return;
	for (size_t i = 0; i < cell->indent; i++)
		put_string(out, "&nbsp;");
	bool strong = (style == ROW_STRONG || style == ROW_BAD) && column->type != VALUE_BAR;
	put_string(out, strong ? "**" : "");
	// Escapes, not a span, for what would be markup to a reader that does not know code spans.
	bool is_name = column->type == VALUE_NAME || column->type == VALUE_SOURCE || text_find(text, "://");
	if (is_name && !text_find(text, "</") && *text.ptr != '|')
		put_code(out, text);
	else
		put_markdown(out, text_trim(text));
	put_string(out, strong ? "**" : "");
}

static void put_header(struct output *out, const struct table *table, const vec_u32 *order)
{
	VEC_EACH(index, order) {
		put_string(out, "| ");
		put_markdown(out, text_of(table->columns.at[*index].title));
		put_char(out, ' ');
	}
	put_string(out, "|\n");
	VEC_EACH(index, order)
		put_string(out, aligns_left(table->columns.at[*index].type) ? "|---" : "|--:");
	put_string(out, "|\n");
}

static void put_paragraph(struct output *out, const char *prefix, const char *text)
{
	put_repeated(out, '\n', output_size(out) > 0);
	put_string(out, prefix);
	put_markdown(out, text_trim(text_of(text)));
	put_char(out, '\n');
}

static void put_table(struct output *out, const struct table *table)
{
	SCOPED_VEC vec_u32 order = human_columns(table);
	if (*table->title)
		put_paragraph(out, "#### ", table->title);
	for (size_t row = 0; row < table_rows(table); row++) {
		struct row_look look = look_of(table, row);
		if (look.heading)
			put_paragraph(out, "#### ", look.heading);
		if (look.heading || !row) {
			put_char(out, '\n');
			put_header(out, table, &order);
		}
		VEC_EACH(index, &order) {
			put_string(out, "| ");
			put_cell(out, &table->columns.at[*index], &table_row(table, row)[*index], look.style);
			put_char(out, ' ');
		}
		put_string(out, "|\n");
	}
	if (table->omitted)
		put_format(out, "\n%s more rows are left out.\n", figure_count(table->omitted).text);
}

void report_write_markdown(const struct report *report, struct output *out)
{
	if (report->heading)
		put_paragraph(out, "### ", report->heading);
	size_t listed = 0;
	VEC_EACH(field, &report->fields) {
		if (!field->column.title || !field->cell.known)
			continue;
		put_string(out, listed++ ? "- " : "\n- ");
		put_markdown(out, text_of(field->column.title));
		put_string(out, ": ");
		put_cell(out, &field->column, &field->cell, ROW_PLAIN);
		put_char(out, '\n');
	}
	VEC_EACH(table, &report->tables)
		if ((*table)->title && table_rows(*table))
			put_table(out, *table);
	VEC_EACH(remark, &report->remarks)
		put_paragraph(out, "", *remark);
}
