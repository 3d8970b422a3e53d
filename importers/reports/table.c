#include "importers/reports/table.h"

#include "importers/reports/number.h"

enum { MOST_TITLE_ROWS = 40 };

static const char separators[] = ",\t;|";

// --- Cutting a line into cells

static void add_cell(struct cells *cells, struct text padded)
{
	struct cell cell = {.text = text_trim(padded)};
	cell.indent = cell.text.len ? (size_t)(cell.text.ptr - padded.ptr) : 0;
	vec_push(&cells->list, cell);
}

struct splitter {
	struct cells *cells;
	size_t start; // of the cell in hand, in `characters`
	bool quote_open;
};

// VTune indents a name before its opening quote, so to any CSV parser the quotes are part of the text and the name
// falls apart at its commas. A spreadsheet saves it in those pieces. Both are put together again here.
static void take_field(void *bytes, size_t size, void *context)
{
	struct splitter *s = context;
	vec_char *characters = &s->cells->characters;
	struct text field = {bytes, size}, inner = text_trim(field);
	if (s->quote_open) {
		vec_push(characters, ',');
	} else {
		s->start = characters->len;
		s->quote_open = inner.ptr != field.ptr && text_eat(&inner, "\"");
		if (s->quote_open) {
			vec_append(characters, field.ptr, (size_t)(inner.ptr - field.ptr) - 1);
			field = inner;
		}
	}
	if (s->quote_open && text_ends(inner, "\"")) {
		field = text_between(field.ptr, inner.ptr + inner.len - 1);
		s->quote_open = false;
	}
	vec_append(characters, field.ptr, field.len);
	if (!s->quote_open)
		add_cell(s->cells, text_between(characters->at + s->start, characters->at + characters->len));
}

static int nothing_is_space(unsigned char c)
{
	(void)c;
	return 0;
}

static void split_separated(struct table *table, struct text line, struct cells *cells)
{
	cells->characters.len = 0;
	vec_reserve(&cells->characters, line.len + 1); // cells point into it, so it must not move
	struct splitter splitter = {.cells = cells};
	csv_set_delim(&table->parser, (unsigned char)table->separator);
	csv_set_blk_size(&table->parser, line.len + 1);
	if (csv_parse(&table->parser, line.ptr, line.len, take_field, NULL, &splitter) != line.len)
		mem_exhausted();
	csv_fini(&table->parser, take_field, NULL, &splitter);
}

static void split(struct table *table, struct text line, struct cells *cells)
{
	cells->list.len = 0;
	if (table->separator) {
		split_separated(table, line, cells);
		return;
	}
	const vec_u64 *starts = &table->column_starts;
	for (size_t i = 0; i < starts->len && starts->at[i] < line.len; i++) {
		size_t end = i + 1 < starts->len ? MIN(starts->at[i + 1], line.len) : line.len;
		add_cell(cells, text_between(line.ptr + starts->at[i], line.ptr + end));
	}
}

// Up to the last cell that is not empty.
static size_t width_of(const struct cells *cells)
{
	size_t width = cells->list.len;
	while (width && !cells->list.at[width - 1].text.len)
		width--;
	return width;
}

// --- The heading

static bool is_named(struct text heading, struct text name)
{
	for (size_t i = 0, j = 0;; i++, j++) {
		while (i < heading.len && (is_blank(heading.ptr[i]) || heading.ptr[i] == '_'))
			i++;
		while (j < name.len && is_blank(name.ptr[j]))
			j++;
		if (i == heading.len || j == name.len)
			return i == heading.len && j == name.len;
		if ((heading.ptr[i] | 0x20) != (name.ptr[j] | 0x20))
			return false;
	}
}

size_t table_column(const struct table *table, const char *names)
{
	for (struct text rest = text_of(names); rest.len;) {
		struct text name = text_cut(&rest, '|');
		for (size_t i = 0; i < table->heading.list.len; i++)
			if (is_named(table->heading.list.at[i].text, name))
				return i;
	}
	return NO_COLUMN;
}

// Finds the columns in a line of two or more runs of dashes.
static bool measure_ruler(struct text line, vec_u64 *starts)
{
	starts->len = 0;
	for (size_t i = 0; i < line.len; i++) {
		if (line.ptr[i] != '-' && line.ptr[i] != ' ')
			return false;
		if (line.ptr[i] == '-' && (!i || line.ptr[i - 1] == ' '))
			vec_push(starts, i);
	}
	return starts->len > 1;
}

static bool try_heading(struct table *table, struct text line, char separator, heading_test *test)
{
	table->separator = separator;
	table->heading_line = line;
	split(table, line, &table->heading);
	return test(table);
}

static bool find_heading(struct table *table, heading_test *test)
{
	csv_init(&table->parser, 0);
	csv_set_space_func(&table->parser, nothing_is_space);
	struct text previous = {0};
	size_t tried = 0;
	for (struct text line; tried < MOST_TITLE_ROWS && lines_next(&table->lines, &line);) {
		if (!line.len)
			continue;
		if (measure_ruler(line, &table->column_starts) && try_heading(table, previous, 0, test))
			return true;
		bool separated = false;
		for (const char *separator = separators; *separator; separator++) {
			if (!memchr(line.ptr, *separator, line.len))
				continue;
			if (try_heading(table, line, *separator, test))
				return true;
			separated = true;
		}
		tried += separated;
		previous = line;
	}
	return false;
}

