#include "analyses/cpus.h"
#include "cli/command.h"

enum { USUAL_TOPS = 3, MANY_CPUS = 8 };

static bool cpus_needs(const struct options *options, unsigned *aspects, struct error *err)
{
	(void)options, (void)err;
	*aspects = WITH_CPUS | WITH_THREADS | WITH_TIMES | WITH_SCHEDULE;
	return true;
}

static bool cpus_view(struct loaded *loaded, const struct options *options, struct report *report, struct error *err)
{
	size_t tops = row_limit(options, loaded->profile.cpu_count > MANY_CPUS ? 1 : USUAL_TOPS);
	return cpus_report(&loaded->profile, loaded->events.at[0], tops, report, err);
}

const struct command cpus_command = {
	"cpus", "INPUT...", "what each processor did, and when", FOR_CPUS, run_view, cpus_needs, cpus_view,
};
