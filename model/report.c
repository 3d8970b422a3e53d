#include "model/report.h"

struct table *report_add_table(struct report *report, const char *key, const char *title)
{
	struct table *table = arena_array(&report->arena, 1, sizeof *table);
	*table = (struct table){.key = key, .title = title};
	vec_push(&report->tables, table);
	return table;
}

void report_add_field(struct report *report, const char *group, struct column column, struct cell cell)
{
	vec_push(&report->fields, (struct field){group, column, cell});
}

void report_deinit(struct report *report)
{
	VEC_EACH(table, &report->tables) {
		vec_free(&(*table)->columns);
		vec_free(&(*table)->cells);
		vec_free(&(*table)->looks);
	}
	vec_free(&report->tables);
	vec_free(&report->fields);
	vec_free(&report->groups);
	vec_free(&report->remarks);
	arena_deinit(&report->arena);
}

void table_add_column(struct table *table, const char *key, const char *title, enum value_type type)
{
	vec_push(&table->columns, (struct column){.key = key, .title = title, .type = type});
}

void table_add_cost_column(struct table *table, const char *key, const char *title, const char *unit)
{
	vec_push(&table->columns, (struct column){key, title, VALUE_COST, unit});
}

void table_set_look(struct table *table, struct row_look look)
{
	vec_extend(&table->looks, table_rows(table) + 1);
	vec_last(&table->looks) = look;
}

size_t table_limit(struct table *table, size_t count, size_t limit)
{
	size_t shown = limit ? MIN(count, limit) : count;
	table->omitted = count - shown;
	return shown;
}
