#include "cli/help.h"

#include <stdio.h>

#include "analyses/keys.h"
#include "model/version.h"

#define PURPOSE "convert, analyse and compare profiles from perf, ETW, callgrind, gprof, gcov and pprof"
#define INPUTS                                                                                               \
	"An input is a file (plain, gzip or zstd), a folder, or - for standard input. Several are merged.\n" \
	"Patterns are PCRE2, and options that take one can be repeated.\n"
#define STATUSES "0 done or passed, 1 regression or broken rule, 2 error, 3 inconclusive"

enum { LABEL_WIDTH = 28 };

static void put_entry(struct output *out, const char *label, int width, const char *text)
{
	if ((int)strlen(label) >= width)
		put_format(out, "  %s\n  %*s%s\n", label, width, "", text);
	else
		put_format(out, "  %-*s%s\n", width, label, text);
}

static char *option_label(const struct option_spec *spec)
{
	char letter[8] = "";
	if (spec->letter)
		snprintf(letter, sizeof letter, "-%c, ", spec->letter);
	return mem_printf("%s--%s%s%s", letter, spec->name, spec->argument ? " " : "",
			  spec->argument ? spec->argument : "");
}

void write_overview(struct output *out)
{
	put_string(out, "profkit: " PURPOSE "\n\nUsage: profkit COMMAND [OPTIONS] INPUT...\n\nCommands:\n");
	for (const struct command *const *command = commands; *command; command++)
		put_entry(out, (*command)->name, 18, (*command)->summary);
	put_string(out, "\nReads (--from):\n");
	for (const struct importer *const *importer = importers; *importer; importer++)
		put_entry(out, (*importer)->name, 18, (*importer)->summary);
	put_string(out, "\nWrites (--to):\n");
	for (const struct exporter *const *exporter = exporters; *exporter; exporter++) {
		SCOPED_FREE char *text = mem_printf("%s (%s)", (*exporter)->summary, (*exporter)->file_names);
		put_entry(out, (*exporter)->name, 18, text);
	}
	put_string(out, "\nExit status: " STATUSES ".\nprofkit COMMAND --help lists a command's options.\n");
}

void write_command_help(const struct command *command, struct output *out)
{
	put_format(out, "profkit %s: %s\n\nUsage: profkit %s [OPTIONS] %s\n\n" INPUTS, command->name, command->summary,
		   command->name, command->arguments);
	const char *section = NULL;
	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		section = spec->section ? spec->section : section;
		if (!(spec->commands & command->bit))
			continue;
		if (section)
			put_format(out, "\n%s:\n", section);
		section = NULL;
		SCOPED_FREE char *label = option_label(spec);
		put_entry(out, label, LABEL_WIDTH, spec->help);
	}
}

static void put_roff(struct output *out, const char *text)
{
	put_string(out, "\\&");
	for (; *text; text++) {
		put_repeated(out, '\\', *text == '-');
		put_char(out, *text);
	}
	put_char(out, '\n');
}

static void put_roff_entry(struct output *out, const char *label, const char *text)
{
	put_string(out, ".TP\n.B ");
	put_roff(out, label);
	put_roff(out, text);
}

static void put_roff_option(struct output *out, const struct option_spec *spec)
{
	SCOPED_FREE char *label = option_label(spec);
	put_roff_entry(out, label, spec->help);
	bool everywhere = true;
	for (const struct command *const *command = commands; *command; command++)
		everywhere &= (spec->commands & (*command)->bit) != 0;
	const char *before = "[";
	for (const struct command *const *command = commands; *command && !everywhere; command++) {
		if (spec->commands & (*command)->bit) {
			put_format(out, "%s%s", before, (*command)->name);
			before = ", ";
		}
	}
	put_string(out, everywhere ? "" : "]\n");
}

void write_manual_page(struct output *out)
{
	put_string(out, ".TH PROFKIT 1 \"\" \"profkit " PROFKIT_VERSION "\"\n.SH NAME\nprofkit \\- " PURPOSE "\n"
			".SH SYNOPSIS\n.B profkit\nCOMMAND [OPTIONS] INPUT...\n.SH DESCRIPTION\n");
	put_roff(out, INPUTS ".SH COMMANDS");
	for (const struct command *const *command = commands; *command; command++) {
		SCOPED_FREE char *label = mem_printf("%s %s", (*command)->name, (*command)->arguments);
		put_roff_entry(out, label, (*command)->summary);
	}
	put_string(out, ".SH OPTIONS\nAn option that not every command takes names those that do.\n");
	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		if (spec->section)
			put_format(out, ".SS %s\n", spec->section);
		put_roff_option(out, spec);
	}
	put_string(out, ".SH INPUT FORMATS\n");
	for (const struct importer *const *importer = importers; *importer; importer++)
		put_roff_entry(out, (*importer)->name, (*importer)->summary);
	put_string(out, ".SH EXPORT FORMATS\n");
	for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
		put_roff_entry(out, (*exporter)->name, (*exporter)->summary);
	put_string(out, ".SH EXIT STATUS\n" STATUSES ".\n.SH SEE ALSO\nThe manual in share/doc/profkit.\n");
}

// The words that can follow an option; nothing for a path, which the shell then completes itself.
static void put_values(struct output *out, const struct option_spec *spec)
{
	for (const char *c = spec->argument; spec->type == OPTION_CHOICE && *c; c++)
		put_char(out, *c == '|' ? ' ' : *c);
	for (enum key key = 0; !strcmp(spec->name, "by") && key < KEY_COUNT; key++)
		put_format(out, " %s", key_name(key));
	for (const struct importer *const *importer = importers; !strcmp(spec->name, "from") && *importer; importer++)
		put_format(out, " %s", (*importer)->name);
	for (const struct exporter *const *exporter = exporters; !strcmp(spec->name, "to") && *exporter; exporter++)
		put_format(out, " %s", (*exporter)->name);
}

void write_bash_completion(struct output *out)
{
	put_string(out, "# shellcheck shell=bash\n_profkit() {\n\tlocal words=\n\tcase "
			"$COMP_CWORD:${COMP_WORDS[1]}:$3:$2 in\n\t1:*) words='--help --version");
	for (const struct command *const *command = commands; *command; command++)
		put_format(out, " %s", (*command)->name);
	put_string(out, "' ;;\n");
	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		if (!spec->argument)
			continue;
		put_format(out, "\t*:*:--%s:*) words='", spec->name);
		put_values(out, spec);
		put_string(out, "' ;;\n");
	}
	for (const struct command *const *command = commands; *command; command++) {
		put_format(out, "\t*:%s:*:-*) words='", (*command)->name);
		for (const struct option_spec *spec = option_table; spec->name; spec++)
			if (spec->commands & (*command)->bit)
				put_format(out, " --%s", spec->name);
		put_string(out, "' ;;\n");
	}
	put_string(out, "\tesac\n\tmapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
			"complete -o default -F _profkit profkit\n");
}
