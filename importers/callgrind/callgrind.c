// The callgrind format, as valgrind's callgrind and cachegrind, Xdebug, pprof and many small profilers write it.
#include <ctype.h>

#include "importers/callgrind/reader.h"
#include "model/base/file.h"

enum { LONGEST_RUN = 1 << 20 }; // bytes of cost lines

// The `=` or `:` after the key that a line starts with, or NULL.
static inline const char *key_end(struct text line)
{
	for (size_t i = 0; i < line.len; i++) {
		char c = line.ptr[i];
		if (c == '=' || c == ':')
			return i ? line.ptr + i : NULL;
		if ((c < 'a' || c > 'z') && !isalnum((unsigned char)c) && (!c || !strchr(" ()_-", c)))
			break;
	}
	return NULL;
}

static bool is_banner(struct text line)
{
	return text_starts(line, "====");
}

// Gives the value of a header of the first part. The search ends at the first line that is no header, unless that may
// be more of the command.
static bool find_header(struct bytes head, const char *key, struct text *value)
{
	struct lines lines = lines_of(head);
	bool in_command = false;
	for (struct text line; lines_next(&lines, &line);) {
		line = text_trim(line);
		if (text_eat(&line, key)) {
			*value = text_trim(line);
			return true;
		}
		const char *end = key_end(line);
		in_command = text_starts(line, "cmd:") || (in_command && !text_starts(line, "events:"));
		if (line.len && *line.ptr != '#' && !is_banner(line) && (!end || *end != ':') && !in_command)
			break;
	}
	return false;
}

// A long command can push "events:" out of the head.
static bool callgrind_probe(struct bytes head)
{
	struct text value;
	return find_header(head, "# callgrind format", &value) || find_header(head, "events:", &value) ||
	       find_header(head, "creator:", &value) || find_header(head, "desc: I1 cache:", &value) ||
	       (head.len == INPUT_HEAD_SIZE && text_starts(lines_of(head).rest, "cmd: "));
}

// Removes the separator and the number from the end of the path, if the header has that number.
static void drop_suffix(struct text *path, char separator, struct bytes head, const char *key)
{
	const char *start = memrchr(path->ptr, separator, path->len);
	struct text stated, suffix = text_between(start ? start + 1 : path->ptr, path->ptr + path->len);
	uint64_t in_name, in_header;
	if (start && text_take_decimal(&suffix, &in_name) && !suffix.len && find_header(head, key, &stated) &&
	    text_take_decimal(&stated, &in_header) && in_name == in_header)
		*path = text_between(path->ptr, start);
}

// Valgrind names the files of a run NAME[.PART][-THREAD], and gives the last dump no part number.
static char *callgrind_family(const char *path, struct bytes head)
{
	struct text creator, pid, trigger, name = text_of(path);
	if (!find_header(head, "creator:", &creator) || !text_starts(creator, "callgrind") ||
	    !find_header(head, "pid:", &pid))
		return NULL;
	if (file_name_matches(path, "*.gz *.zst"))
		name = text_between(path, strrchr(path, '.'));
	drop_suffix(&name, '-', head, "thread:");
	if (!find_header(head, "desc: Trigger: Program termination", &trigger))
		drop_suffix(&name, '.', head, "part:");
	return mem_printf("%.*s %.*s", (int)name.len, name.ptr, TEXT_ARG(pid));
}

bool callgrind_accept_cut(struct reader *r, const char *cause)
{
	r->profile->partial = true;
	return r->want->partial || reader_fail(r, "the file is cut short: %s; " CURE_PARTIAL, cause);
}

