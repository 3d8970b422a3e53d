// The two kinds of .gcov file: annotated listings, and the intermediate text of `gcov -i` before GCC 9 and of llvm-cov.
#include "importers/gcov/source.h"
#include "importers/lines.h"

struct open_function {
	uint32_t function;
	size_t indent;
	bool nested;
};

struct reader {
	struct source *source;
	struct map branches_of_line; // how many it has had

	// Listings only. After the summed lines of functions that begin on one line, each is listed by itself, under a
	// rule of dashes and its name.
	bool after_rule;
	uint32_t line; // of the source
	uint32_t member; // the function that is being listed by itself, or 0
	uint32_t placed_functions; // the others begin on the next source line
	VEC(struct open_function) open;
	struct map summed; // by line: its index in the source's counts, plus one
};

static void reader_deinit(struct reader *r)
{
	map_deinit(&r->summed);
	vec_free(&r->open);
	map_deinit(&r->branches_of_line);
}

static void begin_file(struct reader *r, struct text name)
{
	reader_deinit(r);
	*r = (struct reader){.source = r->source};
	source_begin(r->source, text_of(""), name);
}

// --- Intermediate text

// LINE[,LAST LINE],COUNT,NAME. A name may hold commas, but does not begin with a digit.
static bool read_function_record(struct source *source, struct text fields)
{
	uint32_t first, last = 0;
	int64_t calls, third;
	if (!source_take_line(&fields, &first))
		return false;
	struct text second = text_cut(&fields, ','), name = fields;
	if (source_parse_count(text_cut(&fields, ','), &third) && fields.len && source_parse_line(second, &last)) {
		calls = third;
		name = fields;
	} else if (!source_parse_count(second, &calls) || !name.len) {
		return false;
	}
	source_add_calls(source, source_function_on_lines(source, name, first, last), calls);
	return true;
}

static bool read_intermediate_line(struct reader *r, struct text text)
{
	struct source *source = r->source;
	struct text fields = text_trim(text), kind = text_cut(&fields, ':');
	uint32_t line;
	int64_t count;
	if (text_is(kind, "version") || text_is(kind, "cwd"))
		return true;
	if (text_is(kind, "file")) {
		begin_file(r, fields);
		return true;
	}
	if (!source->file)
		return false;
	if (text_is(kind, "function"))
		return read_function_record(source, fields);
	if (!source_take_line(&fields, &line))
		return false;
	if (text_is(kind, "lcount") && source_parse_count(text_cut(&fields, ','), &count)) {
		source_add_line(source, 0, line, count);
		return true;
	}
	bool taken = text_is(fields, "taken");
	if (!text_is(kind, "branch") || !(taken || text_is(fields, "nottaken") || text_is(fields, "notexec")))
		return false;
	source_add_branch(source, 0, line, (uint32_t)(*map_at(&r->branches_of_line, line))++, taken);
	source->coverage.branches_uncounted = true;
	return true;
}

// --- Listings

// A number; with -H, one such as 1.2k; `#####` or `=====` for none. A star says that a part of the line never ran.
static bool parse_listed_count(struct source *source, struct text text, int64_t *count)
{
	static const char prefixes[] = {'k', 'M', 'G', 'T', 'P', 'E'};
	*count = 0;
	text.len -= text_ends(text, "*");
	if (text_is(text, "#####") || text_is(text, "=====") || source_parse_count(text, count))
		return true;
	const char *prefix = text.len ? memchr(prefixes, text.ptr[--text.len], sizeof prefixes) : NULL;
	uint64_t scaled;
	if (!prefix || !text_take_scaled(&text, 3 * (int)(prefix - prefixes + 1), &scaled) || text.len)
		return false;
	profile_note(source->coverage.profile, "the listing has rounded counts; run gcov without -H for exact ones");
	*count = (int64_t)scaled;
	return true;
}

// function NAME called COUNT returned 100% blocks executed 80%
static bool read_function_heading(struct reader *r, struct text rest)
{
	const char *called = text_find(rest, " called ");
	if (!called)
		return false;
	struct text name = text_between(rest.ptr, called);
	rest = text_skip(rest, name.len + strlen(" called "));
	int64_t calls;
	if (!parse_listed_count(r->source, text_word(&rest), &calls))
		return false;
	source_add_calls(r->source, source_function(r->source, name), calls);
	return true;
}

// branch 0 never executed, or taken 30%, or with -c taken 12
static bool read_listed_branch(struct reader *r, struct text rest)
{
	text_word(&rest);
	struct text verb = text_word(&rest), amount = text_word(&rest);
	int64_t count = 0;
	if (text_ends(amount, "%")) {
		r->source->coverage.branches_uncounted = true;
		amount.len--;
	}
	if (!text_is(verb, "never") && !(text_is(verb, "taken") && parse_listed_count(r->source, amount, &count)))
		return false;
	uint64_t *earlier = map_at(&r->branches_of_line, pair_key(r->member, r->line));
	source_add_branch(r->source, r->member, r->line, (uint32_t)(*earlier)++, count);
	return true;
}

// A member's count moves out of the sum that was listed first, so that the line's total stays.
static void add_listed_line(struct reader *r, int64_t count)
{
	struct source *source = r->source;
	uint64_t *summed = map_at(&r->summed, r->line);
	if (!r->member) {
		*summed = source->counts.len + 1;
	} else if (*summed && count >= 0) {
		struct source_count *sum = &source->counts.at[*summed - 1];
		count = MIN(count, MAX(sum->count, 0));
		sum->count -= count;
		sum->kind = sum->count ? COUNT_OF_LINE : COUNT_WITHDRAWN;
	}
	source_add_line(source, r->member, r->line, count);
}

