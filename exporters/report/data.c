// Reports for programs: JSON and CSV. Both have the same columns under the same names.
#include <math.h>
#include <stdio.h>

#include "exporters/escape.h"
#include "exporters/report/writers.h"

enum { SCHEMA = 1, PERCENT_STEPS = 10000 };

// Four decimals, without the cost of printf: large reports are mostly percentages.
static void put_percent(struct output *out, double value, char decimal_mark)
{
	uint64_t steps = (uint64_t)(fabs(value) * PERCENT_STEPS + 0.5);
	if (value < 0 && steps)
		put_char(out, '-');
	put_u64(out, steps / PERCENT_STEPS);
	if (steps % PERCENT_STEPS)
		put_char(out, decimal_mark);
	for (uint64_t rest = steps % PERCENT_STEPS, place = PERCENT_STEPS / 10; rest; rest %= place, place /= 10)
		put_char(out, (char)('0' + rest / place));
}

static void put_real(struct output *out, double value, char decimal_mark)
{
	char text[32];
	snprintf(text, sizeof text, "%.6g", value);
	char *point = strchr(text, '.');
	if (point)
		*point = decimal_mark;
	put_string(out, text);
}

static void put_number(struct output *out, enum value_type type, const struct cell *cell, char decimal_mark)
{
	if (type == VALUE_FLAG) {
		put_string(out, cell->number ? "true" : "false");
	} else if (type == VALUE_ADDRESS) {
		put_hex(out, cell->number);
	} else if (type < VALUE_PERCENT) {
		if (cell->negative)
			put_char(out, '-');
		put_u64(out, cell->number);
	} else {
		(type == VALUE_REAL || fabs(cell->real) > 1e12 ? put_real : put_percent)(out, cell->real, decimal_mark);
	}
}

static void put_member(struct output *out, const struct column *column, const struct cell *cell)
{
	put_json_string(out, text_of(column->key));
	put_string(out, ": ");
	if (!cell->known) {
		put_string(out, "null");
	} else if (is_text_type(column->type)) {
		put_json_string(out, text_of(cell->text));
	} else {
		put_repeated(out, '"', column->type == VALUE_ADDRESS);
		put_number(out, column->type, cell, '.');
		put_repeated(out, '"', column->type == VALUE_ADDRESS);
	}
}

static void put_json_table(struct output *out, const struct table *table)
{
	put_format(out, ",\n  \"%s\": [", table->key);
	for (size_t row = 0; row < table_rows(table); row++) {
		put_string(out, row ? ",\n    {" : "\n    {");
		for (size_t i = 0, written = 0; i < table->columns.len; i++) {
			if (!table->columns.at[i].key)
				continue;
			if (written++)
				put_string(out, ", ");
			put_member(out, &table->columns.at[i], &table_row(table, row)[i]);
		}
		put_char(out, '}');
	}
	put_string(out, table_rows(table) ? "\n  ]" : "]");
}

static void put_json_group(struct output *out, const struct report *report, const char *group)
{
	size_t written = 0;
	put_format(out, ",\n  \"%s\": {", group);
	VEC_EACH(field, &report->fields) {
		if (!field->group || strcmp(field->group, group) || !field->column.key)
			continue;
		put_string(out, written++ ? ",\n    " : "\n    ");
		put_member(out, &field->column, &field->cell);
	}
	put_string(out, written ? "\n  }" : "}");
}

void report_write_json(const struct report *report, struct output *out)
{
	put_format(out, "{\n  \"schema\": %d", SCHEMA);
	VEC_EACH(field, &report->fields) {
		if (field->group || !field->column.key)
			continue;
		put_string(out, ",\n  ");
		put_member(out, &field->column, &field->cell);
	}
	VEC_EACH(group, &report->groups)
		put_json_group(out, report, *group);
	VEC_EACH(table, &report->tables)
		if ((*table)->key)
			put_json_table(out, *table);
	put_string(out, "\n}\n");
}

void csv_write_header(const struct table *table, struct csv_style style, struct output *out)
{
	if (style.byte_order_mark)
		put_string(out, "\uFEFF");
	size_t written = 0;
	VEC_EACH(column, &table->columns) {
		if (!column->key)
			continue;
		if (written++)
			put_char(out, style.separator);
		put_csv_field(out, text_of(column->key), style.separator, style.raw);
	}
	put_string(out, "\r\n");
}

void csv_write_row(const struct table *table, const struct cell *row, struct csv_style style, struct output *out)
{
	for (size_t i = 0, written = 0; i < table->columns.len; i++) {
		const struct column *column = &table->columns.at[i];
		if (!column->key)
			continue;
		if (written++)
			put_char(out, style.separator);
		if (row[i].known && is_text_type(column->type))
			put_csv_field(out, text_of(row[i].text), style.separator, style.raw);
		else if (row[i].known)
			put_number(out, column->type, &row[i], style.decimal_mark);
	}
	put_string(out, "\r\n");
}

void report_write_csv(const struct report *report, struct csv_style style, struct output *out)
{
	VEC_EACH(table, &report->tables) {
		if (!(*table)->key)
			continue;
		csv_write_header(*table, style, out);
		for (size_t row = 0; row < table_rows(*table); row++)
			csv_write_row(*table, table_row(*table, row), style, out);
		return;
	}
}
