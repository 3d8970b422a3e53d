#include "importers/etw/merge.h"

#include "model/base/sort.h"

// An open buffer.
struct run {
	vec_record records;
	vec_byte copies;
	const struct record *next;
	uint16_t cpu;
};

// At equal times an event comes before the stacks of other buffers; otherwise the file's order decides.
struct head {
	uint64_t time;
	uint32_t rank, run;
};

#define RANK_OF_STACKS (1U << 31)

struct merger {
	VEC(struct run) runs;
	vec_u32 idle_runs;
	VEC(struct head) heap;
	vec_u32 file_order; // of each buffer in the new order
	size_t opened;
	visit_record *visit;
	void *context;
};

static inline bool precedes(struct head a, struct head b)
{
	return ((unsigned __int128)a.time << 64 | a.rank) < ((unsigned __int128)b.time << 64 | b.rank);
}

static inline struct head head_at(struct head head, const struct record *record)
{
	bool is_stack = KIND(record->kind) & KINDS(RECORD_KEY_DEFINITION, RECORD_USER_KEY);
	return (struct head){record->time, (head.rank & ~RANK_OF_STACKS) | (is_stack ? RANK_OF_STACKS : 0), head.run};
}

static inline void replace_first(struct head *heap, size_t count, struct head head)
{
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && precedes(heap[child + 1], heap[child]);
		if (!precedes(heap[child], head))
			break;
		heap[at] = heap[child];
	}
	heap[at] = head;
}

static void insert(struct merger *merger, struct head head)
{
	vec_push(&merger->heap, head);
	struct head *heap = merger->heap.at;
	size_t at = merger->heap.len - 1;
	for (; at && precedes(head, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = head;
}

// Another thread has just copied the bytes, and the other buffers have their turns first.
static inline void prefetch(const struct record *record)
{
	for (size_t offset = 64; offset <= 256; offset += 64)
		__builtin_prefetch((const void *)((uintptr_t)record->start + offset));
	__builtin_prefetch((const void *)((uintptr_t)record + 128));
}

static void visit_before(struct merger *merger, uint64_t time)
{
	while (merger->heap.len && (merger->heap.at->time < time || time == NO_TIME)) {
		struct head head = *merger->heap.at;
		struct run *run = &merger->runs.at[head.run];
		merger->visit(merger->context, run->next++, run->cpu);
		if (run->next < run->records.at + run->records.len) {
			head = head_at(head, run->next);
			prefetch(run->next);
		} else {
			vec_push(&merger->idle_runs, head.run);
			head = merger->heap.at[--merger->heap.len];
		}
		replace_first(merger->heap.at, merger->heap.len, head);
	}
}

// A buffer is in time order already, unless it holds batches of switches.
static void sort_records(vec_record *records)
{
	size_t sorted = 1;
	while (sorted < records->len && records->at[sorted - 1].time <= records->at[sorted].time)
		sorted++;
	if (sorted >= records->len)
		return;
	SCOPED_VEC vec_keyed order = {0};
	for (size_t i = 0; i < records->len; i++)
		vec_push(&order, (struct keyed){records->at[i].time, i});
	sort_keyed(order.at, order.len);
	size_t size = records->len * sizeof *records->at;
	SCOPED_FREE struct record *unsorted = memcpy(mem_alloc(size, 1), records->at, size);
	for (size_t i = 0; i < order.len; i++)
		records->at[i] = unsorted[order.at[i].value];
}

static bool open_buffer(void *context, struct decoded *decoded)
{
	struct merger *merger = context;
	uint32_t rank = merger->file_order.at[merger->opened++];
	visit_before(merger, decoded->buffer->first_time);
	if (!decoded->records.len)
		return true;
	sort_records(&decoded->records);
	if (!merger->idle_runs.len) {
		vec_push(&merger->idle_runs, (uint32_t)merger->runs.len);
		vec_extend(&merger->runs, merger->runs.len + 1);
	}
	uint32_t id = merger->idle_runs.at[--merger->idle_runs.len];
	struct run spent = merger->runs.at[id];
	merger->runs.at[id] =
		(struct run){decoded->records, decoded->copies, decoded->records.at, decoded->buffer->cpu};
	insert(merger, head_at((struct head){.rank = rank, .run = id}, decoded->records.at));
	decoded->records = spent.records;
	decoded->copies = spent.copies;
	return true;
}

static void order_buffers(struct trace *trace, vec_u32 *file_order)
{
	SCOPED_VEC vec_keyed order = {0};
	for (size_t i = 0; i < trace->buffers.len; i++)
		if (trace->buffers.at[i].first_time != NO_TIME)
			vec_push(&order, (struct keyed){trace->buffers.at[i].first_time, i});
	sort_keyed(order.at, order.len);
	struct buffer *ordered = mem_alloc(order.len, sizeof *ordered);
	for (size_t i = 0; i < order.len; i++) {
		ordered[i] = trace->buffers.at[order.at[i].value];
		vec_push(file_order, (uint32_t)order.at[i].value);
	}
	free(trace->buffers.at);
	trace->buffers.at = ordered;
	trace->buffers.len = trace->buffers.cap = order.len;
}

void merge_timeline(struct trace *trace, uint64_t kinds, const struct request *want, visit_record *visit, void *context)
{
	struct merger merger = {.visit = visit, .context = context};
	order_buffers(trace, &merger.file_order);
	struct pass pass = {.wanted = kinds, .unpack_switches = true, .take = open_buffer, .context = &merger};
	decode_buffers(trace, &pass, want);
	visit_before(&merger, NO_TIME);
	VEC_EACH(run, &merger.runs) {
		vec_free(&run->records);
		vec_free(&run->copies);
	}
	vec_free(&merger.runs);
	vec_free(&merger.idle_runs);
	vec_free(&merger.heap);
	vec_free(&merger.file_order);
}
