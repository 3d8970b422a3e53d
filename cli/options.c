#include "cli/options.h"

#include <getopt.h>
#include <sched.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "importers/importer.h"
#include "model/base/file.h"
#include "model/base/suggest.h"

enum { FIRST_LONG_OPTION = 256, MOST_JOBS = 256 };

static void *field_of(struct options *options, const struct option_spec *spec)
{
	return (char *)options + spec->offset;
}

static bool store_choice(const struct option_spec *spec, const char *value, long *field, struct error *err)
{
	SCOPED(arena_deinit) struct arena arena = {0};
	struct suggestion suggestion = {.typed = text_of(value)};
	struct text rest = text_of(spec->argument);
	for (*field = 0; rest.len; ++*field) {
		struct text choice = text_cut(&rest, '|');
		if (text_is(choice, value))
			return true;
		suggestion_offer(&suggestion, arena_text(&arena, choice));
	}
	return fail(err, "--%s cannot be %s%s; choose from %s", spec->name, value, suggestion_phrase(&suggestion),
		    spec->argument);
}

static bool store(struct options *options, const struct option_spec *spec, const char *value, struct error *err)
{
	void *field = field_of(options, spec);
	struct text rest = text_of(value ? value : "");
	uint64_t number;
	switch (spec->type) {
	case OPTION_FLAG:
		return *(bool *)field = true;
	case OPTION_STRING:
	case OPTION_PATH:
		if (*(const char **)field)
			return fail(err, "--%s is given twice; give it once", spec->name);
		*(const char **)field = value;
		return rest.len || fail(err, "--%s is empty; give it a value (%s)", spec->name, spec->argument);
	case OPTION_LIST:
	case OPTION_PATH_LIST:
		vec_push((vec_string *)field, value);
		return rest.len || fail(err, "--%s is empty; give it a value (%s)", spec->name, spec->argument);
	case OPTION_NUMBER:
		if (!text_take_decimal(&rest, &number) || rest.len || number > INT32_MAX)
			return fail(err, "--%s cannot be %s; give a whole number", spec->name, value);
		*(long *)field = (long)number;
		return true;
	case OPTION_PERCENT:
		if (!text_take_scaled(&rest, 6, &number) || (rest.len && !text_is(rest, "%")))
			return fail(err, "--%s cannot be %s; give a percentage such as 2.5", spec->name, value);
		*(double *)field = (double)number / 1e6;
		return true;
	default:
		return store_choice(spec, rest.ptr, field, err);
	}
}

static bool unknown_option(const struct command *command, const char *argument, struct error *err)
{
	struct text rest = text_of(argument), typed = text_cut(&rest, '=');
	struct suggestion suggestion = {.typed = text_skip(typed, strspn(argument, "-"))};
	for (const struct option_spec *spec = option_table; spec->name; spec++)
		if (spec->commands & command->bit)
			suggestion_offer(&suggestion, spec->name);
	if (suggestion.best && !suggestion.distance && typed.len < strlen(argument))
		return fail(err, "%.*s takes no value; give it alone", TEXT_ARG(typed));
	return fail(err, "%s has no option %.*s%s%s%s; see profkit %s --help", command->name, TEXT_ARG(typed),
		    suggestion.best ? " (did you mean --" : "", suggestion.best ? suggestion.best : "",
		    suggestion.best ? "?)" : "", command->name);
}

static const struct option_spec *spec_for(int code)
{
	const struct option_spec *spec = option_table;
	while (spec->name && spec->letter != code && spec - option_table != code - FIRST_LONG_OPTION)
		spec++;
	return spec;
}

// getopt takes any unique start of a name. A script that relied on one would break when an option is added.
static bool is_spelled_out(const struct option_spec *spec, const char *argument)
{
	struct text rest = text_of(argument);
	return text_eat(&rest, "--") && text_is(text_cut(&rest, '='), spec->name);
}

static bool read_arguments(int count, char **arguments, struct options *options, struct error *err)
{
	SCOPED_VEC VEC(struct option) names = {0};
	SCOPED_VEC vec_char letters = {0};
	vec_append(&letters, "-:", 2); // inputs come back as code 1, and a missing value as ':'
	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		if (!(spec->commands & options->command->bit))
			continue;
		vec_push(&names, (struct option){spec->name, spec->argument ? required_argument : no_argument, NULL,
						 FIRST_LONG_OPTION + (int)(spec - option_table)});
		if (spec->letter)
			vec_append(&letters, ((char[]){spec->letter, ':'}), spec->argument ? 2 : 1);
	}
	vec_push(&names, (struct option){0});
	vec_push(&letters, '\0');

	for (int at = 1, code; (code = getopt_long(count, arguments, letters.at, names.at, NULL)) != -1; at = optind) {
		if (code == 1)
			vec_push(&options->inputs, optarg);
		else if (code == ':')
			return fail(err, "%s needs a value; see profkit %s --help", arguments[at],
				    options->command->name);
		else if (code == '?' || (code >= FIRST_LONG_OPTION && !is_spelled_out(spec_for(code), arguments[at])))
			return unknown_option(options->command, arguments[at], err);
		else if (!store(options, spec_for(code), optarg, err))
			return false;
	}
	for (int at = optind; at < count; at++)
		vec_push(&options->inputs, arguments[at]);
	return true;
}

