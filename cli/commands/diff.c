#include "cli/compare.h"
#include "cli/messages.h"
#include "cli/present.h"

enum { USUAL_ROWS = 25, ROWS_IN_PICTURES = 2000 };

// NULL if the result is a report. A name such as changes.json or changes.csv asks for a report.
static bool choose_exporter(const struct options *options, const struct exporter **exporter, struct error *err)
{
	*exporter = options->output && options->format == FORMAT_TEXT ? exporter_for_path(options->output) : NULL;
	if (options->to.len && !find_exporter(vec_last(&options->to), exporter, err))
		return false;
	return !*exporter || (*exporter)->shows_two_sides ||
	       fail(err, "%s cannot show a comparison; write svg, html, callgrind or pprof, or a report with --format",
		    (*exporter)->name);
}

static bool write_both_sides(const struct exporter *exporter, struct sides *sides, const struct options *options,
			     struct error *err)
{
	SCOPED(report_deinit) struct report report = {0};
	SCOPED(loaded_deinit) struct loaded both = {0};
	comparison_report(&sides->comparison, ROWS_IN_PICTURES, false, &report);
	comparison_as_profile(&sides->comparison, &both.profile);
	both.name =
		arena_printf(&both.profile.arena, "%s against %s", text_base_name(text_of(sides->runs.at->name)).ptr,
			     text_base_name(text_of(vec_last(&sides->runs).name)).ptr);
	vec_push(&both.events, 1);
	if (!write_export(exporter, &both, &report, options, options->output, err))
		return false;
	say_notes(&both.profile, options->quiet);
	return true;
}

static bool diff(const struct options *options, struct error *err)
{
	if (options->inputs.len != 2)
		return fail(err, "diff takes two inputs, BASE and NEW; put repeated runs in a folder for each");
	const struct exporter *exporter;
	struct export_options export;
	SCOPED(captures_deinit) struct captures base = {0}, new = {0};
	SCOPED(sides_deinit) struct sides sides = {0};
	if (!choose_exporter(options, &exporter, err) || !options_for_export(options, &export, err) ||
	    !find_runs(options->inputs.at[0], options, &base, err) ||
	    !find_runs(options->inputs.at[1], options, &new, err))
		return false;
	const unsigned timeline = WITH_TIMES | WITH_SCHEDULE | WITH_MARKERS;
	if (!compare_sides(new.found.at, new.found.len, &base, options,
			   exporter ? exporter->needs(&export) & ~timeline : 0, &sides, err))
		return false;
	if (exporter)
		return write_both_sides(exporter, &sides, options, err);
	SCOPED(report_deinit) struct report report = {0};
	comparison_report(&sides.comparison, row_limit(options, USUAL_ROWS), false, &report);
	return write_report(&report, options, options->output, err);
}

static enum status diff_run(const struct options *options, struct error *err)
{
	return diff(options, err) ? STATUS_DONE : STATUS_ERROR;
}

const struct command diff_command = {
	"diff", "BASE NEW", "what changed between two profiles, or two folders of runs", FOR_DIFF, diff_run,
};
