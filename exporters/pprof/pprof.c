// pprof's protocol buffer format, with what it takes to read the profile back as it was: see model/pprof.h.
#include "analyses/unfold.h"
#include "exporters/exporter.h"
#include "exporters/pprof/writer.h"

// An event gets a second column, before its own, if its sample counts say something that its costs do not.
static struct pprof_columns lay_out_columns(const struct profile *profile)
{
	SCOPED_FREE bool *differs = mem_zeroed(profile->events.len, sizeof *differs);
	VEC_EACH(row, &profile->samples.rows)
		differs[row->event] |= row->count != row->weight;
	struct pprof_columns columns = {mem_alloc(profile->events.len, sizeof *columns.of_event)};
	for (size_t id = 0; id < profile->events.len; id++) {
		columns.of_event[id].count = columns.count;
		columns.count += differs[id] && profile->events.at[id].counts_samples;
		columns.of_event[id].cost = columns.count++;
	}
	return columns;
}

static void write_count_type(struct pprof_writer *writer, string_id event)
{
	struct profile *profile = writer->profile;
	bool alone = profile->events.len == 1 && !text_is(profile->strings.at[event], "samples");
	pprof_text(writer, PPROF_TYPE_NAME,
		   profile_printf(profile, "%s%s", alone ? "" : profile_text(profile, event),
				  alone ? "samples" : "_samples"));
	pprof_text(writer, PPROF_TYPE_UNIT, profile_string(profile, "count"));
	pprof_end_message(writer, PPROF_SAMPLE_TYPE);
}

static void write_types(struct pprof_writer *writer, const struct pprof_columns *columns)
{
	struct profile *profile = writer->profile;
	for (size_t id = 0; id < profile->events.len; id++) {
		const struct event *event = &profile->events.at[id];
		struct pprof_event_columns of = columns->of_event[id];
		if (of.count != of.cost)
			write_count_type(writer, event->name);
		bool in_ns = text_is(profile->strings.at[event->unit], "ns");
		pprof_text(writer, PPROF_TYPE_NAME, event->name);
		pprof_text(writer, PPROF_TYPE_UNIT, in_ns ? profile_string(profile, "nanoseconds") : event->unit);
		for (size_t kind = 0; kind < COUNT_OF(pprof_kinds); kind++)
			pprof_integer(writer, PPROF_TYPE_KIND, pprof_kinds[kind] == event->kind ? kind + 1 : 0);
		pprof_integer(writer, PPROF_TYPE_COUNTS, event->counts_samples ? of.count + 1 : 0);
		pprof_integer(writer, PPROF_TYPE_CPU_TIME, event->cpu_time);
		pprof_integer(writer, PPROF_TYPE_DERIVED, event->derived);
		pprof_integer(writer, PPROF_TYPE_RESTATES, event->restates);
		pprof_text(writer, PPROF_TYPE_DESCRIPTION, event->description);
		pprof_end_message(writer, PPROF_SAMPLE_TYPE);
	}
}

static void write_text_field(struct pprof_writer *writer, unsigned number, string_id text)
{
	put_integer_field(writer->out, number, pprof_index(writer, text));
}

static void write_header(struct pprof_writer *writer, string_id chosen_event, size_t rows)
{
	struct profile *profile = writer->profile;
	write_text_field(writer, PPROF_COMMENT, profile_printf(profile, PPROF_VERSION_COMMENT "%d", PPROF_VERSION));
	if (profile->partial)
		write_text_field(writer, PPROF_COMMENT, profile_string(profile, PPROF_PARTIAL_COMMENT));
	if (profile->estimated)
		write_text_field(writer, PPROF_COMMENT, profile_string(profile, PPROF_ESTIMATED_COMMENT));
	write_text_field(writer, PPROF_DEFAULT_TYPE, chosen_event);
	put_integer_field(writer->out, PPROF_DURATION, profile->duration == NO_TIME ? 0 : profile->duration);

	pprof_integer(writer, PPROF_CAPTURE_ROWS, rows);
	pprof_integer(writer, PPROF_CAPTURE_SAMPLES, profile->sample_count + 1);
	pprof_integer(writer, PPROF_CAPTURE_LOST, profile->lost + 1);
	pprof_integer(writer, PPROF_CAPTURE_CPUS, profile->cpu_count);
	pprof_text(writer, PPROF_CAPTURE_DEFAULT_EVENT, profile->default_event);
	pprof_text(writer, PPROF_CAPTURE_COMMAND, profile->command);
	pprof_integer(writer, PPROF_CAPTURE_HAS_STACKS, (profile->has & WITH_STACKS) != 0);
	pprof_integer(writer, PPROF_CAPTURE_ROOTS_UNCHECKED, profile->roots_unchecked);
	pprof_integer(writer, PPROF_CAPTURE_ALL_CPUS, profile->all_cpus);
	pprof_integer(writer, PPROF_CAPTURE_SOME_CPUS_CHOSEN, profile->some_cpus_chosen);
	pprof_text(writer, PPROF_CAPTURE_STACK_ADVICE, profile->stack_advice);
	pprof_end_message(writer, PPROF_CAPTURE);
}

