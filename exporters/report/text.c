// Reports for a terminal, a pager or a log.
#include "exporters/escape.h"
#include "exporters/report/human.h"
#include "exporters/report/shorten.h"
#include "exporters/report/writers.h"
#include "model/units.h"

enum {
	GUTTER = 2,
	NARROWEST = 14, // no column is squeezed below this
	ENOUGH_FOR_NAMES = 30, // to give names this much, lesser columns are left out
	LONGEST_PHRASE = 20,
	WIDEST_PADDED = 60, // without a terminal, a longer cell pushes its own row and no other
};

#define RESET "\033[0m"

static const char *const colours[] = {
	[ROW_PLAIN] = "",       [ROW_STRONG] = "\033[1m", [ROW_FAINT] = "\033[2m",
	[ROW_BAD] = "\033[31m", [ROW_GOOD] = "\033[32m",  [ROW_DOUBTFUL] = "\033[33m",
};

struct shown_column {
	const struct column *column;
	size_t index, width;
	size_t deepest_indent, indent_step; // so many blanks of an indent are shown as one
	const char **cells; // the title, then each row; escaped
};

struct layout {
	const struct table *table;
	VEC(struct shown_column) columns;
	struct arena arena;
};

static const char *escaped(const char *text, size_t indent, struct arena *arena)
{
	SCOPED(output_deinit) struct output memory;
	output_open_memory(&memory);
	put_repeated(&memory, ' ', indent);
	put_plain(&memory, text_of(text));
	return arena_text(arena, (struct text){memory.buffer, memory.used});
}

static void lay_out_column(struct layout *layout, size_t index, struct terminal terminal)
{
	size_t rows = table_rows(layout->table);
	struct shown_column shown = {.column = &layout->table->columns.at[index], .index = index};
	shown.cells = arena_array(&layout->arena, rows + 1, sizeof *shown.cells);
	shown.cells[0] = escaped(shown.column->title, 0, &layout->arena);
	for (size_t row = 0; row < rows; row++) {
		const struct cell *cell = &table_row(layout->table, row)[index];
		const char *text = human_cell(shown.column, cell, &layout->arena);
		shown.deepest_indent = MAX(shown.deepest_indent, cell->indent);
		shown.cells[row + 1] =
			aligns_left(shown.column->type) ? escaped(text, cell->indent, &layout->arena) : text;
	}
	for (size_t row = 0; row <= rows; row++) {
		size_t width = display_width(shown.cells[row]);
		shown.width = MAX(shown.width, terminal.width ? width : MIN(width, WIDEST_PADDED));
	}
	vec_push(&layout->columns, shown);
}

// Different names that shorten alike are numbered, so that they can still be told apart.
static void shorten_names(struct layout *layout, struct shown_column *shown)
{
	SCOPED(map_deinit) struct map first_of_short = {0}, count_of_short = {0}, number_of_full = {0};
	for (size_t row = 1; row <= table_rows(layout->table); row++) {
		size_t indent = table_row(layout->table, row - 1)[shown->index].indent / shown->indent_step;
		indent = MIN(indent, shown->width - MIN(shown->width, NARROWEST));
		const char *full = shown->cells[row] + strspn(shown->cells[row], " ");
		const char *name = shorten_name(full, shown->width - indent, &layout->arena);
		uint64_t full_hash = hash_bytes(full, strlen(full)), short_hash = hash_bytes(name, strlen(name));
		if (!map_get(&first_of_short, short_hash))
			*map_at(&first_of_short, short_hash) = full_hash;
		if (map_get(&first_of_short, short_hash) != full_hash) {
			if (!map_get(&number_of_full, full_hash))
				*map_at(&number_of_full, full_hash) = ++*map_at(&count_of_short, short_hash) + 1;
			const char *number =
				arena_printf(&layout->arena, " #%" PRIu64, map_get(&number_of_full, full_hash));
			size_t room =
				shown->width - indent > strlen(number) + 3 ? shown->width - indent - strlen(number) : 3;
			name = arena_printf(&layout->arena, "%s%s", shorten_name(name, room, &layout->arena), number);
		}
		shown->cells[row] = escaped(name, indent, &layout->arena);
	}
}