bool table_probe(struct bytes head, heading_test *test)
{
	if (head.len && memchr(head.ptr, 0, head.len))
		return false;
	SCOPED(table_deinit) struct table table = {.lines = lines_of(head)};
	return find_heading(&table, test);
}

// --- Numbers

// The first figure that can be read one way only settles the decimal mark for the whole file.
static void find_decimal_mark(struct table *table)
{
	struct lines lines = table->lines;
	lines.in = NULL;
	for (struct text line; !table->decimal_mark && lines_next(&lines, &line);) {
		split(table, line, &table->row);
		for (size_t i = 0; i < table->row.list.len && !table->decimal_mark; i++) {
			struct number number = number_in(table_text(table, i));
			if (!number.suffix.len || text_is(number.suffix, "%") || text_is(number.suffix, "s"))
				table->decimal_mark = number_mark(number.figure);
		}
		table->mark_line = lines.number;
	}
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

// With nothing in the file to go by, `1,234` is grouped if it is a count. Tools write a decimal point, and so do the
// spreadsheets that separate by commas; elsewhere `1.234` may be grouped as well.
static bool read_unmarked(const struct table *table, struct text figure, struct quantity quantity, uint64_t *value)
{
	uint64_t other;
	if (!number_value(figure, '.', quantity.decimals, value) ||
	    !number_value(figure, ',', quantity.decimals, &other))
		return false;
	if (quantity.kind == QUANTITY_COUNT && !quantity.decimals) {
		*value = MAX(*value, other);
		return true;
	}
	return *value == other || (*value < other && (!table->separator || table->separator == ','));
}

static bool is_whole(struct text figure, char mark)
{
	uint64_t thousandths;
	return !number_value(figure, mark, 3, &thousandths) || thousandths % 1000 == 0;
}

#define fail_cell(table, column, format, ...)                                                     \
	table_fail(table, "\"%.*s\" under \"%.*s\" " format, TEXT_ARG(table_text(table, column)), \
		   TEXT_ARG((table)->heading.list.at[column].text), __VA_ARGS__)

bool table_number(const struct table *table, size_t column, struct quantity quantity, uint64_t *value)
{
	static const char *const kinds[] = {"count", "time", "percentage"};
	*value = 0;
	if (!table_text(table, column).len)
		return true;
	struct number number = number_in(table_text(table, column));
	char mark = table->decimal_mark;
	if (!apply_suffix(number.suffix, &quantity))
		return fail_cell(table, column, "is no %s; " CURE_EXPORT " with plain figures", kinds[quantity.kind]);
	if (mark ? number_value(number.figure, mark, quantity.decimals, value)
		 : read_unmarked(table, number.figure, quantity, value)) {
		if (number.negative && *value && !quantity.may_be_negative)
			return fail_cell(table, column, "is a negative %s; export each result alone, not a comparison",
					 kinds[quantity.kind]);
		if (mark && quantity.kind == QUANTITY_COUNT && !quantity.decimals && !is_whole(number.figure, mark))
			return fail_cell(table, column,
					 "is no whole number with the decimal mark \"%c\" of line %zu; " CURE_EXPORT,
					 mark, table->mark_line);
		*value = number.negative ? 0 : *value;
		return true;
	}
	if (!number_value(number.figure, mark == '.' ? ',' : '.', quantity.decimals, value))
		return fail_cell(table, column, "is no %s; " CURE_EXPORT, kinds[quantity.kind]);
	if (mark)
		return fail_cell(table, column,
				 "does not fit the decimal mark \"%c\" of line %zu; give the export as it was before a "
				 "spreadsheet changed its numbers",
				 mark, table->mark_line);
	return fail_cell(table, column,
			 "could have a decimal mark or a thousands separator; save each %s with more than three "
			 "decimals, or without thousands separators",
			 kinds[quantity.kind]);
}

// --- Rows

bool table_open(struct table *table, struct report *report, heading_test *test, const char *lacks)
{
	*table = (struct table){.report = report, .lines = lines_of_input(report->in)};
	if (!find_heading(table, test))
		return report_fail(report, 1, "no heading names %s; " CURE_EXPORT " with those columns, in English",
				   lacks);
	find_decimal_mark(table);
	return true;
}

bool table_is_remark(const struct table *table)
{
	return width_of(&table->row) == 1;
}

// Trailing empty cells may be left out, but a last line that lacks both cells and its newline was cut.
static bool is_whole_row(struct table *table, size_t width)
{
	size_t columns = width_of(&table->heading);
	if (table->separator && width > columns) {
		table->failed = true;
		return table_fail(table,
				  "the row has %zu cells under %zu headings; " CURE_EXPORT
				  " with a separator that no name or number holds",
				  width, columns);
	}
	if (table->lines.unterminated && table->separator && table->row.list.len < columns) {
		table->failed = !report_cut(table->report, table->lines.number, "inside a row");
		return false;
	}
	return true;
}

bool table_next(struct table *table)
{
	table->blank_bytes = 0;
	while (lines_next(&table->lines, &table->line)) {
		split(table, table->line, &table->row);
		size_t width = width_of(&table->row);
		if (width && !text_equal(table->line, table->heading_line))
			return is_whole_row(table, width);
		table->blank_bytes += table->line.len + 1;
	}
	return false;
}

void table_deinit(struct table *table)
{
	vec_free(&table->heading.list);
	vec_free(&table->heading.characters);
	vec_free(&table->row.list);
	vec_free(&table->row.characters);
	vec_free(&table->column_starts);
	csv_free(&table->parser);
}
