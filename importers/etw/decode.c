#include "importers/etw/decode.h"

#include "importers/etw/xca.h"
#include "model/base/parallel.h"

enum { BATCH_BYTES = 512 << 10, BATCH_BUFFERS = 128, RECORDS_AT_ONCE = 32 };

// The kernel maps the neighbours of a page along with it, up to a huge page.
#define MAPPING_REACH ((size_t)2 << 20)

struct batch {
	struct decoded slots[BATCH_BUFFERS];
	size_t count;
};

// One batch is taken while the next is decoded.
struct pipeline {
	struct pass *pass;
	struct pass settings; // a copy that stays still while threads run
	struct batch batches[2], *decoding, *ready;
	bool stopped;
};

// The switches of a batch are older than its record.
static void unpack_batch(const struct pass *pass, const struct record *batch, struct decoded *decoded)
{
	size_t before = decoded->records.len;
	record_unpack_switches(batch, &decoded->records);
	decoded->packed_switches += (uint32_t)(decoded->records.len - before);
	for (size_t i = before; i < decoded->records.len && pass->timed & KIND(batch->kind); i++)
		decoded->first_time = MIN(decoded->first_time, decoded->records.at[i].time);
	if (!pass->unpack_switches || !(pass->wanted & KIND(batch->kind)))
		decoded->records.len = before;
}

// The file's pages will be given back, and expanded bytes freed, before the record is used.
static inline void keep_record(const struct record *record, struct decoded *decoded)
{
	vec_push(&decoded->records, *record);
	if (decoded->buffer->extracted)
		return;
	vec_last(&decoded->records).start =
		memcpy(decoded->copies.at + decoded->copies.len, record->start, record->size);
	decoded->copies.len += record_span(record);
}

// If `extract` is given, the timed records move there. It may be where the bytes themselves lie.
static void sift_records(const struct pass *pass, struct walk *walk, uint8_t *extract, struct decoded *decoded)
{
	struct record records[RECORDS_AT_ONCE];
	for (size_t count; (count = walk_records(walk, records, RECORDS_AT_ONCE));) {
		for (const struct record *record = records; record < records + count; record++) {
			decoded->counts[record->kind]++;
			if (record->kind == RECORD_SWITCH_BATCH)
				unpack_batch(pass, record, decoded);
			if (pass->wanted & KIND(record->kind))
				keep_record(record, decoded);
			if (!(pass->timed & KIND(record->kind)))
				continue;
			decoded->first_time = MIN(decoded->first_time, MIN(record->time, NO_TIME - 1));
			if (extract) {
				memmove(extract + decoded->extract.len, record->start, record->size);
				decoded->extract.len += record_span(record);
			}
		}
	}
}

static void decode(const struct pass *pass, struct decoded *decoded)
{
	const struct buffer *buffer = decoded->buffer;
	struct bytes bytes = {buffer->body.ptr, MIN(buffer->length, buffer->body.len)};
	SCOPED_FREE uint8_t *expanded = buffer->compressed ? mem_alloc(buffer->length + XCA_SLACK, 1) : NULL;
	if (expanded)
		bytes = (struct bytes){expanded,
				       xca_expand(buffer->compression, buffer->body, expanded, buffer->length)};
	if (!buffer->extracted && decoded->copies.cap < bytes.len + 8) { // it must not move once records point into it
		vec_free(&decoded->copies);
		vec_reserve(&decoded->copies, bytes.len + 8);
	}
	struct walk walk = {bytes};
	sift_records(pass, &walk, pass->extracts ? expanded : NULL, decoded);
	if (expanded && decoded->extract.len)
		decoded->extract.ptr = memcpy(mem_alloc(decoded->extract.len, 1), expanded, decoded->extract.len);
	if (!buffer->cut && bytes.len < buffer->length)
		decoded->damage = "a compressed buffer does not expand to its stated size";
	else if (!buffer->cut && walk.damaged)
		decoded->damage = "a buffer holds a record of an impossible kind or size";
}

static void run_step(void *context, size_t item)
{
	struct pipeline *pipeline = context;
	if (item) {
		decode(&pipeline->settings, &pipeline->decoding->slots[item - 1]);
		return;
	}
	for (size_t i = 0; i < pipeline->ready->count && !pipeline->stopped; i++)
		pipeline->stopped = !pipeline->pass->take(pipeline->pass->context, &pipeline->ready->slots[i]);
}

// Takes buffers from `*next` on, and gives the number of bytes that they expand to.
static size_t plan_batch(struct batch *batch, struct trace *trace, size_t *next, unsigned jobs)
{
	size_t bytes = 0;
	for (batch->count = 0; batch->count < BATCH_BUFFERS && *next < trace->buffers.len; batch->count++) {
		if (bytes >= BATCH_BYTES && batch->count >= jobs)
			break;
		struct decoded *slot = &batch->slots[batch->count];
		bytes += trace->buffers.at[*next].length;
		free((void *)slot->extract.ptr);
		*slot = (struct decoded){&trace->buffers.at[(*next)++], slot->records, slot->copies,
					 .first_time = NO_TIME};
		slot->records.len = slot->copies.len = 0;
	}
	return bytes;
}

// Buffers are not visited in the file's order, so each run of neighbours gives back its own pages.
static void release_pages(const struct batch *batch)
{
	for (size_t i = 0; i < batch->count;) {
		const struct buffer *first = batch->slots[i].buffer;
		size_t start = first->offset, end = start;
		for (; i < batch->count; i++) {
			const struct buffer *next = batch->slots[i].buffer;
			if (next->in != first->in || next->offset > end + MAPPING_REACH ||
			    next->offset + MAPPING_REACH < start)
				break;
			start = MIN(start, next->offset);
			end = MAX(end, next->offset + next->body.len);
		}
		struct input range = {.data = first->in->data, .mapped = first->in->mapped};
		range.released = start & ~(MAPPING_REACH - 1);
		input_release(&range, (end | (MAPPING_REACH - 1)) + 1);
	}
}

bool decode_buffers(struct trace *trace, struct pass *pass, const struct request *want)
{
	SCOPED_FREE struct pipeline *pipeline = mem_zeroed(1, sizeof *pipeline);
	pipeline->pass = pass;
	uint64_t total = 0;
	VEC_EACH(buffer, &trace->buffers)
		total += buffer->length;
	progress_begin(want->progress, "reading", total);
	unsigned jobs = total > BATCH_BYTES ? MAX(want->jobs, 1) : 1;

	size_t next = 0, round = 0;
	do {
		pipeline->decoding = &pipeline->batches[round % 2];
		pipeline->ready = &pipeline->batches[++round % 2];
		pipeline->settings = *pass;
		size_t bytes = plan_batch(pipeline->decoding, trace, &next, jobs);
		parallel_for(jobs, 1 + pipeline->decoding->count, run_step, pipeline);
		release_pages(pipeline->decoding);
		progress_add(want->progress, bytes);
	} while (pipeline->decoding->count && !pipeline->stopped);

	for (size_t i = 0; i < 2 * BATCH_BUFFERS; i++) {
		struct decoded *slot = &pipeline->batches[i % 2].slots[i / 2];
		vec_free(&slot->records);
		vec_free(&slot->copies);
		free((void *)slot->extract.ptr);
	}
	return !pipeline->stopped;
}
