// gprof's text report, in the GNU and BSD layouts. Wide numbers push the columns and gprof translates its headings, so
// a line is known by its shape:
//
//	 50.08  0.01  0.01  11  0.91  0.91  leaf       flat profile: percent, cumulative, self [calls, self, total]
//	[3]  50.0  0.00  0.01  11+2  walk [3]          primary line: percent, self, children [calls[+recursive]]
//	           0.01  0.00  11/11  leaf [4]         caller or callee: [self, children] calls[/total]
//	[3] walk   [4] leaf                            the index, which ends the report
#include "importers/lines.h"
#include "importers/reports/call_graph.h"

enum {
	HEADING_HEIGHT = 4, // lines from the one with the percent sign to the first row, at most
	RULE_WIDTH = 1 << 30, // as a gap, a row of dashes is wider than any blank lines
	WHOLE = 100 * 100, // shares are in hundredths of a percent
	SHARE_ROUNDING = 5, // BSD prints one decimal
};

// What a row of the flat profile says about the whole.
struct standing {
	uint64_t share, cumulative;
};

struct reader {
	struct report report;
	struct call_graph graph;
	struct text unit; // empty for seconds
	int decimals; // from a printed figure to the unit
	uint64_t flat_share, flat_rows, flat_cost;
	size_t last_flat_line, last_line; // the latter is the last that is not blank
	bool begun, entry_open, at_index;
};

static bool take_figure(struct text *rest, int decimals, uint64_t *value)
{
	struct text after = *rest;
	struct text word = text_word(&after);
	if (!word.len || !memchr(word.ptr, '.', word.len) || !text_take_scaled(&word, decimals, value) || word.len)
		return false;
	*rest = after;
	return true;
}

// Some versions divide by a total of zero.
static bool take_share(struct text *rest, uint64_t *share)
{
	*share = 0;
	if (take_figure(rest, 2, share))
		return true;
	struct text word = text_word(rest);
	return text_is(word, "nan") || text_is(word, "-nan") || text_is(word, "inf");
}

// `11`, `11+2` with recursive calls, or `11/20` with the callee's total.
static bool take_calls(struct text *rest, uint64_t *calls)
{
	struct text after = *rest;
	struct text word = text_word(&after);
	uint64_t count, second = 0;
	if (!text_take_decimal(&word, &count))
		return false;
	bool recursive = text_eat(&word, "+");
	if (((recursive || text_eat(&word, "/")) && !text_take_decimal(&word, &second)) || word.len ||
	    __builtin_add_overflow(count, recursive ? second : 0, &count))
		return false;
	*calls = count;
	*rest = after;
	return true;
}

// FreeBSD prints `100.00%` in place of both for a function that has time and no calls.
static bool skip_costs_per_call(struct text *rest)
{
	struct text self = text_word(rest);
	struct text total = text_ends(self, "%") ? self : text_word(rest);
	return total.len && is_digit(*self.ptr) && is_digit(*total.ptr);
}

static bool parse_flat_row(struct text rest, int decimals, struct graph_line *line, struct standing *standing)
{
	*line = (struct graph_line){0};
	if (!take_share(&rest, &standing->share) || !take_figure(&rest, decimals, &standing->cumulative) ||
	    !take_figure(&rest, decimals, &line->self))
		return false;
	if (take_calls(&rest, &line->calls) && !skip_costs_per_call(&rest))
		return false;
	line->function = mention_of(rest);
	return line->function.name.len && !is_digit(*line->function.name.ptr);
}

static bool parse_primary(struct text rest, int decimals, struct graph_line *line)
{
	struct mention leading;
	uint64_t share;
	*line = (struct graph_line){0};
	if (!mention_take_index(&rest, &leading) || !take_share(&rest, &share) ||
	    !take_figure(&rest, decimals, &line->self) || !take_figure(&rest, decimals, &line->children))
		return false;
	take_calls(&rest, &line->calls);
	line->function = mention_of(rest);
	return line->function.index == leading.index;
}

static bool parse_relative(struct text rest, int decimals, struct graph_line *line)
{
	*line = (struct graph_line){0};
	if ((take_figure(&rest, decimals, &line->self) && !take_figure(&rest, decimals, &line->children)) ||
	    !take_calls(&rest, &line->calls))
		return false;
	line->function = mention_of(rest);
	return line->function.index != NO_ID;
}

// `% cumulative self ...` or `index % time self ...`, in any language.
static bool is_heading(struct text line)
{
	bool percent = text_starts(text_word(&line), "%");
	percent |= text_starts(text_word(&line), "%");
	return percent && text_word(&line).len && text_word(&line).len;
}

static bool is_english_heading(struct text line)
{
	return is_heading(line) && text_find(line, "self") &&
	       (text_find(line, "cumulative") || (text_starts(line, "index") && text_find(line, "called")));
}

static bool gprof_probe(struct bytes head)
{
	struct lines lines = lines_of(head);
	int within_heading = 0;
	for (struct text line; lines_next(&lines, &line);) {
		struct graph_line row;
		struct standing standing;
		line = text_trim(line);
		if (is_english_heading(line))
			return true;
		if (within_heading && (parse_flat_row(line, 0, &row, &standing) || parse_primary(line, 0, &row)))
			return true;
		within_heading = is_heading(line) ? HEADING_HEIGHT : MAX(within_heading - (line.len != 0), 0);
	}
	return false;
}

