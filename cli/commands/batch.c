#include <libxml/parser.h>

#include "cli/batch_job.h"
#include "cli/batch_names.h"
#include "cli/messages.h"
#include "cli/present.h"
#include "importers/symbols/cache.h"
#include "model/base/file.h"
#include "model/base/parallel.h"
#include "model/units.h"

struct batch {
	struct batch_plan plan;
	struct captures captures;
	VEC(struct batch_job) jobs;
	uint64_t shard, shard_count;
	struct progress *progress;
	struct arena arena;
};

static void batch_deinit(struct batch *batch)
{
	VEC_EACH(job, &batch->jobs)
		batch_job_deinit(job);
	vec_free(&batch->jobs);
	vec_free(&batch->plan.products);
	rules_deinit(&batch->plan.rules);
	map_deinit(&batch->plan.input_files);
	captures_deinit(&batch->captures);
	arena_deinit(&batch->arena);
}

static bool add_product(struct batch *batch, const char *name, bool is_export, struct error *err)
{
	const struct options *options = &batch->plan.options;
	struct product product = {0};
	struct export_options export;
	if (is_export) {
		if (!find_exporter(name, &product.exporter, err) || !options_for_export(options, &export, err))
			return false;
		product.needs = product.exporter->needs(&export);
	} else {
		product.command = command_named(name);
		if (!product.command || !product.command->view)
			return fail(err, "--report cannot be %s; choose from info, top, calls, tree, cpus, annotate",
				    name);
		if (!product.command->needs(options, &product.needs, err))
			return false;
	}
	vec_push(&batch->plan.products, product);
	return true;
}

static bool add_products(struct batch *batch, const vec_string *lists, bool are_exports, struct error *err)
{
	VEC_EACH(list, lists)
		for (struct text rest = text_of(*list); rest.len;)
			if (!add_product(batch, arena_text(&batch->arena, text_cut(&rest, ',')), are_exports, err))
				return false;
	return true;
}

static bool make_plan(struct batch *batch, struct error *err)
{
	const struct options *options = &batch->plan.options;
	struct text shard = text_of(options->shard ? options->shard : "1/1");
	if (!options->output || !strcmp(options->output, "-"))
		return fail(err, "batch needs a folder for its results; give one with -o");
	if (!text_take_decimal(&shard, &batch->shard) || !text_eat(&shard, "/") ||
	    !text_take_decimal(&shard, &batch->shard_count) || shard.len || !batch->shard ||
	    batch->shard > batch->shard_count)
		return fail(err, "--shard cannot be %s; write I/N, with I from 1 to N", options->shard);
	VEC_EACH(input, &options->inputs)
		if (!strcmp(*input, "-"))
			return fail(err, "batch reads files and folders, not standard input; save it first");
	return add_products(batch, &options->to, true, err) && add_products(batch, &options->reports, false, err) &&
	       load_rules(options, &batch->plan.rules, err) &&
	       make_folders_for(arena_printf(&batch->arena, "%s/", options->output), err);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct batch_job *)a)->name, ((const struct batch_job *)b)->name);
}

// Every shard finds and names all the captures, and then takes its turn of them.
static void find_jobs(struct batch *batch)
{
	struct captures *captures = &batch->captures;
	captures->excluded = batch->plan.options.output;
	captures_find(&batch->plan.options.inputs, CAPTURES_APART, &batch->plan.options.request, captures);
	SCOPED_VEC vec_string names = batch_names(captures, &batch->arena);
	SCOPED_VEC VEC(struct batch_job) all = {0};
	VEC_EACH(capture, &captures->found) {
		const char *name = names.at[all.len];
		vec_push(&all, (struct batch_job){capture, capture->name, name});
		VEC_EACH(in, &capture->inputs)
			*map_at(&batch->plan.input_files, file_identity(in->path)) = 1;
	}
	VEC_EACH(rejected, &captures->rejected) {
		const char *name = names.at[all.len];
		vec_push(&all,
			 (struct batch_job){NULL, rejected->name, name, STATUS_ERROR, .message = rejected->why.text});
	}
	vec_sort(&all, by_name);
	for (size_t i = 0; i < all.len; i++) {
		if (i % batch->shard_count != batch->shard - 1)
			continue;
		all.at[i].message = all.at[i].message ? mem_printf("%s", all.at[i].message) : NULL;
		vec_push(&batch->jobs, all.at[i]);
	}
}

static void run_job(void *context, size_t job)
{
	struct batch *batch = context;
	batch_job_run(&batch->plan, &batch->jobs.at[job]);
	progress_add(batch->progress, 1);
}

