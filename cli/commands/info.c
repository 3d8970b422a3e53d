#include "analyses/info.h"
#include "cli/command.h"

enum { USUAL_MODULES = 20 };

static bool info_needs(const struct options *options, unsigned *aspects, struct error *err)
{
	(void)options, (void)err;
	*aspects = WITH_STACKS | WITH_ALL_EVENTS | WITH_DETAILS;
	return true;
}

static bool info_view(struct loaded *loaded, const struct options *options, struct report *report, struct error *err)
{
	(void)err;
	info_report(&loaded->profile, &loaded->events, row_limit(options, USUAL_MODULES), report);
	return true;
}

const struct command info_command = {
	"info", "INPUT...", "what a capture holds, and its health", FOR_INFO, run_view, info_needs, info_view,
};