static bool check_folders(const char *option, const vec_string *folders, struct error *err)
{
	struct stat status;
	VEC_EACH(folder, folders)
		if (stat(*folder, &status) || !S_ISDIR(status.st_mode))
			return fail(err, "%s %s is no folder; check the path", option, *folder);
	return true;
}

static bool check_input_format(const char *name, struct error *err)
{
	if (!name || importer_named(name))
		return true;
	struct suggestion suggestion = {.typed = text_of(name)};
	for (const struct importer *const *importer = importers; *importer; importer++)
		suggestion_offer(&suggestion, (*importer)->name);
	return fail(err, "--from cannot be %s%s; profkit --help lists the formats", name,
		    suggestion_phrase(&suggestion));
}

static bool check_csv_style(const struct options *options, struct error *err)
{
	const char *separator = options->separator, *mark = options->decimal_mark;
	if (separator && strcmp(separator, "tab") && (separator[1] || !strchr(",;|\t", *separator)))
		return fail(err, "--separator cannot be %s; choose from , ; | and tab", separator);
	if (mark && strcmp(mark, ".") && strcmp(mark, ","))
		return fail(err, "--decimal-mark cannot be %s; choose . or ,", mark);
	struct csv_style style = options_csv_style(options);
	return style.separator != style.decimal_mark ||
	       fail(err, "the separator is the decimal mark too; use --separator ';'");
}

static long format_for_path(const char *path)
{
	static const char *const names[] = {
		[FORMAT_TEXT] = "",
		[FORMAT_CSV] = "*.csv *.csv.gz *.csv.zst",
		[FORMAT_JSON] = "*.json *.json.gz *.json.zst",
		[FORMAT_MARKDOWN] = "*.md *.md.gz *.md.zst",
		[FORMAT_JUNIT] = "*.xml",
	};
	for (size_t format = 0; path && format < COUNT_OF(names); format++)
		if (file_name_matches(path, names[format]))
			return (long)format;
	return FORMAT_TEXT;
}

static bool choose_format(struct options *options, struct error *err)
{
	const char *path = options->output;
	options->format = options->command->bit == FOR_BATCH ? FORMAT_TEXT
			  : options->excel                   ? FORMAT_CSV
							     : format_for_path(path);
	if (options->format != FORMAT_TEXT || options->command->bit & (FOR_CONVERT | FOR_DIFF | FOR_BATCH) || !path ||
	    !file_name_matches(path, "*.html *.svg *.dot *.pb.gz *.folded *.callgrind"))
		return true;
	return fail(err, "%s: %s writes text, CSV, JSON or Markdown; use convert for such a file", path,
		    options->command->name);
}

static unsigned processor_count(void)
{
	cpu_set_t allowed;
	return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : (unsigned)CPU_COUNT(&allowed);
}

bool options_parse(const struct command *command, int count, char **arguments, struct options *options,
		   struct error *err)
{
	*options = (struct options){.command = command};
	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		if (spec->type == OPTION_NUMBER || spec->type == OPTION_CHOICE)
			*(long *)field_of(options, spec) = NOT_GIVEN;
		else if (spec->type == OPTION_PERCENT)
			*(double *)field_of(options, spec) = NOT_GIVEN;
	}
	if (!read_arguments(count, arguments, options, err))
		return false;
	if (options->help)
		return true;

	if (options->format == NOT_GIVEN && !choose_format(options, err))
		return false;
	if (options->format >= FORMAT_JUNIT && !(command->bit & (FOR_CHECK | FOR_BATCH)))
		return fail(err, "only check writes JUnit XML and GitHub annotations; choose another --format");
	if (options->significance == 0 || options->significance >= 50)
		return fail(err, "--significance is the chance of a false alarm; give a percentage such as 1 or 5");
	options->request.jobs = options->jobs > 0 ? (unsigned)options->jobs : processor_count();
	options->request.jobs = MIN(options->request.jobs, MOST_JOBS);
	if (!options->inputs.len)
		return fail(err, "%s needs an input; usage: profkit %s %s", command->name, command->name,
			    command->arguments);
	return check_folders("--symbols", &options->request.symbol_folders, err) &&
	       check_folders("--source", &options->source_folders, err) &&
	       check_input_format(options->request.from, err) && check_csv_style(options, err);
}

void options_deinit(struct options *options)
{
	for (const struct option_spec *spec = option_table; spec->name; spec++)
		if (spec->type == OPTION_LIST || spec->type == OPTION_PATH_LIST)
			vec_free((vec_string *)field_of(options, spec));
	vec_free(&options->inputs);
}

struct csv_style options_csv_style(const struct options *options)
{
	struct csv_style style = {',', '.', options->excel, options->raw_names};
	if (options->decimal_mark)
		style.decimal_mark = *options->decimal_mark;
	if (options->separator)
		style.separator = !strcmp(options->separator, "tab") ? '\t' : *options->separator;
	else if (style.decimal_mark == ',')
		style.separator = ';';
	return style;
}

bool options_for_export(const struct options *options, struct export_options *export, struct error *err)
{
	*export = (struct export_options){
		.split = options->split == NOT_GIVEN ? SPLIT_NONE : (unsigned)options->split,
		.instructions = options->instructions,
		.min_share = options->min_share / 100,
		.source_folders = options->source_folders,
		.csv = options_csv_style(options),
	};
	return !options->min_duration || parse_duration(text_of(options->min_duration), &export->min_duration) ||
	       fail(err, "--min-duration cannot be %s; give a time such as 500us or 2ms", options->min_duration);
}
