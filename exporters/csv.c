// One row for each sample; for a graph, one for each place with self cost.
#include "analyses/keys.h"
#include "exporters/report/writers.h"

static const struct column columns[] = {
	{"time", NULL, VALUE_COUNT},    {"cpu", NULL, VALUE_ID},       {"pid", NULL, VALUE_ID},
	{"process", NULL, VALUE_TEXT},  {"tid", NULL, VALUE_ID},       {"thread", NULL, VALUE_TEXT},
	{"event", NULL, VALUE_TEXT},    {"weight", NULL, VALUE_COUNT}, {"samples", NULL, VALUE_COUNT},
	{"function", NULL, VALUE_TEXT}, {"module", NULL, VALUE_TEXT},  {"file", NULL, VALUE_TEXT},
	{"line", NULL, VALUE_ID},       {"stack", NULL, VALUE_TEXT},
};

static unsigned csv_needs(const struct export_options *options)
{
	(void)options;
	return WITH_STACKS | WITH_THREADS | WITH_CPUS | WITH_TIMES | WITH_FILES | WITH_LINES | WITH_ALL_EVENTS;
}

// Outermost first, with semicolons between.
static const char *stack_text(const struct profile *profile, stack_id stack, vec_char *text)
{
	const location_id *frames = samples_frames(&profile->samples, stack);
	text->len = 0;
	for (size_t i = samples_depth(&profile->samples, stack); i--;) {
		struct text name = profile->strings.at[profile_function_at(profile, frames[i])->name];
		vec_append(text, name.ptr, name.len);
		vec_push(text, i ? ';' : '\0');
	}
	return text->at;
}

static bool csv_write(struct profile *profile, const struct export_options *options, struct output *out,
		      struct error *err)
{
	(void)err;
	const struct table table = {.columns = {(struct column *)columns, COUNT_OF(columns)}};
	bool has_stacks = profile->shape == SHAPE_STACKS && profile->has & WITH_STACKS;
	uint64_t start = profile->start == NO_TIME ? 0 : profile->start;
	SCOPED_VEC vec_char stack = {0};
	csv_write_header(&table, options->csv, out);
	VEC_EACH(sample, &profile->samples.rows) {
		const struct event *event = &profile->events.at[sample->event];
		if (event->restates)
			continue;
		location_id leaf = profile_leaf(profile, sample);
		const struct thread *thread = &profile->threads.at[sample->thread];
		const struct process *process = &profile->processes.at[thread->process];
		const struct cell row[COUNT_OF(columns)] = {
			sample->time == NO_TIME ? UNKNOWN_CELL : cell_change(start, sample->time),
			cell_if(sample->cpu != NO_CPU, sample->cpu),
			cell_if(process->pid != NO_ID, process->pid),
			cell_string(profile, process->name),
			cell_if(thread->tid != NO_ID, thread->tid),
			cell_string(profile, thread->name),
			cell_string(profile, event->name),
			cell_number(sample->weight),
			cell_if(event->counts_samples, sample->count),
			cell_string(profile, profile_function_at(profile, leaf)->name),
			cell_string(profile, module_name_at(profile, leaf)),
			cell_string(profile, file_at(profile, leaf)),
			cell_if(profile->locations.at[leaf].line, profile->locations.at[leaf].line),
			cell_text(has_stacks ? stack_text(profile, sample->stack, &stack) : NULL),
		};
		csv_write_row(&table, row, options->csv, out);
	}
	return true;
}

const struct exporter csv_exporter = {
	.name = "csv",
	.summary = "one row for each sample, for spreadsheets and data frames",
	.file_names = "*.csv",
	.extension = "csv",
	.needs = csv_needs,
	.write = csv_write,
};
