#include "analyses/annotate.h"
#include "cli/command.h"

enum { USUAL_FUNCTIONS = 5, USUAL_CONTEXT = 3 };

static const double USUAL_MIN_PERCENT = 1;

static bool annotate_needs(const struct options *options, unsigned *aspects, struct error *err)
{
	(void)options, (void)err;
	*aspects = WITH_STACKS | WITH_FILES | WITH_LINES;
	return true;
}

static bool annotate_view(struct loaded *loaded, const struct options *options, struct report *report,
			  struct error *err)
{
	bool hot_only = is_for_people(options) && !options->functions.len && options->rows;
	struct annotate_options annotate = {
		.event = loaded->events.at[0],
		.patterns = options->functions,
		.source_folders = options->source_folders,
		.limit = row_limit(options, USUAL_FUNCTIONS),
		.context = options->context == NOT_GIVEN ? USUAL_CONTEXT : (size_t)options->context,
		.min_share = (options->min_share >= 0 ? options->min_share
			      : hot_only              ? USUAL_MIN_PERCENT
						      : 0) /
			     100,
	};
	return annotate_report(&loaded->profile, &annotate, report, err);
}

const struct command annotate_command = {
	"annotate", "INPUT...", "source beside its costs", FOR_ANNOTATE, run_view, annotate_needs, annotate_view,
};
