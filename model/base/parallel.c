#include "model/base/parallel.h"

#include <stdatomic.h>

#include "model/base/vec.h"

struct loop {
	void (*work)(void *context, size_t item);
	void *context;
	size_t count;
	atomic_size_t next;
};

static void *run_items(void *argument)
{
	struct loop *loop = argument;
	for (size_t item; (item = atomic_fetch_add(&loop->next, 1)) < loop->count;)
		loop->work(loop->context, item);
	return NULL;
}

void parallel_for(unsigned jobs, size_t count, void (*work)(void *context, size_t item), void *context)
{
	struct loop loop = {.work = work, .context = context, .count = count};
	SCOPED_VEC VEC(pthread_t) threads = {0};
	// If a thread cannot be had, the others take its share.
	for (pthread_t thread; threads.len + 1 < MIN(jobs, count) && !pthread_create(&thread, NULL, run_items, &loop);)
		vec_push(&threads, thread);
	run_items(&loop);
	VEC_EACH(thread, &threads)
		pthread_join(*thread, NULL);
}

static void *run_errand(void *argument)
{
	const struct errand *errand = argument;
	errand->work(errand->context);
	return NULL;
}

void errand_start(struct errand *errand, unsigned jobs, void (*work)(void *context), void *context)
{
	*errand = (struct errand){work, context};
	errand->running = jobs > 1 && !pthread_create(&errand->thread, NULL, run_errand, errand);
	if (!errand->running)
		work(context);
}

void errand_finish(struct errand *errand)
{
	if (errand->running)
		pthread_join(errand->thread, NULL);
	errand->running = false;
}