// A name is worth twice the room of other text.
static size_t squeezability(const struct shown_column *shown)
{
	// Text that is only for people is a word or a figure, and of no use in part.
	if (!aligns_left(shown->column->type) || shown->column->type == VALUE_PROSE ||
	    (shown->column->type == VALUE_TEXT && !shown->column->key && shown->width <= LONGEST_PHRASE) ||
	    shown->width <= MAX(NARROWEST, display_width(shown->cells[0])))
		return 0;
	return shown->width * (shown->column->type == VALUE_TEXT ? 2 : 1);
}

static size_t width_for_comfort(const struct layout *layout)
{
	size_t total = 0;
	VEC_EACH(shown, &layout->columns) {
		size_t enough =
			shown->column->type == VALUE_NAME ? ENOUGH_FOR_NAMES + shown->deepest_indent / 2 : NARROWEST;
		total +=
			GUTTER + (squeezability(shown) || shown->column->type == VALUE_PROSE ? MIN(shown->width, enough)
											     : shown->width);
	}
	return total - MIN(total, GUTTER);
}

// By their titles, the least needed first. The others tell most of what these do.
static void drop_lesser_columns(struct layout *layout, size_t width)
{
	static const char *const lesser[] = {"Samples", "Detectable",   "",      "Of module",
					     "Change",  "95% interval", "Calls", "Module"};
	const struct table *table = layout->table;
	for (size_t i = 0; i < COUNT_OF(lesser) && width_for_comfort(layout) > width; i++) {
		size_t kept = 0;
		VEC_EACH(shown, &layout->columns) {
			const struct column *column = shown->column;
			// A module that has no label for the unknown only adds to the name of a function.
			bool says_what_the_row_is = shown->index < table->key_count && column->blank;
			if (strcmp(column->title, lesser[i]) || (!*lesser[i] && column->type != VALUE_BAR) ||
			    says_what_the_row_is || !shown->index)
				layout->columns.at[kept++] = *shown;
		}
		layout->columns.len = kept;
	}
}

static void fit(struct layout *layout, size_t width)
{
	drop_lesser_columns(layout, width);
	size_t total = 0;
	VEC_EACH(shown, &layout->columns) {
		// Prose comes last, and wraps.
		shown->width =
			MIN(shown->width, MAX(shown->column->type == VALUE_PROSE ? width / 2 : width, NARROWEST));
		total += shown->width + GUTTER;
	}
	for (; total > width + GUTTER; total--) {
		struct shown_column *widest = layout->columns.at;
		VEC_EACH(shown, &layout->columns)
			widest = squeezability(shown) > squeezability(widest) ? shown : widest;
		if (!widest || !squeezability(widest))
			break;
		widest->width--;
	}
	VEC_EACH(shown, &layout->columns) {
		enum value_type type = shown->column->type;
		shown->indent_step = shown->deepest_indent > shown->width / 2 ? 2 : 1;
		if ((type == VALUE_NAME || type == VALUE_TEXT) && shown->width >= NARROWEST)
			shorten_names(layout, shown);
		for (size_t row = 1; type == VALUE_SOURCE && row <= table_rows(layout->table); row++)
			shown->cells[row] = shorten_line(shown->cells[row], shown->width, &layout->arena);
	}
}

// Breaks lines between words, where a terminal would break them anywhere. The text begins at column `indent`.
static void put_wrapped(struct output *out, const char *text, size_t indent, size_t width)
{
	size_t column = indent;
	for (struct text rest = text_of(text); rest.len;) {
		bool first = rest.ptr == text;
		struct text word = text_cut(&rest, ' ');
		bool breaks = width && !first && column + 1 + word.len > width;
		put_repeated(out, '\n', breaks);
		put_repeated(out, ' ', breaks ? indent : !first);
		put_plain(out, word);
		column = (breaks ? indent : column + !first) + word.len;
	}
}

