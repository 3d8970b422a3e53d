#include "cli/compare.h"

static enum status check_run(const struct options *options, struct error *err)
{
	if (!options->baseline && !options->rules) {
		error_set(err, "check has nothing to check against; give --baseline, --rules or both");
		return STATUS_ERROR;
	}
	SCOPED(rules_deinit) struct rules rules = {0};
	SCOPED(captures_deinit) struct captures new = {0};
	SCOPED(gate_deinit) struct gate gate = {0};
	if (!load_rules(options, &rules, err) ||
	    !find_captures(&options->inputs, CAPTURES_AS_RUNS, options, &new, err) ||
	    !check_runs(new.found.at, new.found.len, options->baseline, &rules, options, options->output, &gate, err))
		return STATUS_ERROR;
	return status_of(gate.outcome);
}

const struct command check_command = {
	"check",
	"NEW [--baseline BASE] [--rules FILE]",
	"the verdict for CI: did it get slower, or break a budget?",
	FOR_CHECK,
	check_run,
};
