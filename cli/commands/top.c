#include "analyses/top.h"
#include "analyses/matrix.h"
#include "cli/command.h"
#include "cli/present.h"

enum { USUAL_ROWS = 25, USUAL_COLUMNS = 6, USUAL_CPU_COLUMNS = 16, MOST_COLUMNS = 1000 };

static bool top_needs(const struct options *options, unsigned *aspects, struct error *err)
{
	struct keys keys;
	if (!keys_parse(options->by ? options->by : "function", &keys, err))
		return false;
	if (options->matrix && keys.len != 2)
		return fail(err, "--matrix needs two keys; give them as in --by module,process");
	if (options->self && options->sort == ORDER_INCLUSIVE)
		return fail(err, "--self leaves out the inclusive cost that --sort asks for; drop one of them");
	*aspects = keys_needs(&keys);
	if (keys.bits & FRAME_KEYS && !options->self && !options->matrix)
		*aspects |= WITH_STACKS;
	if (keys.bits & KEY_BIT(KEY_FUNCTION))
		*aspects |= WITH_CALLS | (is_for_people(options) ? 0U : WITH_FILES);
	return true;
}

// As many as fit beside the names of the rows, their totals and the column for all the others.
static size_t matrix_columns(enum key key, const struct options *options)
{
	enum { FIXED_WIDTH = 42, CPU_WIDTH = 10, NAME_WIDTH = 18 };
	size_t width = report_width(options);
	if (!row_limit(options, USUAL_ROWS))
		return MOST_COLUMNS;
	if (!width)
		return key == KEY_CPU ? USUAL_CPU_COLUMNS : USUAL_COLUMNS;
	return MAX((width - MIN(width, FIXED_WIDTH)) / (key == KEY_CPU ? CPU_WIDTH : NAME_WIDTH), 1);
}

static void add_matrix(struct loaded *loaded, const struct keys *keys, const struct options *options,
		       struct report *report)
{
	SCOPED(matrix_deinit)
	struct matrix matrix = matrix_compute(&loaded->profile, loaded->events.at[0], keys->at[0], keys->at[1],
					      row_limit(options, USUAL_ROWS), matrix_columns(keys->at[1], options));
	matrix_report(&matrix, &loaded->profile, loaded->events.at[0], keys->at[0], report);
}

static bool top_view(struct loaded *loaded, const struct options *options, struct report *report, struct error *err)
{
	struct top_options top = {
		.order = options->sort == NOT_GIVEN ? ORDER_SELF : (enum order)options->sort,
		.self_only = options->self,
		.limit = row_limit(options, USUAL_ROWS),
	};
	if (!keys_parse(options->by ? options->by : "function", &top.keys, err) ||
	    !keys_available(&top.keys, &loaded->profile, err))
		return false;
	if (top.order == ORDER_CALLS && !(loaded->profile.has & WITH_CALLS))
		return fail(err, "calls were not counted; choose another --sort, or a capture of callgrind or gprof");
	if (options->matrix)
		add_matrix(loaded, &top.keys, options, report);
	else
		top_report(&loaded->profile, &loaded->events, &top, report);
	return true;
}

const struct command top_command = {
	"top",     "INPUT...", "hotspots by function, line, module, thread, CPU and more", FOR_TOP, run_view,
	top_needs, top_view,
};
