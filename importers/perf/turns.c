#include "importers/perf/turns.h"

#include <pthread.h>

#include "model/base/memory.h"
#include "model/base/parallel.h"

struct crew {
	const struct turns *turns;
	pthread_mutex_t lock;
	pthread_cond_t turn_began;
	size_t started, finished; // stages of this turn
	bool over;
};

// Whoever finishes a turn's last stage begins the next turn, so any number of threads will do.
static void work(void *context, size_t member)
{
	(void)member;
	struct crew *crew = context;
	const struct turns *turns = crew->turns;
	pthread_mutex_lock(&crew->lock);
	while (!crew->over) {
		if (crew->started == turns->stage_count) {
			pthread_cond_wait(&crew->turn_began, &crew->lock);
			continue;
		}
		size_t stage = crew->started++;
		pthread_mutex_unlock(&crew->lock);
		turns->run_stage(turns->context, stage);
		pthread_mutex_lock(&crew->lock);
		if (++crew->finished < turns->stage_count)
			continue;
		crew->over = !turns->between(turns->context);
		crew->started = crew->finished = 0;
		pthread_cond_broadcast(&crew->turn_began);
	}
	pthread_mutex_unlock(&crew->lock);
}

void perf_take_turns(const struct turns *turns, unsigned jobs)
{
	struct crew crew = {turns, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
	if (turns->between(turns->context))
		parallel_for(jobs, MIN(MAX(jobs, 1), turns->stage_count), work, &crew);
}
