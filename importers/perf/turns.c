#include "importers/perf/turns.h"

#include <pthread.h>

#include "model/base/memory.h"
#include "model/base/parallel.h"

struct crew {
	const struct turns *turns;
	pthread_mutex_t lock;
	pthread_cond_t turn_began;
	unsigned waiting, unfinished; // stages of this turn, a bit for each
	bool over;
};

static void begin_turn(struct crew *crew)
{
	crew->over = !crew->turns->between(crew->turns->context);
	crew->waiting = crew->unfinished = (1U << crew->turns->stage_count) - 1;
	pthread_cond_broadcast(&crew->turn_began);
}

// A member keeps to the stage of its own number, whose tables are in its core's caches, and then helps with the last.
// Whoever finishes a turn begins the next, so any number of threads will do.
static void work(void *context, size_t member)
{
	struct crew *crew = context;
	const struct turns *turns = crew->turns;
	pthread_mutex_lock(&crew->lock);
	while (!crew->over) {
		if (!crew->waiting) {
			pthread_cond_wait(&crew->turn_began, &crew->lock);
			continue;
		}
		size_t stage = crew->waiting & 1U << member ? member : (size_t)(31 - __builtin_clz(crew->waiting));
		crew->waiting &= ~(1U << stage);
		pthread_mutex_unlock(&crew->lock);
		turns->run_stage(turns->context, stage);
		pthread_mutex_lock(&crew->lock);
		crew->unfinished &= ~(1U << stage);
		if (!crew->unfinished)
			begin_turn(crew);
	}
	pthread_mutex_unlock(&crew->lock);
}

void perf_take_turns(const struct turns *turns, unsigned jobs)
{
	struct crew crew = {turns, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
	begin_turn(&crew);
	if (!crew.over)
		parallel_for(jobs, MIN(MAX(jobs, 1), turns->stage_count), work, &crew);
}
