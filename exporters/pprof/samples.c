// The samples of a pprof file, with their labels.
#include "exporters/parts.h"
#include "exporters/pprof/writer.h"

struct context {
	thread_id thread;
	string_id labels;
	uint32_t cpu, flags;
};

struct pprof_rows pprof_group_rows(const struct profile *profile, const struct pprof_locations *locations)
{
	struct pprof_rows rows = {stack_order_of(profile, locations->ids)};
	vec_reserve(&rows.order, profile->samples.rows.len);
	for (size_t i = 0; i < profile->samples.rows.len; i++) {
		const struct sample *row = &profile->samples.rows.at[i];
		struct context context = {row->thread, row->labels, row->cpu, row->flags};
		uint64_t key = pair_key(rows.stacks.place[row->stack],
					keyset_intern(&rows.contexts, &context, sizeof context));
		vec_push(&rows.order, (struct keyed){key, i});
	}
	sort_keyed(rows.order.at, rows.order.len);
	for (size_t i = 0; i < rows.order.len; i++)
		rows.groups += !i || rows.order.at[i].key != rows.order.at[i - 1].key;
	return rows;
}

void pprof_rows_deinit(struct pprof_rows *rows)
{
	stack_order_deinit(&rows->stacks);
	keyset_deinit(&rows->contexts);
	vec_free(&rows->order);
}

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

static void put_task_labels(struct pprof_writer *writer, struct context context)
{
	struct profile *profile = writer->profile;
	struct thread thread = profile->threads.at[context.thread];
	struct process process = profile->processes.at[thread.process];
	string_id unit = profile_string(profile, "count"); // pprof drops a label of 0 that has no unit
	put_text_label(writer, profile_string(profile, "process"), process.name);
	if (process.pid != NO_ID)
		put_number_label(writer, profile_string(profile, "pid"), process.pid, unit, thread.process);
	put_text_label(writer, profile_string(profile, "thread"), thread.name);
	if (thread.tid != NO_ID)
		put_number_label(writer, profile_string(profile, "tid"), thread.tid, unit, context.thread);
	if (context.cpu != NO_CPU)
		put_number_label(writer, profile_string(profile, "cpu"), context.cpu, unit, 0);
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

// The fields of each context, encoded once.
static struct text *encode_contexts(struct pprof_writer *writer, const struct keyset *contexts, struct arena *arena)
{
	struct text *encoded = arena_array(arena, keyset_count(contexts), sizeof *encoded);
	for (size_t id = 0; id < keyset_count(contexts); id++) {
		struct context context;
		memcpy(&context, keyset_key(contexts, id, sizeof context), sizeof context);
		put_task_labels(writer, context);
		put_other_labels(writer, writer->profile->strings.at[context.labels]);
		pprof_integer(writer, PPROF_SAMPLE_FLAGS, stored_flags(context.flags));
		struct text fields = {writer->message.buffer, writer->message.used};
		encoded[id] = (struct text){arena_text(arena, fields), fields.len};
		writer->message.used = 0;
	}
	return encoded;
}

enum { ROWS_PER_PART = 8192 };

struct sample_writer {
	const struct samples *samples;
	const struct pprof_rows *rows;
	const struct pprof_columns *columns;
	const uint32_t *location_ids;
	const struct text *contexts;
};

// A part begins with the first message that begins in its stretch of rows.
static size_t first_row_of(const vec_keyed *order, size_t part)
{
	size_t row = MIN(part * ROWS_PER_PART, order->len);
	while (row && row < order->len && order->at[row].key == order->at[row - 1].key)
		row++;
	return row;
}

static void encode_stack(const struct sample_writer *w, stack_id stack, struct output *out)
{
	const location_id *frames = samples_frames(w->samples, stack);
	out->used = 0;
	for (uint32_t i = 0, depth = samples_depth(w->samples, stack); i < depth; i++)
		put_varint(out, w->location_ids[frames[i]]);
}

static void write_part(const void *context, size_t part, struct output *out)
{
	const struct sample_writer *w = context;
	const struct keyed *order = w->rows->order.at;
	SCOPED_FREE uint64_t *values = mem_zeroed(w->columns->count, sizeof *values);
	SCOPED(output_deinit) struct output message, stack, numbers;
	output_open_memory(&message);
	output_open_memory(&stack);
	output_open_memory(&numbers);
	uint64_t encoded_place = UINT64_MAX;
	for (size_t i = first_row_of(&w->rows->order, part), end = first_row_of(&w->rows->order, part + 1); i < end;
	     i++) {
		const struct sample *row = &w->samples->rows.at[order[i].value],
				    *ahead = &w->samples->rows.at[order[MIN(i + 2 * LOOK_AHEAD, end - 1)].value];
		__builtin_prefetch(&ahead->weight);
		__builtin_prefetch(&ahead->event);
		struct pprof_event_columns of = w->columns->of_event[row->event];
		values[of.cost] += row->weight;
		values[of.count] += of.count == of.cost ? 0 : row->count;
		if (!row->weight)
			put_integer_field(&message, PPROF_SAMPLE_ZERO, of.cost + 1);
		if (i + 1 < end && order[i + 1].key == order[i].key)
			continue;

		if (encoded_place != order[i].key >> 32) {
			encoded_place = order[i].key >> 32;
			stack_order_prefetch(&w->rows->stacks, w->samples, encoded_place);
			encode_stack(w, w->rows->stacks.distinct.at[encoded_place], &stack);
		}
		struct output kept = stack; // writing a field empties its body
		put_nested_field(&message, PPROF_SAMPLE_LOCATION, &kept);
		for (size_t column = 0; column < w->columns->count; column++) {
			put_varint(&numbers, values[column]);
			values[column] = 0;
		}
		put_nested_field(&message, PPROF_SAMPLE_VALUE, &numbers);
		put_text(&message, w->contexts[(uint32_t)order[i].key]);
		put_nested_field(out, PPROF_SAMPLE, &message);
	}
}

void pprof_write_samples(struct pprof_writer *writer, const struct pprof_rows *rows,
			 const struct pprof_columns *columns, const struct pprof_locations *locations)
{
	SCOPED(arena_deinit) struct arena arena = {0};
	struct sample_writer w = {&writer->profile->samples, rows, columns, locations->ids,
				  encode_contexts(writer, &rows->contexts, &arena)};
	output_in_parts(writer->out, rows->order.len / ROWS_PER_PART + 1, write_part, &w);
}
