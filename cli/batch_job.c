#include "cli/batch_job.h"

#include <unistd.h>

#include "cli/batch_names.h"
#include "cli/messages.h"
#include "cli/present.h"
#include "model/base/file.h"

static const char *const report_endings[] = {
	[FORMAT_TEXT] = "txt",    [FORMAT_CSV] = "csv",   [FORMAT_JSON] = "json",
	[FORMAT_MARKDOWN] = "md", [FORMAT_JUNIT] = "xml", [FORMAT_GITHUB] = "txt",
};

static bool prepare_output(const struct batch_plan *plan, const char *path, struct error *err)
{
	uint64_t existing = file_identity(path);
	if (existing && map_get(&plan->input_files, existing))
		return fail(err, "%s: the output is also an input; choose another folder with -o", path);
	return make_folders_for(path, err);
}

static void summarise(struct loaded *loaded, struct batch_job *job)
{
	struct profile *profile = &loaded->profile;
	const struct event *event = &profile->events.at[loaded->events.at[0]];
	job->format = profile->format;
	job->shape = profile->shape;
	job->event = mem_printf("%s", profile_text(profile, event->name));
	job->unit = mem_printf("%s", profile_text(profile, event->unit));
	job->total = cell_number(event->total.cost);
	job->samples = cell_if(event->counts_samples, event->total.samples);
	job->lost = cell_if(profile->lost != NO_COUNT, profile->lost);
	SCOPED(hotspots_deinit)
	struct hotspots hotspots = hotspots_of(profile, KEYS_OF(KEY_FUNCTION), loaded->events.at[0], false);
	SCOPED_VEC vec_u32 order = hotspots_order(&hotspots, ORDER_SELF);
	if (order.len)
		job->hottest = mem_printf(
			"%s",
			profile_text(profile,
				     profile_function_at(profile, hotspots.rows.at[order.at[0]].place.location)->name));
}

static bool write_product(const struct batch_plan *plan, const struct product *product, const struct batch_job *job,
			  struct loaded *loaded, struct error *err)
{
	const struct options *options = &plan->options;
	if (product->exporter) {
		SCOPED_FREE char *path =
			mem_printf("%s/%s.%s", options->output, job->name, product->exporter->extension);
		return prepare_output(plan, path, err) &&
		       write_conversion(product->exporter, loaded, options, path, err);
	}
	long format = options->format > FORMAT_MARKDOWN ? FORMAT_TEXT : options->format;
	SCOPED_FREE char *path =
		mem_printf("%s/%s.%s.%s", options->output, job->name, product->command->name, report_endings[format]);
	return prepare_output(plan, path, err) && write_view(product->command, loaded, options, path, err);
}

// Each once, and under the capture's name: those of many captures come out mixed.
static void say_new_notes(const struct batch_job *job, const struct profile *profile, struct map *said)
{
	VEC_EACH(note, &profile->notes) {
		struct text text = profile->strings.at[*note];
		if (!(*map_at(said, hash_bytes(text.ptr, text.len)))++)
			say("%s: %s", job->path, text.ptr);
	}
}

// Exports and reports reshape the profile, so the capture is read afresh for each, with that one's needs.
static bool make_products(const struct batch_plan *plan, struct batch_job *job, struct error *err)
{
	SCOPED(map_deinit) struct map said = {0};
	for (size_t i = 0; i < MAX(plan->products.len, 1); i++) {
		const struct product *product = i < plan->products.len ? &plan->products.at[i] : NULL;
		SCOPED(loaded_deinit) struct loaded loaded = {0};
		if (!load_captures(job->capture, 1, &plan->options, product ? product->needs : 0, &loaded, err) ||
		    !require_costs(&loaded, err))
			return false;
		if (!i)
			summarise(&loaded, job);
		if (product && !write_product(plan, product, job, &loaded, err))
			return false;
		if (!product)
			tell_health(&loaded, NULL);
		if (!plan->options.quiet)
			say_new_notes(job, &loaded.profile, &said);
	}
	return true;
}

// The capture itself, a folder of runs under its name, or what an earlier batch made of it. Only callgrind keeps all of
// a graph, and only pprof all of the stacks.
static char *find_baseline(const char *folder, const struct batch_job *job)
{
	static const char *const endings[][3] = {
		[SHAPE_STACKS] = {"", ".pb.gz", ".callgrind"},
		[SHAPE_GRAPH] = {"", ".callgrind", ".pb.gz"},
	};
	for (size_t i = 0; i < COUNT_OF(*endings); i++) {
		char *path = mem_printf("%s/%s%s", folder, job->name, endings[job->shape][i]);
		if (!access(path, F_OK))
			return path;
		free(path);
	}
	return NULL;
}

static bool check(const struct batch_plan *plan, struct batch_job *job, struct error *err)
{
	const struct options *options = &plan->options;
	SCOPED_FREE char *baseline = options->baseline ? find_baseline(options->baseline, job) : NULL;
	if (options->baseline && !baseline)
		return fail(err,
			    "%s: there is no baseline %s/%s, nor one ending in .pb.gz or .callgrind; store one with "
			    "batch --to %s",
			    job->path, options->baseline, job->name, job->shape == SHAPE_GRAPH ? "callgrind" : "pprof");
	SCOPED_FREE char *path =
		mem_printf("%s/%s.check.%s", options->output, job->name, report_endings[options->format]);
	SCOPED(gate_deinit) struct gate gate = {0};
	struct options quietly = *options; // the capture's notes have been said
	quietly.quiet = true;
	if (!prepare_output(plan, path, err) ||
	    !check_runs(job->capture, 1, baseline, &plan->rules, &quietly, path, &gate, err))
		return false;
	job->status = status_of(gate.outcome);
	VEC_EACH(finding, &gate.findings)
		if (!job->message && finding->outcome == gate.outcome && gate.outcome != OUTCOME_PASS)
			job->message = mem_printf("%s: %s", finding->subject, finding->message);
	return true;
}

void batch_job_run(const struct batch_plan *plan, struct batch_job *job)
{
	struct error err;
	bool checks = plan->options.baseline || plan->options.rules;
	if (!job->capture || (make_products(plan, job, &err) && (!checks || check(plan, job, &err))))
		return;
	job->status = STATUS_ERROR;
	job->message = mem_printf("%s", err.text);
}

void batch_job_deinit(struct batch_job *job)
{
	free(job->event);
	free(job->unit);
	free(job->hottest);
	free(job->message);
}
