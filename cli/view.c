// What the commands that make one report from one profile share.
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/present.h"

bool write_view(const struct command *command, struct loaded *loaded, const struct options *options, const char *path,
		struct error *err)
{
	SCOPED(report_deinit) struct report report = {0};
	if (command != &info_command) {
		if (!require_costs(loaded, err))
			return false;
		tell_health(loaded, is_for_people(options) ? &report : NULL);
	}
	if (!command->view(loaded, options, &report, err))
		return blame(loaded, err);
	if (loaded->profile.fault)
		return fail(err, "%s: %s", loaded->name, loaded->profile.fault);
	return write_report(&report, options, path, err);
}

enum status run_view(const struct options *options, struct error *err)
{
	unsigned needs = 0;
	SCOPED(loaded_deinit) struct loaded loaded = {0};
	if (!options->command->needs(options, &needs, err) || !load_inputs(options, needs, &loaded, err) ||
	    !write_view(options->command, &loaded, options, options->output, err))
		return STATUS_ERROR;
	say_notes(&loaded.profile, options->quiet);
	return STATUS_DONE;
}
