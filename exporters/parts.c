#include "exporters/parts.h"

#include <errno.h>
#include <pthread.h>

#include "exporters/pack.h"
#include "model/base/parallel.h"

struct queue {
	struct output *out;
	void (*write)(const void *context, size_t part, struct output *memory);
	const void *context;
	size_t count;
	pthread_mutex_t lock; // for `out` and what follows
	pthread_cond_t turn;
	size_t claimed, written;
};

static void append(struct output *out, const struct output *memory, const struct packed_part *packed)
{
	if (!packer_takes_parts(out->packer)) {
		put_bytes(out, memory->buffer, memory->used);
		return;
	}
	if (!out->failure && !packer_write_part(out->packer, packed, out->fd))
		out->failure = errno;
	out->flushed += memory->used;
}

static void write_parts(void *context, __attribute__((unused)) size_t thread)
{
	struct queue *queue = context;
	SCOPED(output_deinit) struct output memory;
	output_open_memory(&memory);
	struct packed_part packed = {0};
	pthread_mutex_lock(&queue->lock);
	while (queue->claimed < queue->count) {
		size_t part = queue->claimed++;
		pthread_mutex_unlock(&queue->lock);
		memory.used = 0;
		queue->write(queue->context, part, &memory);
		if (packer_takes_parts(queue->out->packer))
			pack_part((struct bytes){(const uint8_t *)memory.buffer, memory.used}, &packed);

		pthread_mutex_lock(&queue->lock);
		while (queue->written != part)
			pthread_cond_wait(&queue->turn, &queue->lock);
		append(queue->out, &memory, &packed);
		queue->written++;
		pthread_cond_broadcast(&queue->turn);
	}
	pthread_mutex_unlock(&queue->lock);
	vec_free(&packed.bytes);
}

void output_in_parts(struct output *out, size_t count,
		     void (*write)(const void *context, size_t part, struct output *memory), const void *context)
{
	output_flush(out);
	struct queue queue = {out, write, context, count, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
	parallel_for(out->jobs, MIN(MAX(out->jobs, 1), count), write_parts, &queue);
}
