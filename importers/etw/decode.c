#include "importers/etw/decode.h"

#include <pthread.h>

#include "importers/etw/xca.h"
#include "model/base/parallel.h"

enum { RECORDS_AT_ONCE = 32 };

// Decoding runs so far ahead of taking, or further to give each thread a buffer.
enum { WINDOW_BYTES = 1 << 20, WINDOW_SLOTS = 16, MOST_THREADS = WINDOW_SLOTS / 2 };

// The kernel maps the neighbours of a page along with it, up to a huge page.
#define MAPPING_REACH ((size_t)2 << 20)

struct slot {
	struct decoded decoded;
	size_t length; // of the buffer, which the taker may change
	bool ready;
};

// A part of a file that has been read.
struct stretch {
	struct input *in;
	size_t start, end;
};

// Buffer i uses slot i % WINDOW_SLOTS from when a thread claims it until it is taken.
struct pipeline {
	struct trace *trace;
	struct pass *pass;
	struct progress *progress;
	unsigned threads;
	pthread_mutex_t lock; // for all that follows
	pthread_cond_t has_room, has_ready;
	struct slot slots[WINDOW_SLOTS];
	size_t claimed, taken, window_bytes;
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

static bool all_claimed(const struct pipeline *p)
{
	return p->stopped || p->claimed == p->trace->buffers.len;
}

// Decodes the next buffer if the window has room. The lock is held, except meanwhile.
static bool decode_next(struct pipeline *p)
{
	size_t open = p->claimed - p->taken;
	if (all_claimed(p) || open == WINDOW_SLOTS || (p->window_bytes >= WINDOW_BYTES && open > p->threads))
		return false;
	struct slot *slot = &p->slots[p->claimed % WINDOW_SLOTS];
	struct buffer *buffer = &p->trace->buffers.at[p->claimed++];
	slot->length = buffer->length;
	p->window_bytes += slot->length;
	pthread_mutex_unlock(&p->lock);

	struct decoded *decoded = &slot->decoded;
	free((void *)decoded->extract.ptr);
	*decoded = (struct decoded){buffer, decoded->records, decoded->copies, .first_time = NO_TIME};
	decoded->records.len = decoded->copies.len = 0;
	decode(p->pass, decoded);

	pthread_mutex_lock(&p->lock);
	slot->ready = true;
	pthread_cond_signal(&p->has_ready);
	return true;
}

static void release_pages(struct stretch stretch)
{
	if (!stretch.in)
		return;
	struct input view = {.data = stretch.in->data, .mapped = stretch.in->mapped};
	view.released = stretch.start & ~(MAPPING_REACH - 1);
	input_release(&view, (stretch.end | (MAPPING_REACH - 1)) + 1);
}

// Buffers are not visited in the file's order, so each stretch of neighbours gives back its own pages.
static void extend_stretch(struct stretch *stretch, const struct buffer *buffer)
{
	struct stretch own = {buffer->in, buffer->offset, buffer->offset + buffer->body.len};
	struct stretch both = {own.in, MIN(own.start, stretch->start), MAX(own.end, stretch->end)};
	bool near = own.in == stretch->in && both.end - both.start <= 2 * MAPPING_REACH;
	if (!near)
		release_pages(*stretch);
	*stretch = near ? both : own;
}

// It decodes too whenever it would wait, and so needs no other thread.
static void take_all(struct pipeline *p)
{
	struct stretch stretch = {0};
	while (!p->stopped && p->taken < p->trace->buffers.len) {
		struct slot *slot = &p->slots[p->taken % WINDOW_SLOTS];
		while (!slot->ready)
			if (!decode_next(p))
				pthread_cond_wait(&p->has_ready, &p->lock);
		pthread_mutex_unlock(&p->lock);

		if (!slot->decoded.buffer->extracted)
			extend_stretch(&stretch, slot->decoded.buffer);
		bool goes_on = p->pass->take(p->pass->context, &slot->decoded);
		progress_add(p->progress, slot->length);

		pthread_mutex_lock(&p->lock);
		p->stopped = !goes_on;
		p->window_bytes -= slot->length;
		slot->ready = false;
		if (p->claimed - ++p->taken <= WINDOW_SLOTS / 2) // waking threads for each free slot would cost more
			pthread_cond_broadcast(&p->has_room);
	}
	pthread_cond_broadcast(&p->has_room);
	release_pages(stretch);
}

static void run_thread(void *context, size_t item)
{
	struct pipeline *p = context;
	pthread_mutex_lock(&p->lock);
	if (!item)
		take_all(p);
	while (!all_claimed(p))
		if (!decode_next(p))
			pthread_cond_wait(&p->has_room, &p->lock);
	pthread_mutex_unlock(&p->lock);
}

bool decode_buffers(struct trace *trace, struct pass *pass, const struct request *want)
{
	uint64_t total = 0;
	VEC_EACH(buffer, &trace->buffers)
		total += buffer->length;
	progress_begin(want->progress, "reading", total);
	struct pipeline p = {
		.trace = trace,
		.pass = pass,
		.progress = want->progress,
		.threads = total > WINDOW_BYTES && want->jobs ? MIN(want->jobs, MOST_THREADS) : 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_room = PTHREAD_COND_INITIALIZER,
		.has_ready = PTHREAD_COND_INITIALIZER,
	};
	parallel_for(p.threads, p.threads, run_thread, &p);
	for (struct slot *slot = p.slots; slot < p.slots + WINDOW_SLOTS; slot++) {
		vec_free(&slot->decoded.records);
		vec_free(&slot->decoded.copies);
		free((void *)slot->decoded.extract.ptr);
	}
	return !p.stopped;
}