static void put_line(struct output *out, const char *text, enum row_style style, struct terminal terminal)
{
	put_string(out, terminal.colour ? colours[style] : "");
	put_wrapped(out, text, 0, terminal.width);
	put_string(out, terminal.colour && style ? RESET "\n" : "\n");
}

static void put_row(struct output *out, const struct layout *layout, size_t row, const char *colour, size_t line_width)
{
	put_string(out, colour);
	size_t start = 0, blanks = 0; // held back, so that no line ends in them
	VEC_EACH(shown, &layout->columns) {
		const char *text = shown->cells[row];
		size_t width = display_width(text), padding = shown->width - MIN(shown->width, width);
		bool left = aligns_left(shown->column->type);
		blanks += left ? 0 : padding;
		if (*text) {
			put_repeated(out, ' ', blanks);
			if (shown->column->type == VALUE_PROSE)
				put_wrapped(out, text, start, line_width);
			else
				put_string(out, text);
			blanks = 0;
		}
		start += shown->width + GUTTER;
		blanks += GUTTER + (left ? padding : 0);
	}
	put_string(out, *colour ? RESET "\n" : "\n");
}

static void put_table(struct output *out, const struct table *table, struct terminal terminal)
{
	struct layout layout = {.table = table};
	SCOPED_VEC vec_u32 order = human_columns(table);
	VEC_EACH(index, &order)
		lay_out_column(&layout, *index, terminal);
	if (terminal.width)
		fit(&layout, terminal.width);

	if (*table->title)
		put_line(out, table->title, ROW_STRONG, terminal);
	put_row(out, &layout, 0, terminal.colour ? colours[ROW_FAINT] : "", terminal.width);
	for (size_t row = 0; row < table_rows(table); row++) {
		struct row_look look = look_of(table, row);
		put_repeated(out, '\n', look.gap_before && row);
		if (look.heading)
			put_line(out, look.heading, ROW_STRONG, terminal);
		put_row(out, &layout, row + 1, terminal.colour ? colours[look.style] : "", terminal.width);
	}
	if (table->omitted) {
		const char *more =
			arena_printf(&layout.arena, "(%s more; -n 0 shows all)", figure_count(table->omitted).text);
		put_line(out, more, ROW_FAINT, terminal);
	}
	vec_free(&layout.columns);
	arena_deinit(&layout.arena);
}

static void begin_paragraph(struct output *out)
{
	put_repeated(out, '\n', output_size(out) > 0);
}

static void put_fields(struct output *out, const struct report *report)
{
	SCOPED(arena_deinit) struct arena arena = {0};
	size_t width = 0;
	VEC_EACH(field, &report->fields)
		if (field->column.title && field->cell.known)
			width = MAX(width, strlen(field->column.title));
	if (width)
		begin_paragraph(out);
	VEC_EACH(field, &report->fields) {
		if (!field->column.title || !field->cell.known)
			continue;
		put_plain(out, text_of(field->column.title));
		put_repeated(out, ' ', width - strlen(field->column.title) + GUTTER);
		put_line(out, human_cell(&field->column, &field->cell, &arena), ROW_PLAIN, (struct terminal){0});
	}
}

void report_write_text(const struct report *report, struct terminal terminal, struct output *out)
{
	if (report->heading)
		put_line(out, report->heading, ROW_STRONG, terminal);
	put_fields(out, report);
	VEC_EACH(table, &report->tables) {
		if (!(*table)->title || !table_rows(*table))
			continue;
		begin_paragraph(out);
		put_table(out, *table, terminal);
	}
	if (report->remarks.len)
		begin_paragraph(out);
	VEC_EACH(remark, &report->remarks)
		put_line(out, *remark, ROW_PLAIN, terminal);
}
