#include "importers/reports/table.h"

enum { MOST_TITLE_ROWS = 40 };

static const char separators[] = ",\t;|";

// --- Cutting the text into lines and cells

static bool next_line(struct table *table, struct text *line)
{
	struct lines *lines = &table->lines;
	if (!table->ends_lines_with_cr || !lines->rest.len)
		return lines_next(lines, line);
	size_t left = lines->rest.len;
	*line = text_cut(&lines->rest, '\r');
	lines->unterminated = line->len == left;
	lines->number++;
	return true;
}

static bool has_odd_quotes(struct text line)
{
	bool odd = false;
	for (const char *quote; (quote = memchr(line.ptr, '"', line.len)); odd = !odd)
		line = text_between(quote + 1, line.ptr + line.len);
	return odd;
}

// A quoted cell, such as someone's comment, may go on over several lines.
static bool next_record(struct table *table)
{
	if (!next_line(table, &table->line))
		return false;
	if (!table->separator || !has_odd_quotes(table->line))
		return true;
	struct lines unjoined = table->lines;
	for (struct text more; next_line(table, &more);) {
		if (has_odd_quotes(more)) {
			table->line = text_between(table->line.ptr, more.ptr + more.len);
			return true;
		}
	}
	table->lines = unjoined;
	return true;
}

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
		s->cells->rejoined = true;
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

static void start_parser(struct table *table)
{
	csv_init(&table->parser, 0);
	csv_set_space_func(&table->parser, nothing_is_space);
}

static void split_separated(struct table *table, struct text line, struct cells *cells)
{
	cells->characters.len = 0;
	cells->rejoined = false;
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

bool table_column_is(const struct table *table, size_t column, const char *names)
{
	for (struct text rest = text_of(names); rest.len;)
		if (is_named(table->heading.list.at[column].text, text_cut(&rest, '|')))
			return true;
	return false;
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
	struct text rest = table->lines.rest;
	table->ends_lines_with_cr = !text_find(rest, "\n") && text_find(rest, "\r");
	start_parser(table);
	struct text previous = {0};
	size_t tried = 0;
	for (struct text line; tried < MOST_TITLE_ROWS && next_line(table, &line);) {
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

// --- Rows

bool table_open(struct table *table, struct report *report, heading_test *test, const char *lacks)
{
	*table = (struct table){.report = report, .lines = lines_of_input(report->in)};
	if (!find_heading(table, test))
		return report_fail(report, 1, "no heading names %s; " CURE_EXPORT " with those columns, in English",
				   lacks);
	table->first_row = table->lines;
	table->first_row.in = NULL;
	return true;
}

struct table *table_again(const struct table *table)
{
	struct table *again = mem_zeroed(1, sizeof *again);
	again->lines = table->first_row;
	again->ends_lines_with_cr = table->ends_lines_with_cr;
	again->separator = table->separator;
	vec_append(&again->column_starts, table->column_starts.at, table->column_starts.len);
	start_parser(again);
	return again;
}

bool table_is_remark(const struct table *table)
{
	return width_of(&table->row) == 1;
}

// The tool puts the name's quote after the blanks, and a spreadsheet doubles that quote.
bool table_row_was_shifted(const struct table *table)
{
	return table->row.rejoined && text_find(table->line, " \"\"");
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
	while (next_record(table)) {
		split(table, table->line, &table->row);
		size_t width = width_of(&table->row);
		if (width && !text_equal(table->line, table->heading_line))
			return !table->report || is_whole_row(table, width);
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
	vec_free(&table->column_marks);
	csv_free(&table->parser);
	if (table->scout)
		table_deinit(table->scout);
	free(table->scout);
}