// A listing says where functions begin but not where they end. So that a lambda does not get the rest of the function
// around it, a function within another ends where the indentation comes back to its own.
static void place_functions(struct reader *r, struct text code, bool has_count)
{
	struct source *source = r->source;
	struct text trimmed = text_trim(code);
	size_t indent = (size_t)(trimmed.ptr - code.ptr);
	bool continues = trimmed.len && strchr("{}:", *trimmed.ptr);
	while (has_count && !r->member && r->open.len && vec_last(&r->open).indent >= indent + continues) {
		struct open_function ended = r->open.at[--r->open.len];
		if (ended.nested)
			source_function_at(source, ended.function)->last_line = r->line - 1;
	}
	bool nested = r->open.len;
	while (r->placed_functions < source->functions.len) {
		uint32_t function = ++r->placed_functions;
		source_function_at(source, function)->first_line = r->line;
		if (!r->member)
			vec_push(&r->open, (struct open_function){function, indent, nested});
	}
	if (r->member)
		source_function_at(source, r->member)->last_line = r->line;
}

// COUNT:LINE:SOURCE. Line 0 holds the heading, and -a adds COUNT:LINE-block N.
static bool read_source_line(struct reader *r, struct text rest)
{
	struct source *source = r->source;
	struct text amount = text_trim(text_cut(&rest, ':')), number = text_cut(&rest, ':');
	if (text_find(number, "-block"))
		return true;
	if (!source_parse_line(number, &r->line))
		return false;
	if (!r->line && text_eat(&rest, "Source:") && !text_find(rest, "\r"))
		begin_file(r, text_trim(rest));
	if (!r->line || !source->file)
		return source->file;
	bool has_count = !text_is(amount, "-");
	place_functions(r, rest, has_count);
	int64_t count;
	if (!has_count)
		return true;
	if (!parse_listed_count(source, amount, &count))
		return false;
	add_listed_line(r, count);
	return true;
}

static bool read_listing_line(struct reader *r, struct text text)
{
	struct source *source = r->source;
	bool after_rule = r->after_rule;
	r->after_rule = text_starts(text, "----------");
	if (r->after_rule) {
		r->member = 0;
		return true;
	}
	text = text_trim(text);
	if (is_digit(*text.ptr) || strchr("-#=%$", *text.ptr))
		return read_source_line(r, text);
	if (!source->file)
		return false;
	if (after_rule && text_ends(text, ":")) {
		r->member = source_function(source, (struct text){text.ptr, text.len - 1});
		return true;
	}
	if (text_eat(&text, "function "))
		return read_function_heading(r, text);
	if (text_eat(&text, "branch "))
		return read_listed_branch(r, text);
	static const char *const ignored[] = {"call ", "unconditional ", "condition", "path", "BB "};
	for (size_t i = 0; i < COUNT_OF(ignored); i++)
		if (text_starts(text, ignored[i]))
			return true;
	return false;
}

// --- Both

static bool next_filled_line(struct lines *lines, struct text *line)
{
	while (lines_next(lines, line))
		if (text_trim(*line).len)
			return true;
	return false;
}

static bool is_listing(struct bytes head)
{
	struct lines lines = lines_of(head);
	struct text line;
	return next_filled_line(&lines, &line) && text_is(text_trim(text_cut(&line, ':')), "-") &&
	       text_is(text_trim(text_cut(&line, ':')), "0");
}

static bool is_intermediate(struct bytes head)
{
	struct lines lines = lines_of(head);
	struct text line;
	bool has_file = false;
	while (next_filled_line(&lines, &line)) {
		if (text_starts(line, "file:"))
			has_file = true;
		else if (!text_starts(line, "version:") && !text_starts(line, "cwd:"))
			return has_file && (text_starts(line, "function:") || text_starts(line, "lcount:"));
	}
	return has_file;
}

static bool read_text(struct source *source, struct input *in)
{
	SCOPED(reader_deinit) struct reader r = {.source = source};
	bool listing = is_listing(in->data);
	struct lines lines = lines_of_input(in);
	for (struct text line; next_filled_line(&lines, &line);) {
		if (lines.unterminated && in->cut)
			return source_accept_cut(source, in, lines.number);
		if (listing ? read_listing_line(&r, line) : read_intermediate_line(&r, line))
			continue;
		if (lines.unterminated && source->file)
			return source_accept_cut(source, in, lines.number);
		return fail_line(
			source->err, in, lines.number,
			"'%.*s' is not what gcov writes here; run gcov again, with LC_ALL=C and without colours",
			TEXT_ARG(text_trim(line)));
	}
	return source->file || fail_line(source->err, in, lines.number, "it names no source file; run gcov again");
}

static bool text_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	if (!source_read_reports(capture, want, out, err, read_text))
		return false;
	if (!out->samples.rows.len)
		out->why_empty =
			profile_string(out, "it lists no line of code; run gcov in the folder where the compiler "
					    "ran, so that it finds the sources, or give the .gcda file");
	else if (!(out->has & WITH_CALLS))
		profile_note(out,
			     "the listing has no functions, so lines go under their file's name; run gcov with -b");
	return true;
}

static bool text_probe(struct bytes head)
{
	return is_listing(head) || is_intermediate(head);
}

const struct importer gcov_text_importer = {
	.name = "gcov-text",
	.summary = ".gcov listing or intermediate text",
	.probe = text_probe,
	.read = text_read,
	.usual_names = "*.gcov",
	.sums_its_files = true,
	.has_file_per_unit = true,
};