static bool read_assignment(struct reader *r, struct text key, struct text value)
{
	struct part *part = &r->part;
	if (text_is(key, "fn")) {
		callgrind_release_held_cost(r);
		part->function_name = callgrind_name_function(r, value, false);
		part->file = part->function_file;
		part->in_function = false;
		return true;
	}
	if (text_is(key, "fl")) {
		part->file = part->function_file = callgrind_name_file(r, value);
		part->has_function_file = true;
		return true;
	}
	r->file.beyond_cachegrind = true;
	if (text_is(key, "calls") || text_is(key, "rcalls"))
		return callgrind_read_call(r, value);
	if (text_is(key, "cfn")) {
		part->callee_name = callgrind_name_function(r, value, true);
	} else if (text_is(key, "cfi") || text_is(key, "cfl")) {
		part->callee_file = callgrind_name_file(r, value);
		part->has_callee_file = true;
	} else if (text_is(key, "cob")) {
		part->callee_object = callgrind_name_object(r, value);
		part->has_callee_object = true;
	} else if (text_is(key, "fi") || text_is(key, "fe")) {
		part->file = callgrind_name_file(r, value);
		if (!part->has_function_file) // lsprof never writes fl=
			part->function_file = part->file;
	} else if (text_is(key, "ob")) {
		part->object = callgrind_name_object(r, value);
		r->file.has_objects = true;
	} else if (text_is(key, "jfi")) { // jumps have no cost, but may define ids
		callgrind_name_file(r, value);
	} else if (text_is(key, "jfn")) {
		callgrind_name_function(r, value, true);
	} else if (!text_is(key, "jump") && !text_is(key, "jcnd") && !text_is(key, "bb") && !text_is(key, "ln")) {
		return reader_fail(r, "the callgrind format has no \"%.*s=\" line; " CURE_DAMAGED, TEXT_ARG(key));
	}
	return true;
}

// After the last totals, such as a program's own output on the same stream. A last line without a newline may be the
// start of another part.
static bool skip_trailing_text(struct reader *r)
{
	struct lines *lines = &r->file.lines;
	if (!r->part.closed || r->file.writer != WRITER_CALLGRIND || lines->unterminated ||
	    text_find(lines->rest, "fn="))
		return false;
	profile_note(r->profile, "text after the closing totals was passed over; give valgrind a file of its own");
	lines->rest = text_skip(lines->rest, lines->rest.len);
	return true;
}

static bool read_line(struct reader *r, struct text line)
{
	char first = *line.ptr;
	if (starts_cost_line(first))
		return callgrind_read_cost_lines(r, &line.ptr, line.ptr);
	if (first == '#') {
		r->file.beyond_cachegrind = true;
		return r->file.writer != WRITER_PROFKIT || !text_eat(&line, "#:") || callgrind_read_remark(r, line);
	}
	if (is_banner(line)) // Xdebug's, between runs
		return true;
	const char *end = key_end(line);
	if (!end)
		return skip_trailing_text(r) ||
		       reader_fail(r, "this is no header, name or cost line of the callgrind format; " CURE_DAMAGED);
	if (r->part.in_call)
		return reader_fail(r, "the cost of the call before this line is missing; " CURE_DAMAGED);
	struct text key = text_between(line.ptr, end), value = text_trim(text_skip(line, key.len + 1));
	return *end == '=' ? read_assignment(r, key, value) : callgrind_read_header(r, key, value);
}

// A last line without a newline may be whole, or may end in the middle of a number.
static bool read_last_line(struct reader *r, struct text line)
{
	bool closes = text_starts(line, "totals:") || text_starts(line, "summary:");
	if (r->file.lines.in->cut || (callgrind_awaits_closing(r) && !closes))
		return callgrind_accept_cut(r, "its closing totals are missing");
	SCOPED_VEC vec_char whole = {0};
	vec_append(&whole, line.ptr, line.len);
	vec_push(&whole, '\n');
	return read_line(r, (struct text){whole.at, line.len}) ||
	       callgrind_accept_cut(r, "its last line is incomplete");
}

// Cachegrind writes the line breaks in a program's arguments as they are, and "events:" next.
static bool continues_command(const struct reader *r, struct text line)
{
	if (!r->file.has_command || r->file.beyond_cachegrind || r->file.parts)
		return false;
	struct text key = text_cut(&line, ':');
	return !callgrind_opens_part(key) && !text_is(key, "event") && !text_is(key, "desc") &&
	       !text_is(key, "summary");
}

