#include "analyses/calls.h"
#include "cli/command.h"

enum { USUAL_FUNCTIONS = 10, USUAL_NEIGHBOURS = 10 };

static bool calls_needs(const struct options *options, unsigned *aspects, struct error *err)
{
	(void)options, (void)err;
	*aspects = WITH_STACKS | WITH_CALLS | WITH_FILES | WITH_LINES;
	return true;
}

static bool calls_view(struct loaded *loaded, const struct options *options, struct report *report, struct error *err)
{
	struct calls_options calls = {loaded->events.at[0], options->functions, row_limit(options, USUAL_FUNCTIONS)};
	if (calls.limit && is_for_people(options) && !options->functions.len)
		calls.most_neighbours = USUAL_NEIGHBOURS;
	return require_callers(loaded, err) && calls_report(&loaded->profile, &calls, report, err);
}

const struct command calls_command = {
	"calls", "INPUT...", "callers and callees of each function", FOR_CALLS, run_view, calls_needs, calls_view,
};