static void run_jobs(struct batch *batch)
{
	struct request *request = &batch->plan.options.request;
	unsigned jobs = request->jobs;
	batch->progress = request->progress;
	request->progress = NULL;
	request->jobs = (unsigned)MAX(jobs / MAX(batch->jobs.len, 1), 1);
	request->symbol_cache = symbol_cache_create(SYMBOL_CACHE_BYTES);
	xmlInitParser(); // not safe to leave to the threads
	progress_begin(batch->progress, "captures", batch->jobs.len);
	parallel_for(jobs, batch->jobs.len, run_job, batch);
	symbol_cache_destroy(request->symbol_cache);
}

static const char *status_name(enum status status, bool checked)
{
	static const char *const names[] = {"pass", "regression", "error", "inconclusive"};
	return status == STATUS_DONE && !checked ? "ok" : names[status];
}

static enum status worst_status(const struct batch *batch)
{
	static const int severity[] = {
		[STATUS_DONE] = 0, [STATUS_INCONCLUSIVE] = 1, [STATUS_REGRESSION] = 2, [STATUS_ERROR] = 3};
	enum status worst = STATUS_DONE;
	VEC_EACH(job, &batch->jobs)
		worst = severity[job->status] > severity[worst] ? job->status : worst;
	return worst;
}

static void summarise(const struct batch *batch, struct report *report)
{
	static const struct column columns[] = {
		{"status", "Status"},
		{"capture", NULL},
		{"name", "Capture"},
		{"format", "Format"},
		{"event", "Event"},
		{"unit", NULL},
		{"total", NULL, VALUE_COUNT},
		{NULL, "Total"},
		{"samples", NULL, VALUE_COUNT},
		{"lost", NULL, VALUE_COUNT},
		{"hottest", "Hottest", VALUE_NAME},
		{"message", NULL},
	};
	bool checked = batch->plan.options.baseline || batch->plan.options.rules;
	const char *verdict = status_name(worst_status(batch), checked);
	report->heading = arena_printf(&report->arena, "%s capture%s: %s", figure_count(batch->jobs.len).text,
				       batch->jobs.len == 1 ? "" : "s", verdict);
	report_add_field(report, NULL, (struct column){"verdict"}, cell_text(verdict));
	struct table *table = report_add_table(report, "rows", "");
	vec_append(&table->columns, columns, COUNT_OF(columns));
	VEC_EACH(job, &batch->jobs) {
		const char *total =
			job->unit ? arena_printf(&report->arena, "%s", figure_cost(job->total.number, job->unit).text)
				  : NULL;
		const struct cell row[COUNT_OF(columns)] = {
			cell_text(status_name(job->status, checked)),
			cell_text(job->path),
			cell_text(job->name),
			cell_text(job->format),
			cell_text(job->event),
			cell_text(job->unit),
			job->total,
			cell_text(total),
			job->samples,
			job->lost,
			cell_text(job->hottest),
			cell_text(job->message),
		};
		table_set_look(table, (struct row_look){.style = job->status == STATUS_DONE ? ROW_PLAIN : ROW_BAD});
		vec_append(&table->cells, row, COUNT_OF(row));
		if (job->status == STATUS_ERROR)
			say("%s", job->message);
		else if (job->message)
			report_remark(report, "%s: %s", job->name, job->message);
	}
	if (batch->captures.passed_over)
		report_remark(report, "Passed over: %zu files that are no profiles.", batch->captures.passed_over);
}

// Shards may share a folder, so each also keeps a summary under a name of its own.
static bool write_summaries(struct batch *batch, const struct report *report, struct error *err)
{
	struct options options = batch->plan.options;
	const char *shard = arena_printf(&batch->arena, "-%" PRIu64 "-of-%" PRIu64, batch->shard, batch->shard_count);
	for (int file = 0; file < (options.shard ? 4 : 2); file++) {
		options.format = file % 2 ? FORMAT_JSON : FORMAT_CSV;
		const char *path = arena_printf(&batch->arena, "%s/summary%s.%s", options.output, file < 2 ? "" : shard,
						file % 2 ? "json" : "csv");
		if (!write_report(report, &options, path, err))
			return false;
	}
	return options.quiet || write_report(report, &batch->plan.options, NULL, err);
}

static enum status batch_run(const struct options *options, struct error *err)
{
	SCOPED(batch_deinit) struct batch batch = {.plan.options = *options};
	if (!make_plan(&batch, err))
		return STATUS_ERROR;
	find_jobs(&batch);
	run_jobs(&batch);
	SCOPED(report_deinit) struct report report = {0};
	summarise(&batch, &report);
	return write_summaries(&batch, &report, err) ? worst_status(&batch) : STATUS_ERROR;
}

const struct command batch_command = {
	"batch",   "PATH... -o DIR", "many captures, each on its own, in parallel, with one summary",
	FOR_BATCH, batch_run,
};