static bool read_lines(struct reader *r)
{
	struct lines *lines = &r->file.lines;
	const char *end = lines->rest.ptr + lines->rest.len;
	const char *last_newline = lines->rest.len ? memrchr(lines->rest.ptr, '\n', lines->rest.len) : NULL;
	if (last_newline && !r->wants_places && r->want->jobs > 1)
		r->file.lookahead.end = last_newline + 1;
	for (struct text line; lines_next(lines, &line);) {
		line = text_trim(line);
		if (!line.len || continues_command(r, line))
			continue;
		if (lines->unterminated)
			return read_last_line(r, line);
		if (starts_cost_line(*line.ptr)) {
			// A run ends now and then, so that what has been read is given back.
			if (!callgrind_read_cost_lines(r, &line.ptr,
						       line.ptr + MIN(last_newline - line.ptr, LONGEST_RUN)))
				return false;
			lines->rest = text_between(line.ptr, end);
		} else if (!read_line(r, line)) {
			return false;
		}
	}
	return true;
}

static bool end_file(struct reader *r)
{
	if (!r->parts)
		return reader_fail(r, "the file ends before its \"events:\" line; " CURE_DAMAGED);
	if (!r->part.has_events && !callgrind_accept_cut(r, "it ends inside a header"))
		return false;
	if (!callgrind_end_part(r))
		return false;
	return r->file.parts >= r->file.promised_parts || callgrind_accept_cut(r, "some of its parts are missing");
}

static void file_state_deinit(struct file_state *file)
{
	map_deinit(&file->objects);
	map_deinit(&file->files);
	map_deinit(&file->function_runs);
	vec_free(&file->functions);
}

static bool read_file(struct reader *r, struct input *in)
{
	if (!input_load(in, r->want, r->err))
		return false;
	file_state_deinit(&r->file);
	r->file = (struct file_state){.lines = lines_of_input(in)};
	r->part = (struct part){.pid = NO_ID};
	r->profile->partial |= in->cut;
	callgrind_begin_part(r);
	bool ok = read_lines(r) && end_file(r);
	lookahead_deinit(&r->file.lookahead);
	input_unload(in);
	return ok;
}

static void finish(struct reader *r)
{
	struct profile *profile = r->profile;
	callgrind_reunite_callees(r);
	callgrind_make_formulas(r);
	if (!r->file.has_remarks)
		callgrind_mark_main_module(profile);
	profile_count_detail(profile, "parts", r->parts);
	profile_count_skipped(profile, "negative costs, taken as 0", r->negative_costs);
	profile_count_skipped(profile, "names whose id is never defined", r->undefined_ids);
	profile_count_skipped(profile, "unknown header lines", r->unknown_headers);
	if (!profile->samples.rows.len)
		profile->why_empty = profile_string(
			profile,
			"it has a header and no cost lines; check that collection was on while the program ran");
}

static void reader_deinit(struct reader *r)
{
	file_state_deinit(&r->file);
	vec_free(&r->declarations);
	map_deinit(&r->declaration_of);
	vec_free(&r->columns);
	map_deinit(&r->threads);
	map_deinit(&r->processes);
	vec_free(&r->function_names);
	vec_free(&r->functions);
	vec_free(&r->row);
	vec_free(&r->held);
	vec_free(&r->totals);
}

static bool callgrind_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	SCOPED(reader_deinit)
	struct reader r = {
		.profile = out,
		.want = want,
		.err = err,
		.wants_places = out->needs & (WITH_LINES | WITH_ADDRESSES),
		.wants_arcs = out->needs & (WITH_STACKS | WITH_CALLS),
	};
	out->shape = SHAPE_GRAPH;
	VEC_EACH(in, &capture->inputs)
		if (!read_file(&r, in))
			return false;
	finish(&r);
	return true;
}

const struct importer callgrind_importer = {
	.name = "callgrind",
	.summary = "callgrind, cachegrind, Xdebug and other files for KCachegrind",
	.probe = callgrind_probe,
	.read = callgrind_read,
	.usual_names = "callgrind.out* cachegrind.out* *.callgrind",
	.family = callgrind_family,
};
