// The samples of a pprof file, with their labels.
#include "exporters/pprof/writer.h"

struct group_key {
	stack_id stack;
	thread_id thread;
	string_id labels;
	uint32_t cpu, flags;
};

struct pprof_rows pprof_group_rows(const struct profile *profile)
{
	struct pprof_rows rows = {0};
	SCOPED(keyset_deinit) struct keyset groups = {0};
	for (size_t i = 0; i < profile->samples.rows.len; i++) {
		const struct sample *row = &profile->samples.rows.at[i];
		struct group_key key = {row->stack, row->thread, row->labels, row->cpu, row->flags};
		size_t group = profile->events.len == 1 ? i : keyset_intern(&groups, &key, sizeof key);
		rows.groups = MAX(rows.groups, group + 1);
		vec_push(&rows.order, (struct keyed){group, i});
	}
	sort_keyed(rows.order.at, rows.order.len);
	return rows;
}

enum label_key { KEY_PROCESS, KEY_PID, KEY_THREAD, KEY_TID, KEY_CPU, KEY_COUNT };

struct sample_writer {
	struct pprof_writer *writer;
	string_id keys[KEY_COUNT];
	string_id unit; // of numbers: pprof drops a label of 0 that has none
};

static void put_text_label(struct pprof_writer *writer, string_id key, string_id text)
{
	if (!text)
		return;
	put_integer_field(&writer->inner, PPROF_LABEL_KEY, pprof_index(writer, key));
	put_integer_field(&writer->inner, PPROF_LABEL_TEXT, pprof_index(writer, text));
	put_nested_field(&writer->message, PPROF_SAMPLE_LABEL, &writer->inner);
}

static void put_number_label(struct pprof_writer *writer, string_id key, uint64_t number, string_id unit,
			     uint32_t lifetime)
{
	put_integer_field(&writer->inner, PPROF_LABEL_KEY, pprof_index(writer, key));
	put_integer_field(&writer->inner, PPROF_LABEL_NUMBER, number);
	put_integer_field(&writer->inner, PPROF_LABEL_UNIT, pprof_index(writer, unit));
	put_integer_field(&writer->inner, PPROF_LABEL_LIFETIME, lifetime);
	put_nested_field(&writer->message, PPROF_SAMPLE_LABEL, &writer->inner);
}

static void put_task_labels(const struct sample_writer *samples, const struct sample *row)
{
	struct pprof_writer *writer = samples->writer;
	struct thread thread = writer->profile->threads.at[row->thread];
	struct process process = writer->profile->processes.at[thread.process];
	put_text_label(writer, samples->keys[KEY_PROCESS], process.name);
	if (process.pid != NO_ID)
		put_number_label(writer, samples->keys[KEY_PID], process.pid, samples->unit, thread.process);
	put_text_label(writer, samples->keys[KEY_THREAD], thread.name);
	if (thread.tid != NO_ID)
		put_number_label(writer, samples->keys[KEY_TID], thread.tid, samples->unit, row->thread);
	if (row->cpu != NO_CPU)
		put_number_label(writer, samples->keys[KEY_CPU], row->cpu, samples->unit, 0);
}

// Heap profiles give the size of their blocks as the number `bytes`, which pprof's graphs show.
static void put_other_labels(struct pprof_writer *writer, struct text lines)
{
	while (lines.len) {
		struct text value = text_cut(&lines, '\n'), name = text_cut(&value, '='), digits = value;
		string_id key = profile_intern(writer->profile, name);
		uint64_t number;
		if (text_is(name, "bytes") && text_take_decimal(&digits, &number) && !digits.len && number <= INT64_MAX)
			put_number_label(writer, key, number, key, 0);
		else
			put_text_label(writer, key, profile_intern(writer->profile, value));
	}
}

static uint64_t stored_flags(uint32_t flags)
{
	uint64_t stored = 0;
	for (size_t bit = 0; bit < COUNT_OF(pprof_flags); bit++)
		stored |= (uint64_t)((flags & pprof_flags[bit]) != 0) << bit;
	return stored;
}

static void write_sample(const struct sample_writer *samples, const struct sample *row, const uint32_t *location_ids,
			 const uint64_t *values, size_t value_count)
{
	struct pprof_writer *writer = samples->writer;
	const struct samples *all = &writer->profile->samples;
	const location_id *frames = samples_frames(all, row->stack);
	for (uint32_t i = 0, depth = samples_depth(all, row->stack); i < depth; i++)
		put_varint(&writer->inner, location_ids[frames[i]]);
	put_nested_field(&writer->message, PPROF_SAMPLE_LOCATION, &writer->inner);
	for (size_t i = 0; i < value_count; i++)
		put_varint(&writer->inner, values[i]);
	put_nested_field(&writer->message, PPROF_SAMPLE_VALUE, &writer->inner);
	put_task_labels(samples, row);
	put_other_labels(writer, writer->profile->strings.at[row->labels]);
	pprof_integer(writer, PPROF_SAMPLE_FLAGS, stored_flags(row->flags));
	pprof_end_message(writer, PPROF_SAMPLE);
}

void pprof_write_samples(struct pprof_writer *writer, const struct pprof_rows *rows,
			 const struct pprof_columns *columns, const uint32_t *location_ids)
{
	static const char *const keys[KEY_COUNT] = {"process", "pid", "thread", "tid", "cpu"};
	struct profile *profile = writer->profile;
	struct sample_writer samples = {writer, .unit = profile_string(profile, "count")};
	for (size_t i = 0; i < KEY_COUNT; i++)
		samples.keys[i] = profile_string(profile, keys[i]);

	SCOPED_FREE uint64_t *values = mem_zeroed(columns->count, sizeof *values);
	for (size_t i = 0; i < rows->order.len; i++) {
		const struct sample *row = &profile->samples.rows.at[rows->order.at[i].value];
		struct pprof_event_columns of = columns->of_event[row->event];
		values[of.cost] += row->weight;
		values[of.count] += of.count == of.cost ? 0 : row->count;
		if (i + 1 < rows->order.len && rows->order.at[i + 1].key == rows->order.at[i].key)
			continue;
		write_sample(&samples, row, location_ids, values, columns->count);
		memset(values, 0, columns->count * sizeof *values);
	}
}
