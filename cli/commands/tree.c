#include "analyses/tree.h"
#include "cli/command.h"

static const double USUAL_MIN_PERCENT = 1;

static bool tree_needs(const struct options *options, unsigned *aspects, struct error *err)
{
	(void)options, (void)err;
	*aspects = WITH_STACKS;
	return true;
}

static bool tree_view(struct loaded *loaded, const struct options *options, struct report *report, struct error *err)
{
	bool pruned = is_for_people(options) && options->rows == NOT_GIVEN;
	struct tree_options tree = {
		.event = loaded->events.at[0],
		.bottom_up = options->bottom_up,
		.depth = (size_t)MAX(options->depth, 0),
		.min_share = (options->min_share >= 0 ? options->min_share
			      : pruned                ? USUAL_MIN_PERCENT
						      : 0) /
			     100,
	};
	if (!require_callers(loaded, err))
		return false;
	tree_report(&loaded->profile, &tree, row_limit(options, 0), report);
	return true;
}

const struct command tree_command = {
	"tree", "INPUT...", "the call tree, top down or bottom up", FOR_TREE, run_view, tree_needs, tree_view,
};
