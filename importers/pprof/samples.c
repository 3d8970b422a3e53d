// The sample types and samples of a pprof file. A sample has a value for each type: we call these columns.
#include "importers/pprof/labels.h"

struct column {
	struct event event;
	size_t counts; // the column that counts this one's samples, plus one
	bool only_counts; // it is no event
	bool negative; // somewhere; the model has no costs below zero
	bool zero_is_a_row; // in the current sample, as for a line that never ran
	event_id id;
};

struct sample_reader {
	struct pprof_reader *reader;
	VEC(struct column) columns;

	// Of the current sample:
	vec_u64 values;
	vec_u32 frames;
	struct pprof_labels labels;
};

static struct column column_from(struct pprof_reader *reader, struct cursor message)
{
	struct profile *profile = reader->profile;
	struct pprof_record record = pprof_record(reader, message);
	uint64_t kind = pprof_field(&record, PPROF_TYPE_KIND);
	struct column column = {
		.event.name = pprof_string(reader, &record, PPROF_TYPE_NAME),
		.event.unit = pprof_string(reader, &record, PPROF_TYPE_UNIT),
		.event.description = pprof_string(reader, &record, PPROF_TYPE_DESCRIPTION),
		.event.cpu_time = pprof_field(&record, PPROF_TYPE_CPU_TIME),
		.event.derived = pprof_field(&record, PPROF_TYPE_DERIVED),
		.event.restates = pprof_field(&record, PPROF_TYPE_RESTATES),
		.counts = pprof_field(&record, PPROF_TYPE_COUNTS),
		.only_counts = !kind,
	};
	if (kind > COUNT_OF(pprof_kinds) || column.counts > reader->types.len)
		pprof_damaged(reader, record.offset, "this sample type has an impossible kind or count column");
	else if (kind)
		column.event.kind = pprof_kinds[kind - 1];
	if (text_is(profile->strings.at[column.event.unit], "nanoseconds"))
		column.event.unit = profile_string(profile, "ns");
	return column;
}

// Other writers say by names alone what a column is. perf_data_converter puts EVENT_sample before each EVENT_event.
static void infer_columns(struct sample_reader *samples)
{
	const struct profile *profile = samples->reader->profile;
	size_t counts = 0;
	for (size_t i = 0; i < samples->columns.len; i++) {
		struct column *column = &samples->columns.at[i];
		struct text name = profile->strings.at[column->event.name];
		if (text_is(name, "samples") || text_is(name, "sample") || text_ends(name, "_sample"))
			counts = i + 1;
		column->counts = counts;
		column->only_counts = false;
		column->event.cpu_time = text_is(name, "cpu") && text_is(profile->strings.at[column->event.unit], "ns");
	}
}

static void read_columns(struct sample_reader *samples)
{
	struct pprof_reader *reader = samples->reader;
	bool described = false;
	VEC_EACH(message, &reader->types) {
		struct column column = column_from(reader, *message);
		if (!column.event.name)
			column.event.name = profile_printf(reader->profile, "value%zu", samples->columns.len + 1);
		described |= !column.only_counts;
		vec_push(&samples->columns, column);
	}
	if (!described)
		infer_columns(samples);
}

static void read_values(struct sample_reader *samples, struct cursor message)
{
	size_t offset = message.pos;
	samples->values.len = 0;
	for (struct protobuf_field field; protobuf_next(&message, &field);) {
		while (field.number == PPROF_SAMPLE_VALUE && cursor_left(&field.body))
			vec_push(&samples->values, cursor_varint(&field.body));
		message.failed |= field.body.failed;
	}
	if (message.failed)
		pprof_damaged(samples->reader, offset, "this sample has a malformed field");
	else if (samples->values.len != samples->columns.len)
		pprof_damaged(samples->reader, offset, "this sample has %zu values for %zu sample types",
			      samples->values.len, samples->columns.len);
}

// Calls `visit` on each Sample message, with its values read.
static void each_sample(struct sample_reader *samples, void (*visit)(struct sample_reader *, struct cursor))
{
	struct pprof_reader *reader = samples->reader;
	struct cursor file = reader->whole;
	input_rewind(reader->in);
	for (struct protobuf_field field; !reader->failed && protobuf_next(&file, &field);) {
		if (field.number != PPROF_SAMPLE)
			continue;
		read_values(samples, field.body);
		if (!reader->failed)
			visit(samples, field.body);
		input_consumed(reader->in, field.start);
	}
}

static void find_negatives(struct sample_reader *samples, __attribute__((unused)) struct cursor message)
{
	for (size_t i = 0; i < samples->columns.len; i++)
		samples->columns.at[i].negative |= (int64_t)samples->values.at[i] < 0;
}

