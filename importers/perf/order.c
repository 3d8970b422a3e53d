#include "importers/perf/order.h"

#include "importers/perf/sample.h"

enum {
	BATCH_BYTES = 2 << 20,
	MOST_BYTES_WITHOUT_MARKER = 32 << 20,
	SURVEY_STEP_BITS = 17, // a survey notes one time for each 128 KiB of records
};

struct source {
	struct perf_stream stream;
	uint64_t bytes; // of the records so far, unpacked
	uint64_t last_time, latest;
	vec_u64 earliest_from; // by survey step
	size_t held_offset;
};

void perf_record_order_init(struct record_order *order, const struct recording *recording)
{
	*order = (struct record_order){.recording = recording};
	VEC_EACH(span, &recording->spans)
		vec_push(&order->sources, (struct source){.stream = perf_stream_over(recording, span)});
}

// Maps and tasks that were there before recording began have the time 0. Any other record without a time stays with
// the one before it, and where only samples have times the file's order stands.
static inline uint64_t time_for_order(const struct perf_events *events, struct source *source,
				      const struct record *record)
{
	const struct perf_event *event = perf_event_of(events, record);
	uint64_t time = event && events->all.at[0].has_trailer ? perf_record_time(record, event) : NO_TIME;
	if (time && time != NO_TIME)
		source->last_time = time;
	return !time && record_describes_tasks(record->type) ? 0 : source->last_time;
}

static vec_u64 survey_span(const struct recording *recording, const struct record_span *span)
{
	struct source scout = {.stream = perf_stream_over(recording, span)};
	vec_u64 earliest = {0};
	for (struct record record; perf_stream_next(&scout.stream, &record); scout.bytes += record.body.end) {
		if (record.type >= RECORD_FIRST_OF_TOOL)
			continue;
		uint64_t time = time_for_order(&recording->events, &scout, &record);
		if (earliest.len <= scout.bytes >> SURVEY_STEP_BITS) {
			while (earliest.len <= scout.bytes >> SURVEY_STEP_BITS)
				vec_push(&earliest, NO_TIME);
			perf_stream_reuse(&scout.stream, &scout.stream.filled);
			input_consumed(span->in, scout.stream.file.pos);
		}
		vec_last(&earliest) = MIN(vec_last(&earliest), time);
	}
	for (size_t step = earliest.len; step > 1; step--)
		earliest.at[step - 2] = MIN(earliest.at[step - 2], earliest.at[step - 1]);
	perf_stream_deinit(&scout.stream);
	input_release(span->in, span->end);
	input_rewind(span->in);
	return earliest;
}

static void survey(struct record_order *order)
{
	const struct recording *recording = order->recording;
	uint64_t total = 0;
	for (size_t i = 0; i < order->sources.len; i++) {
		order->sources.at[i].earliest_from = survey_span(recording, &recording->spans.at[i]);
		total += recording->spans.at[i].end;
	}
	progress_begin(recording->want->progress, "reading", total);
	order->surveyed = true;
}

static uint64_t earliest_to_come(const struct source *source)
{
	size_t step = source->bytes >> SURVEY_STEP_BITS;
	return step < source->earliest_from.len ? source->earliest_from.at[step] : NO_TIME;
}

// The open source that is furthest behind, or NULL. After a survey, that also tells how far the order is known.
static struct source *next_source(struct record_order *order)
{
	struct source *next = NULL;
	VEC_EACH(source, &order->sources)
		if (source->stream.state == STREAM_OPEN && (!next || earliest_to_come(source) < earliest_to_come(next)))
			next = source;
	if (!next || order->surveyed)
		order->safe_time = next ? earliest_to_come(next) : NO_TIME;
	return next;
}

static bool needs_survey(const struct record_order *order)
{
	if (order->surveyed)
		return false;
	if (order->sources.len > 1)
		return true;
	const struct source *only = order->sources.at;
	// What describes the start, if it did not come first, may be at the end, as --tail-synthesize leaves it.
	return order->seen_marker ? only->latest && !order->seen_start : only->bytes > MOST_BYTES_WITHOUT_MARKER;
}

// Reads one survey step. False if the batch must end here, because what follows may need an event that it declares.
static bool read_step(struct record_order *order, struct source *source, struct batch *batch)
{
	const struct perf_events *events = &order->recording->events;
	uint64_t end = ((source->bytes >> SURVEY_STEP_BITS) + 1) << SURVEY_STEP_BITS;
	for (struct record record; source->bytes < end && perf_stream_next(&source->stream, &record);) {
		source->bytes += record.body.end;
		if (record.type < RECORD_FIRST_OF_TOOL) {
			uint64_t time = time_for_order(events, source, &record);
			source->latest = MAX(source->latest, time);
			order->seen_start |= !source->latest && record_describes_tasks(record.type);
			vec_push(&order->queue, (struct keyed){time, (uintptr_t)record.body.file});
		} else if (record.type == RECORD_FINISHED_ROUND) {
			order->safe_time = order->latest_at_marker;
			order->latest_at_marker = source->latest;
			order->seen_marker = true;
		} else {
			vec_push(&batch->about_recording, record);
			if (record.type == RECORD_ATTR || record.type == RECORD_SIMPLEPERF_EVENT_ID)
				return false;
		}
	}
	return true;
}

