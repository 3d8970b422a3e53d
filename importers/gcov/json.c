// What `gcov --json-format` writes: one document for each unit, and with --stdout several in a row.
#include <ctype.h>
#include <jansson.h>

#include "importers/gcov/source.h"

static struct text string_in(const json_t *object, const char *key)
{
	const char *string = json_string_value(json_object_get(object, key));
	return text_of(string ? string : "");
}

// gcov 9 writes large counts as floats of six digits.
static bool count_in(struct source *source, const json_t *object, const char *key, int64_t *count)
{
	const json_t *value = json_object_get(object, key);
	double real = json_real_value(value);
	if (!json_is_number(value) || real <= -0x1p63 || real >= 0x1p63)
		return false;
	*count = json_is_real(value) ? (int64_t)real : json_integer_value(value);
	if (real >= 1e6)
		profile_note(source->coverage.profile, "this gcov rounded counts above a million to six digits; give "
						       "the .gcda files instead for exact counts");
	return true;
}

static bool line_in(const json_t *object, const char *key, uint32_t *line)
{
	const json_t *value = json_object_get(object, key);
	double number = json_number_value(value);
	if (!json_is_number(value) || number < 0 || number > UINT32_MAX)
		return false;
	*line = (uint32_t)number;
	return true;
}

static bool read_function(struct source *source, const json_t *object)
{
	struct text name = string_in(object, "name");
	int64_t calls;
	if (!name.len || !count_in(source, object, "execution_count", &calls))
		return false;
	uint32_t function = source_function(source, name);
	source_add_calls(source, function, calls);
	return line_in(object, "start_line", &source_function_at(source, function)->first_line) &&
	       line_in(object, "end_line", &source_function_at(source, function)->last_line);
}

static bool read_line(struct source *source, const json_t *object)
{
	uint32_t line;
	int64_t count;
	if (!line_in(object, "line_number", &line) || !count_in(source, object, "count", &count))
		return false;
	struct text name = string_in(object, "function_name");
	uint32_t function = name.len ? source_function(source, name) : 0;
	source_add_line(source, function, line, count);
	const json_t *branches = json_object_get(object, "branches");
	for (uint32_t i = 0; i < json_array_size(branches); i++) {
		if (!count_in(source, json_array_get(branches, i), "count", &count))
			return false;
		source_add_branch(source, function, line, i, count);
	}
	return true;
}

// These two give what is wrong, or NULL.
static const char *read_file(struct source *source, const json_t *object, struct text folder)
{
	const json_t *functions = json_object_get(object, "functions"), *lines = json_object_get(object, "lines");
	if (!string_in(object, "file").len || !json_is_array(lines))
		return "a file lacks its name or its lines";
	source_begin(source, folder, string_in(object, "file"));
	for (size_t i = 0; i < json_array_size(functions); i++)
		if (!read_function(source, json_array_get(functions, i)))
			return "a function lacks its name, its lines or its count";
	for (size_t i = 0; i < json_array_size(lines); i++)
		if (!read_line(source, json_array_get(lines, i)))
			return "a line lacks its number or a count";
	return NULL;
}

static const char *read_document(struct source *source, const json_t *root)
{
	const json_t *files = json_object_get(root, "files");
	const char *problem = json_is_array(files) ? NULL : "it lacks the list of files";
	for (size_t i = 0; !problem && i < json_array_size(files); i++)
		problem = read_file(source, json_array_get(files, i), string_in(root, "current_working_directory"));
	struct text version = string_in(root, "gcc_version");
	SCOPED_FREE char *recorder = mem_printf("GCC %.*s", TEXT_ARG(version));
	if (version.len)
		profile_set_fact(source->coverage.profile, "recorder", text_of(recorder));
	return problem;
}

static struct text skip_space(struct text text)
{
	while (text.len && isspace((unsigned char)*text.ptr))
		text = text_skip(text, 1);
	return text;
}

static bool read_documents(struct source *source, struct input *in)
{
	struct text rest = skip_space(bytes_as_text(in->data));
	bool first = true;
	do {
		size_t offset = in->data.len - rest.len;
		json_error_t status;
		json_auto_t *root = json_loadb(rest.ptr, MIN(rest.len, INT32_MAX), JSON_DISABLE_EOF_CHECK, &status);
		size_t used = (size_t)MAX(status.position, 0);
		// A cut inside a word or a number shows as a bad token at the very end.
		bool cut = !root && (json_error_code(&status) == json_error_premature_end_of_input ||
				     (used >= rest.len && !text_ends(rest, "}")));
		if (cut && !first) {
			source->coverage.profile->partial = true;
			return source->want->partial ||
			       fail_at(source->err, in, offset, "the last document is cut short; " CURE_PARTIAL);
		}
		if (!root)
			return fail_at(source->err, in, offset + used, "%s (%s); run gcov again",
				       cut ? "the JSON is cut short" : "bad JSON", status.text);
		struct text format = string_in(root, "format_version");
		if (format.len && !text_is(format, "1") && !text_is(format, "2"))
			return fail_at(source->err, in, offset,
				       "unknown gcov JSON version '%.*s'; run `gcov -b` and give its listings instead",
				       TEXT_ARG(format));
		const char *problem = read_document(source, root);
		if (problem)
			return fail_at(source->err, in, offset, "in the document that begins here, %s; run gcov again",
				       problem);
		input_consumed(in, offset + used);
		rest = skip_space(text_skip(rest, used));
		first = false;
	} while (rest.len);
	return true;
}

static bool json_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	return source_read_reports(capture, want, out, err, read_documents);
}

// Keys come in any order, so the version may lie beyond the head.
static bool json_probe(struct bytes head)
{
	struct text text = skip_space(bytes_as_text(head));
	return text_starts(text, "{") &&
	       (text_find(text, "\"gcc_version\"") || text_find(text, "\"unexecuted_block\"") ||
		text_find(text, "\"blocks_executed\""));
}

const struct importer gcov_json_importer = {
	.name = "gcov-json",
	.summary = "output of gcov --json-format",
	.probe = json_probe,
	.read = json_read,
	.usual_names = "*.gcov.json *.gcov.json.gz",
	.sums_its_files = true,
	.has_file_per_unit = true,
};