// Go's delta heap profiles are still of use without their in-use columns, which can be negative.
static void add_events(struct sample_reader *samples)
{
	struct pprof_reader *reader = samples->reader;
	struct profile *profile = reader->profile;
	string_id chosen = pprof_string(reader, &reader->header, PPROF_DEFAULT_TYPE);
	VEC_EACH(column, &samples->columns) {
		if (column->negative) {
			profile_note(profile,
				     "`%s` is left out because it has negative values, as a difference of two profiles "
				     "does; give both profiles to `profkit diff`",
				     profile_text(profile, column->event.name));
			profile_count_skipped(profile, "sample types with negative values", 1);
		}
		if (column->negative || column->only_counts)
			continue;
		if (column->counts && samples->columns.at[column->counts - 1].negative)
			column->counts = 0;
		column->event.counts_samples = column->counts;
		column->id = profile_add_event(profile, column->event);
		if (!chosen || profile->default_event != chosen)
			profile->default_event = column->event.name;
	}
	if (!profile->events.len && samples->columns.len && !reader->failed)
		reader->failed = !fail(reader->err,
				       "%s: it has negative values, as a difference of two profiles does; give both "
				       "profiles to `profkit diff`",
				       reader->in->path);
}

static void read_frames(struct sample_reader *samples, struct cursor ids)
{
	struct pprof_reader *reader = samples->reader;
	size_t most = reader->profile->needs & WITH_STACKS ? SIZE_MAX : 1, offset = ids.pos;
	vec_reserve(&samples->frames, cursor_left(&ids));
	while (samples->frames.len < most && cursor_left(&ids)) {
		uint64_t id = cursor_varint(&ids), location = map_get(&reader->location_of, id);
		if (!location)
			pprof_missing(reader, offset, "location", id);
		samples->frames.at[samples->frames.len++] = location ? (location_id)(location - 1) : 0;
	}
}

static uint32_t model_flags(uint64_t stored)
{
	uint32_t flags = 0;
	for (size_t bit = 0; bit < COUNT_OF(pprof_flags); bit++)
		flags |= stored >> bit & 1 ? pprof_flags[bit] : 0;
	return flags;
}

static void add_sample(struct sample_reader *samples, struct cursor message)
{
	struct profile *profile = samples->reader->profile;
	struct sample sample = SAMPLE_INIT;
	samples->frames.len = 0;
	for (struct protobuf_field field; protobuf_next(&message, &field);) {
		if (field.number == PPROF_SAMPLE_LOCATION)
			read_frames(samples, field.body);
		else if (field.number == PPROF_SAMPLE_LABEL)
			pprof_labels_add(&samples->labels, field.body);
		else if (field.number == PPROF_SAMPLE_FLAGS && samples->reader->ours)
			sample.flags = model_flags(field.value);
		else if (field.number == PPROF_SAMPLE_ZERO && samples->reader->ours &&
			 field.value - 1 < samples->columns.len)
			samples->columns.at[field.value - 1].zero_is_a_row = true;
	}
	pprof_labels_apply(&samples->labels, &sample);
	sample.stack = profile_stack(profile, samples->frames.at, samples->frames.len);
	if (!samples->reader->ours &&
	    profile->modules.at[profile->locations.at[profile_leaf(profile, &sample)].module].kernel)
		sample.flags |= SAMPLE_KERNEL;

	for (size_t i = 0; i < samples->columns.len; i++) {
		struct column *column = &samples->columns.at[i];
		if (column->negative || column->only_counts)
			continue;
		sample.event = column->id;
		sample.weight = samples->values.at[i];
		sample.count = column->counts ? samples->values.at[column->counts - 1] : 0;
		if (sample.weight || sample.count || column->zero_is_a_row)
			profile_add_sample(profile, sample);
		column->zero_is_a_row = false;
	}
}

// Columns that share a count column describe the same samples.
static void count_samples(const struct sample_reader *samples)
{
	struct profile *profile = samples->reader->profile;
	size_t last = 0;
	VEC_EACH(column, &samples->columns) {
		if (column->negative || column->only_counts || column->event.derived || column->counts <= last)
			continue;
		profile->sample_count = last ? profile->sample_count : 0;
		profile_sum(profile, &profile->sample_count, profile->events.at[column->id].total.samples);
		last = column->counts;
	}
}

void pprof_read_samples(struct pprof_reader *reader)
{
	struct sample_reader samples = {.reader = reader, .labels.reader = reader};
	if (reader->types.len > 2 * LIMIT_EVENTS)
		pprof_damaged(reader, 0, "it has more than the limit of %u sample types", LIMIT_EVENTS);
	else
		read_columns(&samples);
	each_sample(&samples, find_negatives);
	if (!reader->failed) {
		add_events(&samples);
		each_sample(&samples, add_sample);
		count_samples(&samples);
	}
	vec_free(&samples.columns);
	vec_free(&samples.values);
	vec_free(&samples.frames);
	pprof_labels_deinit(&samples.labels);
}
