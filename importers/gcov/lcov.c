// lcov tracefiles: for each source file, `SF:PATH`, lines of the form `KIND:FIELD,FIELD...`, and `end_of_record`.
#include <ctype.h>

#include "importers/gcov/source.h"
#include "importers/lines.h"

struct tracefile {
	struct source *source;
	struct map extents; // by the index of an FNL record: pair_key(first line, last line)
};

// LINE,COUNT[,CHECKSUM]
static bool read_line(struct tracefile *t, struct text fields)
{
	uint32_t line;
	int64_t count;
	if (!source_take_line(&fields, &line) || !source_parse_count(text_cut(&fields, ','), &count))
		return false;
	source_add_line(t->source, 0, line, count);
	return true;
}

// LINE,BLOCK,BRANCH,COUNT. The branch may be an expression with commas; the count is `-` if the block never ran.
static bool read_branch(struct tracefile *t, struct text fields)
{
	uint32_t line;
	int64_t count = 0;
	const char *comma = source_take_line(&fields, &line) ? memrchr(fields.ptr, ',', fields.len) : NULL;
	if (!comma)
		return false;
	struct text which = text_between(fields.ptr, comma), taken = text_skip(fields, which.len + 1);
	if (!text_is(taken, "-") && !source_parse_count(taken, &count))
		return false;
	source_add_branch(t->source, 0, line, (uint32_t)hash_bytes(which.ptr, which.len), count);
	return true;
}

static uint32_t function_at(struct source *source, struct text name, uint32_t first_line, uint32_t last_line)
{
	uint32_t function = source_function_on_lines(source, name, first_line, last_line);
	source_add_calls(source, function, 0); // some writers give no count for a function that never ran
	return function;
}

// LINE[,LAST LINE],NAME. Names may hold commas.
static bool read_function(struct tracefile *t, struct text fields)
{
	uint32_t first, last;
	if (!source_take_line(&fields, &first))
		return false;
	bool has_last = source_take_line(&fields, &last);
	function_at(t->source, fields, first, has_last ? last : 0);
	return true;
}

// COUNT,NAME
static bool read_calls(struct tracefile *t, struct text fields)
{
	int64_t calls;
	if (!source_parse_count(text_cut(&fields, ','), &calls) || !fields.len)
		return false;
	source_add_calls(t->source, source_function(t->source, fields), calls);
	return true;
}

// INDEX,LINE[,LAST LINE]
static bool read_extent(struct tracefile *t, struct text fields)
{
	uint32_t index, first, last = 0;
	if (!source_take_line(&fields, &index) || !source_parse_line(text_cut(&fields, ','), &first) ||
	    (fields.len && !source_parse_line(fields, &last)))
		return false;
	*map_at(&t->extents, index) = pair_key(first, last);
	return true;
}

// INDEX,COUNT,NAME: one of the functions that have that extent.
static bool read_alias(struct tracefile *t, struct text fields)
{
	uint32_t index;
	int64_t calls;
	if (!source_take_line(&fields, &index) || !source_parse_count(text_cut(&fields, ','), &calls) || !fields.len)
		return false;
	uint64_t extent = map_get(&t->extents, index);
	source_add_calls(t->source, function_at(t->source, fields, (uint32_t)(extent >> 32), (uint32_t)extent), calls);
	return true;
}

static const struct record_kind {
	const char *name;
	bool (*read)(struct tracefile *t, struct text fields); // NULL for labels, and for sums that are made anew
} record_kinds[] = {
	{"DA", read_line},
	{"BRDA", read_branch},
	{"FN", read_function},
	{"FNDA", read_calls},
	{"FNL", read_extent},
	{"FNA", read_alias},
	{"TN"},
	{"VER"},
	{"LF"},
	{"LH"},
	{"FNF"},
	{"FNH"},
	{"BRF"},
	{"BRH"},
};

static bool read_record(struct tracefile *t, struct text line)
{
	struct source *source = t->source;
	if (text_is(line, "end_of_record")) {
		source_end(source);
		return true;
	}
	struct text fields = line, name = text_cut(&fields, ':');
	if (!name.len || name.len == line.len)
		return false;
	if (text_is(name, "SF") || text_is(name, "KF")) {
		source_begin(source, text_of(""), fields);
		return true;
	}
	for (const struct record_kind *kind = record_kinds; kind < record_kinds + COUNT_OF(record_kinds); kind++)
		if (text_is(name, kind->name))
			return !kind->read || (source->file && kind->read(t, fields));
	for (size_t i = 0; i < name.len; i++)
		if (!isupper((unsigned char)name.ptr[i]))
			return false;
	profile_count_skipped(source->coverage.profile, "records of other kinds, such as MC/DC", 1);
	return true;
}

static bool next_record(struct lines *lines, struct text *line)
{
	while (lines_next(lines, line)) {
		*line = text_trim(*line);
		if (line->len && *line->ptr != '#')
			return true;
	}
	return false;
}

static void tracefile_deinit(struct tracefile *t)
{
	map_deinit(&t->extents);
}

static bool read_tracefile(struct source *source, struct input *in)
{
	SCOPED(tracefile_deinit) struct tracefile t = {.source = source};
	struct lines lines = lines_of_input(in);
	bool has_source = false;
	for (struct text line; next_record(&lines, &line); has_source |= source->file != 0) {
		// Only the end mark can be whole without a newline: anything else may have lost digits.
		if (lines.unterminated && !text_is(line, "end_of_record") &&
		    (source->file || !text_starts(line, "TN:")))
			return source_accept_cut(source, in, lines.number);
		if (!read_record(&t, line))
			return fail_line(source->err, in, lines.number, "'%.*s' is no lcov record%s; " CURE_DAMAGED,
					 TEXT_ARG(line),
					 source->file ? "" : " that can stand outside SF and end_of_record");
	}
	if (!has_source)
		return fail_line(source->err, in, lines.number, "it names no source file; capture the coverage again");
	return !source->file || source_accept_cut(source, in, lines.number);
}

static bool lcov_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	return source_read_reports(capture, want, out, err, read_tracefile);
}

static bool lcov_probe(struct bytes head)
{
	struct lines lines = lines_of(head);
	struct text line;
	return next_record(&lines, &line) && (text_starts(line, "TN:") || text_starts(line, "SF:"));
}

const struct importer lcov_importer = {
	.name = "lcov",
	.summary = "lcov tracefile",
	.probe = lcov_probe,
	.read = lcov_read,
	.usual_names = "*.lcov lcov.info coverage.info",
	.sums_its_files = true,
};
