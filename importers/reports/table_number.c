// Reads a table's figures, whose decimal mark the file does not state.
#include "importers/reports/number.h"
#include "importers/reports/table.h"

#define fail_cell(table, column, format, ...)                                                     \
	table_fail(table, "\"%.*s\" under \"%.*s\" " format, TEXT_ARG(table_text(table, column)), \
		   TEXT_ARG((table)->heading.list.at[column].text), __VA_ARGS__)

static const char *const kind_names[] = {"count", "time", "percentage"};

static bool holds(struct text figure, char mark)
{
	return figure.len && memchr(figure.ptr, mark, figure.len);
}

// A mark is shown by a figure with decimals that can be read in one way only. One without decimals does not count:
// `17.611.828` is what a spreadsheet makes of 17.611828 where the point groups thousands.
static bool scout_row(struct table *table)
{
	if (!table->scout)
		table->scout = table_again(table);
	struct table *scout = table->scout;
	if (!table_next(scout))
		return false;
	for (size_t i = 0; i < MIN(table->column_marks.len, scout->row.list.len); i++) {
		struct decimal_mark *known = &table->column_marks.at[i];
		struct text cell = table_text(scout, i);
		if (known->character || !cell.len || !is_digit(*cell.ptr))
			continue;
		struct number number = number_in(cell);
		char mark = number_mark(number.figure);
		if (mark && holds(number.figure, mark) && number.suffix.len <= strlen("usec"))
			*known = (struct decimal_mark){mark, scout->lines.number};
		if (!table->mark.character)
			table->mark = *known;
	}
	return true;
}

// Of the whole file, for NO_COLUMN. Reads ahead as far as it must, and no row twice.
static struct decimal_mark mark_of(struct table *table, size_t column)
{
	vec_extend(&table->column_marks, table->heading.list.len);
	const struct decimal_mark *mark = column == NO_COLUMN ? &table->mark : &table->column_marks.at[column];
	while (!mark->character && scout_row(table))
		continue;
	return *mark;
}

static bool apply_suffix(struct text suffix, struct quantity *quantity)
{
	static const struct {
		const char *suffix;
		int decimals;
	} times[] = {{"s", SECONDS},
		     {"ms", MILLISECONDS},
		     {"msec", MILLISECONDS},
		     {"us", MICROSECONDS},
		     {"usec", MICROSECONDS}};
	if (!suffix.len || (quantity->kind == QUANTITY_SHARE && text_is(suffix, "%")))
		return true;
	for (size_t i = 0; quantity->kind == QUANTITY_TIME && i < COUNT_OF(times); i++) {
		if (text_is(suffix, times[i].suffix)) {
			quantity->decimals = times[i].decimals;
			return true;
		}
	}
	return false;
}

static bool fail_ambiguous(const struct table *table, size_t column)
{
	return fail_cell(table, column, "could have a decimal mark or a thousands separator; %s",
			 "save the column without thousands separators, and with two or six decimals");
}

static bool fail_unreadable(const struct table *table, size_t column, struct quantity quantity)
{
	return fail_cell(table, column, "is no %s; " CURE_EXPORT " with plain figures", kind_names[quantity.kind]);
}

static bool whole_value(struct text figure, char mark, uint64_t *value)
{
	uint64_t thousandths;
	return number_value(figure, mark, 0, value) &&
	       (!holds(figure, mark) || !number_value(figure, mark, 3, &thousandths) || thousandths % 1000 == 0);
}

// A count is whole, so `1,500` is grouped in any locale. `8,000` may also be 8.
static bool read_count(struct table *table, size_t column, struct text figure, uint64_t *value)
{
	char mark = holds(figure, ',') ? ',' : '.';
	uint64_t as_decimal;
	bool is_decimal = whole_value(figure, mark, &as_decimal);
	if (!whole_value(figure, mark == ',' ? '.' : ',', value)) {
		*value = is_decimal ? as_decimal : 0;
		return is_decimal || fail_unreadable(table, column, COUNT_QUANTITY);
	}
	if (!is_decimal || as_decimal == *value || mark_of(table, NO_COLUMN).character != mark)
		return true;
	*value = as_decimal;
	return mark_of(table, column).character == mark || fail_ambiguous(table, column);
}

// Tools write a decimal point, and so do the spreadsheets that separate by commas. Elsewhere, with nothing to go by,
// `1.234` may as well be grouped.
static bool read_unmarked(const struct table *table, size_t column, struct text figure, struct quantity quantity,
			  uint64_t *value)
{
	char proven = number_mark(figure);
	if (!number_value(figure, proven ? proven : '.', quantity.decimals, value))
		return fail_unreadable(table, column, quantity);
	return proven || (!holds(figure, ',') && (!table->separator || table->separator == ',')) ||
	       fail_ambiguous(table, column);
}

// A spreadsheet converts some columns and leaves others as text, so a column's own mark comes before the file's.
static bool read_fraction(struct table *table, size_t column, struct text figure, struct quantity quantity,
			  uint64_t *value)
{
	struct decimal_mark mark = mark_of(table, column);
	if (!mark.character)
		mark = mark_of(table, NO_COLUMN);
	if (!mark.character)
		return read_unmarked(table, column, figure, quantity, value);
	if (number_value(figure, mark.character, quantity.decimals, value))
		return true;
	if (!number_value(figure, mark.character == '.' ? ',' : '.', quantity.decimals, value))
		return fail_unreadable(table, column, quantity);
	return fail_cell(table, column,
			 "does not fit the decimal mark \"%c\" of line %zu; give the export as it was before a "
			 "spreadsheet changed its numbers",
			 mark.character, mark.line);
}

static bool read_figure(struct table *table, size_t column, struct text figure, struct quantity quantity,
			uint64_t *value)
{
	if (!holds(figure, '.') && !holds(figure, ','))
		return number_value(figure, '.', quantity.decimals, value) || fail_unreadable(table, column, quantity);
	if (quantity.kind == QUANTITY_COUNT && !quantity.decimals)
		return read_count(table, column, figure, value);
	return read_fraction(table, column, figure, quantity, value);
}

bool table_number(struct table *table, size_t column, struct quantity quantity, uint64_t *value)
{
	*value = 0;
	if (!table_text(table, column).len)
		return true;
	struct number number = number_in(table_text(table, column));
	if (!apply_suffix(number.suffix, &quantity))
		return fail_unreadable(table, column, quantity);
	if (!read_figure(table, column, number.figure, quantity, value))
		return false;
	if (number.negative && *value && !quantity.may_be_negative)
		return fail_cell(table, column, "is a negative %s; export each result alone, not a comparison",
				 kind_names[quantity.kind]);
	*value = number.negative ? 0 : *value;
	return true;
}