// Tool chains for embedded processors count cycles, and put a scale such as (K) under each heading.
static void read_prose(struct reader *r, struct text line)
{
	static const char *const scales[] = {"(K)", "(M)", "(G)"};
	if (text_eat(&line, "Each sample counts as ")) {
		text_word(&line);
		struct text unit = text_word(&line);
		unit.len -= text_ends(unit, ".");
		if (!text_is(unit, "seconds"))
			r->unit = unit;
	} else if (is_heading(line)) {
		r->begun = true;
		if (text_find(line, " cycles "))
			r->unit = text_of("cycles");
		r->decimals = r->unit.len ? 0 : SECONDS;
	}
	for (int i = 0; i < (int)COUNT_OF(scales); i++) {
		if (r->begun && text_starts(line, scales[i])) {
			r->unit = r->unit.len ? r->unit : text_of("cycles");
			r->decimals = 3 * (i + 1);
		}
	}
}

static bool is_index_row(struct text line)
{
	struct mention first;
	if (!mention_take_index(&line, &first))
		return false;
	struct text word = text_word(&line);
	return word.len && !is_digit(*word.ptr);
}

static bool looks_like_row(struct text line)
{
	return is_digit(*line.ptr) || (*line.ptr == '[' && line.len > 1 && is_digit(line.ptr[1]));
}

// Functions share ticks, so hundreds of rows can have 0.005 s and print 0.01. Once the rows have strayed from the
// cumulative column, each gives way as far as its rounding allows.
static void add_flat_row(struct reader *r, struct graph_line row, struct standing standing)
{
	const uint64_t step = 10000000; // the last printed digit, in ns
	uint64_t sum = r->flat_cost + row.self;
	if (r->decimals == SECONDS && standing.share) {
		if (sum > standing.cumulative + step)
			row.self -= MIN(row.self, step / 2);
		else if (sum + step < standing.cumulative)
			row.self += step / 2;
	}
	r->flat_cost += row.self;
	r->flat_share += MIN(standing.share, WHOLE);
	r->flat_rows++;
	call_graph_flat_row(&r->graph, row);
}

static bool read_line(struct reader *r, struct text line, const struct lines *lines)
{
	struct graph_line row;
	struct standing standing;
	if (parse_relative(line, r->decimals, &row)) {
		r->entry_open = true;
		call_graph_relative(&r->graph, row);
	} else if (parse_primary(line, r->decimals, &row)) {
		r->entry_open = true;
		return call_graph_primary(&r->graph, row, lines->number);
	} else if (parse_flat_row(line, r->decimals, &row, &standing)) {
		add_flat_row(r, row, standing);
		r->last_flat_line = lines->number;
	} else if (text_starts(line, "-----")) {
		r->entry_open = false;
		call_graph_gap(&r->graph, RULE_WIDTH);
	} else if (is_index_row(line)) {
		r->at_index = true;
	} else if (!looks_like_row(line)) {
		read_prose(r, line);
	} else if (lines->unterminated) {
		return report_cut(&r->report, lines->number, "inside a row");
	} else {
		return report_fail(&r->report, lines->number,
				   "\"%.*s\" is no row of a flat profile or a call graph; run gprof again",
				   TEXT_ARG(line));
	}
	return true;
}

// Only the index marks the end of a report, and `gprof -p` prints none.
static bool check_end(struct reader *r)
{
	if (r->at_index)
		return true;
	if (r->entry_open || call_graph_lacks_entries(&r->graph))
		return report_cut(&r->report, r->last_line, "inside the call graph");
	if (r->last_flat_line == r->last_line && r->flat_share &&
	    r->flat_share + r->flat_rows * SHARE_ROUNDING < WHOLE - WHOLE / 100)
		return report_cut(&r->report, r->last_line, "before the flat profile reaches 100%");
	return true;
}

static bool read_lines(struct reader *r)
{
	struct lines lines = lines_of_input(r->report.in);
	for (struct text line; lines_next(&lines, &line);) {
		text_eat(&line, "\f");
		line = text_trim(line);
		if (!line.len)
			continue;
		r->last_line = lines.number;
		if (r->at_index && is_english_heading(line))
			return report_fail(&r->report, lines.number,
					   "a second report begins; keep each report in a file of its own");
		if (!r->begun)
			read_prose(r, line);
		else if (!r->at_index && !read_line(r, line, &lines))
			return false;
	}
	if (!r->begun)
		return report_fail(&r->report, 1, "no flat profile or call graph is here; give what gprof prints");
	return check_end(r);
}

static bool gprof_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	struct reader r = {.graph.report = &r.report};
	bool read = report_open(&r.report, capture, want, out, err) && read_lines(&r);
	if (read) {
		if (r.unit.len)
			report_event(out, r.unit, "count", EVENT_SAMPLED);
		else
			report_time_event(out, EVENT_SAMPLED, "processor time");
		out->estimated = true;
		call_graph_finish(&r.graph);
		if (!out->events.at[0].total.cost)
			out->why_empty = profile_string(out, "gprof accumulated no time; let the program run longer, "
							     "and link it with -pg");
	}
	call_graph_deinit(&r.graph);
	return read;
}

const struct importer gprof_importer = {
	.name = "gprof",
	.summary = "gprof's text report: flat profile and call graph",
	.probe = gprof_probe,
	.read = gprof_read,
};