static void release_records(struct record_order *order, struct batch *batch)
{
	vec_keyed *queue = &order->queue;
	sort_keyed(queue->at, queue->len);
	size_t count = queue->len;
	while (count && queue->at[count - 1].key > order->safe_time)
		count--;
	vec_keyed later = batch->records;
	later.len = 0;
	vec_append(&later, queue->at + count, queue->len - count);
	batch->records = *queue;
	batch->records.len = count;
	*queue = later;
}

static void pass_on_holds(struct record_order *order, struct batch *batch)
{
	VEC_EACH(source, &order->sources) {
		struct perf_stream *stream = &source->stream;
		if (stream->file.pos == source->held_offset && !stream->filled.len)
			continue;
		vec_push(&order->holds, (struct hold){stream, stream->file.pos, source->latest, stream->filled});
		order->held_buffers += stream->filled.len;
		source->held_offset = stream->file.pos;
		stream->filled = (vec_buffer){0};
	}
	size_t kept = 0;
	VEC_EACH(hold, &order->holds) {
		if (hold->latest > order->safe_time) {
			order->holds.at[kept++] = *hold;
			continue;
		}
		order->held_buffers -= hold->buffers.len;
		vec_push(&batch->spent, *hold);
	}
	order->holds.len = kept;
}

static void give_back(vec_hold *holds)
{
	VEC_EACH(hold, holds) {
		input_release(hold->stream->in, hold->offset);
		perf_stream_reuse(hold->stream, &hold->buffers);
	}
	holds->len = 0;
}

// Compressed records that are far out of order would have to be held unpacked.
static bool holds_too_much(const struct record_order *order)
{
	uint64_t packed = 0, buffers = order->held_buffers;
	VEC_EACH(source, &order->sources) {
		packed += source->stream.file.pos;
		buffers += source->stream.filled.len;
	}
	return buffers * STREAM_BUFFER_SIZE > limit_expanded_size(packed);
}

void perf_record_order_fill(struct record_order *order, struct batch *batch)
{
	give_back(&batch->spent);
	batch->about_recording.len = batch->records.len = 0;
	// Reading as much again as was left waiting keeps the sorting of a long queue linear.
	size_t least_queued = 2 * order->queue.len;
	for (uint64_t bytes = 0;;) {
		if (needs_survey(order))
			survey(order);
		struct source *source = next_source(order);
		order->finished = !source;
		if (!source || (bytes >= BATCH_BYTES && order->queue.len >= least_queued))
			break;
		uint64_t before = source->bytes;
		if (!read_step(order, source, batch))
			return;
		bytes += source->bytes - before;
		if (source->stream.zstd && holds_too_much(order))
			perf_stream_refuse(&source->stream);
	}
	release_records(order, batch);
	pass_on_holds(order, batch);
}

bool perf_record_order_check(const struct record_order *order, struct profile *profile, struct error *err)
{
	VEC_EACH(source, &order->sources) {
		const struct perf_stream *stream = &source->stream;
		if (stream->state == STREAM_REFUSED)
			return fail_at(err, stream->in, stream->fault_offset,
				       "%s; if you trust the file, unpack it with `perf inject`", stream->cause);
		if (stream->state == STREAM_CUT && !order->recording->want->partial)
			return fail_at(err, stream->in, stream->fault_offset, "%s; " CURE_PARTIAL, stream->cause);
		profile->partial |= stream->state == STREAM_CUT;
		if (stream->text_bytes)
			profile_note(
				profile,
				"%zu bytes of text among the records were passed over; save the stream without 2>&1",
				stream->text_bytes);
	}
	return true;
}

void perf_record_order_deinit(struct record_order *order)
{
	give_back(&order->holds);
	VEC_EACH(source, &order->sources) {
		perf_stream_deinit(&source->stream);
		vec_free(&source->earliest_from);
	}
	vec_free(&order->holds);
	vec_free(&order->sources);
	vec_free(&order->queue);
}

void perf_batch_deinit(struct batch *batch)
{
	give_back(&batch->spent);
	vec_free(&batch->spent);
	vec_free(&batch->records);
	vec_free(&batch->about_recording);
}
