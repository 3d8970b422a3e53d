#include "cli/command.h"
#include "cli/messages.h"
#include "cli/present.h"

static bool choose_exporter(const struct options *options, const struct exporter **exporter, struct error *err)
{
	if (options->to.len > 1)
		return fail(err, "convert writes one format; use batch for several");
	if (options->to.len)
		return find_exporter(options->to.at[0], exporter, err);
	if (!options->output)
		return fail(err, "convert needs an output; give one as in -o callgrind.out.app, or a format with --to");
	*exporter = exporter_for_path(options->output);
	return *exporter || fail(err,
				 "%s: the name does not say what to write; add --to callgrind, or another format "
				 "from profkit --help",
				 options->output);
}

static enum status convert_run(const struct options *options, struct error *err)
{
	const struct exporter *exporter;
	struct export_options export;
	SCOPED(loaded_deinit) struct loaded loaded = {0};
	if (!choose_exporter(options, &exporter, err) || !options_for_export(options, &export, err) ||
	    !load_inputs(options, exporter->needs(&export), &loaded, err) ||
	    !write_conversion(exporter, &loaded, options, options->output, err))
		return STATUS_ERROR;
	say_notes(&loaded.profile, options->quiet);
	return STATUS_DONE;
}

const struct command convert_command = {
	"convert",
	"INPUT... -o OUTPUT",
	"write a profile for KCachegrind, Perfetto, pprof, a browser or a spreadsheet",
	FOR_CONVERT,
	convert_run,
};
