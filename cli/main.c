#include <signal.h>
#include <unistd.h>

#include "cli/help.h"
#include "cli/messages.h"
#include "model/base/file.h"
#include "model/base/suggest.h"
#include "model/version.h"

const struct command *const commands[] = {
	&info_command,    &top_command,  &calls_command, &tree_command,  &cpus_command, &annotate_command,
	&convert_command, &diff_command, &check_command, &batch_command, NULL};

const struct command *command_named(const char *name)
{
	for (const struct command *const *command = commands; *command; command++)
		if (!strcmp((*command)->name, name))
			return *command;
	return NULL;
}

static _Noreturn void give_up(const char *message)
{
	output_abandon_all();
	file_write_all(STDERR_FILENO, message, strlen(message));
	_exit(STATUS_ERROR);
}

static void out_of_memory(void)
{
	give_up("profkit: out of memory; allow more, or read less at once (--self, --jobs 1, a shorter capture)\n");
}

static void on_lost_mapping(int number)
{
	(void)number;
	give_up("profkit: a file shrank or could not be read while in use; wait until it is written, and try again\n");
}

static void on_interrupt(int number)
{
	output_abandon_all();
	raise(number);
}

static void guard_outputs(void)
{
	static const int interrupts[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU};
	for (size_t i = 0; i < COUNT_OF(interrupts); i++) {
		struct sigaction old, action = {.sa_handler = on_interrupt, .sa_flags = (int)SA_RESETHAND};
		// nohup ignores some on purpose. A closed pipe ends us quietly whatever was inherited.
		if (interrupts[i] == SIGPIPE || (!sigaction(interrupts[i], NULL, &old) && old.sa_handler != SIG_IGN))
			sigaction(interrupts[i], &action, NULL);
	}
	sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_lost_mapping}, NULL);
	sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
	mem_on_exhaustion(out_of_memory);
}

static void write_version(struct output *out)
{
	put_string(out, "profkit " PROFKIT_VERSION "\n");
}

// Without a writer, the command's help.
static enum status print(void (*writer)(struct output *), const struct command *command, struct error *err)
{
	SCOPED(output_deinit) struct output out = {0};
	if (!output_open(&out, NULL, err))
		return STATUS_ERROR;
	if (writer)
		writer(&out);
	else
		write_command_help(command, &out);
	return output_commit(&out, err) ? STATUS_DONE : STATUS_ERROR;
}

static enum status run_command(const struct command *command, int count, char **arguments, struct error *err)
{
	SCOPED(options_deinit) struct options options = {0};
	if (!options_parse(command, count, arguments, &options, err))
		return STATUS_ERROR;
	if (options.help)
		return print(NULL, command, err);
	_Atomic uint64_t silent_servers = 0;
	options.request.silent_servers = &silent_servers;
	options.request.progress = options.quiet ? NULL : progress_show();
	enum status status = command->run(&options, err);
	progress_hide();
	return status;
}

static enum status run(int count, char **arguments, struct error *err)
{
	static const struct {
		const char *word;
		void (*writer)(struct output *);
	} texts[] = {
		{"--help", write_overview},        {"-h", write_overview},
		{"help", write_overview},          {"--version", write_version},
		{"--man-page", write_manual_page}, {"--bash-completion", write_bash_completion},
	};
	if (!count) {
		error_set(err, "no command given; try profkit top FILE, or see profkit --help");
		return STATUS_ERROR;
	}
	if (command_named(arguments[0]))
		return run_command(command_named(arguments[0]), count, arguments, err);
	if (count > 1 && !strcmp(arguments[0], "help") && command_named(arguments[1]))
		return print(NULL, command_named(arguments[1]), err);

	struct suggestion suggestion = {.typed = text_of(arguments[0])};
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		if (!strcmp(arguments[0], texts[i].word))
			return print(texts[i].writer, NULL, err);
		suggestion_offer(&suggestion, texts[i].word);
	}
	for (const struct command *const *command = commands; *command; command++)
		suggestion_offer(&suggestion, (*command)->name);
	error_set(err, "there is no command %s%s; see profkit --help", arguments[0], suggestion_phrase(&suggestion));
	return STATUS_ERROR;
}

int main(int argc, char **argv)
{
	guard_outputs();
	struct error err = {0};
	enum status status = run(argc - 1, argv + 1, &err);
	if (status == STATUS_ERROR && *err.text)
		say("%s", err.text);
	return (int)status;
}