static void write_formulas(struct pprof_writer *writer)
{
	VEC_EACH(formula, &writer->profile->formulas) {
		VEC_EACH(term, &formula->terms) {
			pprof_text(writer, PPROF_TERM_FORMULA, formula->name);
			pprof_integer(writer, PPROF_TERM_EVENT, term->event);
			pprof_integer(writer, PPROF_TERM_FACTOR, (uint64_t)term->factor);
			pprof_end_message(writer, PPROF_TERM);
		}
	}
}

static void write_machine(struct pprof_writer *writer)
{
	VEC_EACH(fact, &writer->profile->facts) {
		pprof_text(writer, PPROF_FACT_NAME, fact->name);
		pprof_text(writer, PPROF_FACT_VALUE, fact->value);
		pprof_end_message(writer, PPROF_FACT);
	}
	VEC_EACH(processor, &writer->profile->processors) {
		pprof_integer(writer, PPROF_PROCESSOR_CORE, processor->core + 1);
		pprof_integer(writer, PPROF_PROCESSOR_SOCKET, processor->socket + 1);
		pprof_integer(writer, PPROF_PROCESSOR_NODE, processor->node + 1);
		pprof_text(writer, PPROF_PROCESSOR_TYPE, processor->type);
		pprof_end_message(writer, PPROF_PROCESSOR);
	}
}

// The file has no calls, so a function that only they mention needs a row without cost to stay in it.
static void keep_called_functions(struct profile *profile, event_id event)
{
	if (!profile->arcs.len || !(profile->has & WITH_CALLS))
		return;
	SCOPED_FREE bool *present = mem_zeroed(profile->functions.len, sizeof *present);
	VEC_EACH(frame, &profile->samples.frames)
		present[profile->locations.at[*frame].function] = true;
	VEC_EACH(arc, &profile->arcs) {
		function_id callee = profile->locations.at[arc->callee].function;
		if (!present[callee])
			profile_add_cost(profile, arc->callee, arc->thread, event, (struct tally){0});
		present[callee] = true;
	}
}

static bool pprof_write(struct profile *profile, const struct export_options *options, struct output *out,
			struct error *err)
{
	VEC_EACH(event, &profile->events)
		if (MAX(event->total.cost, event->total.samples) > INT64_MAX)
			return fail(err,
				    "the total of `%s` is more than pprof's signed 64 bits hold; convert to "
				    "callgrind instead",
				    profile_text(profile, event->name));
	unfold_graph(profile);
	keep_called_functions(profile, options->event);
	struct pprof_columns columns = lay_out_columns(profile);
	SCOPED(pprof_locations_deinit)
	struct pprof_locations locations = pprof_number_locations(profile, options->instructions);
	SCOPED(pprof_rows_deinit) struct pprof_rows rows = pprof_group_rows(profile, &locations);

	output_use_gzip(out);
	SCOPED(pprof_writer_deinit) struct pprof_writer writer;
	pprof_writer_init(&writer, profile, out);
	write_header(&writer, profile->events.at[options->event].name, rows.groups);
	write_types(&writer, &columns);
	write_formulas(&writer);
	write_machine(&writer);
	pprof_write_code(&writer, &locations);
	pprof_write_samples(&writer, &rows, &columns, &locations);
	free(columns.of_event);
	return true;
}

static unsigned pprof_needs(const struct export_options *options)
{
	return WITH_STACKS | WITH_THREADS | WITH_CPUS | WITH_LABELS | WITH_FILES | WITH_LINES | WITH_INLINES |
	       WITH_ALL_EVENTS | (options->instructions ? WITH_ADDRESSES : 0U);
}

const struct exporter pprof_exporter = {
	.name = "pprof",
	.summary = "pprof protocol buffers; also the baseline to keep for `diff` and `check`",
	.file_names = "*.pb *.pprof",
	.extension = "pb.gz",
	.needs = pprof_needs,
	.write = pprof_write,
	.shows_two_sides = true,
};
