#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

// Calls work(context, i) for every i below count, on up to `jobs` threads, the caller's among them. Items start in
// order. To keep output independent of `jobs`, let each item write only its own result and merge them afterwards.
void parallel_for(unsigned jobs, size_t count, void (*work)(void *context, size_t item), void *context);

// One piece of work that goes on beside the caller's. Ready when zeroed.
struct errand {
	void (*work)(void *context);
	void *context;
	pthread_t thread;
	bool running;
};

// With one job, or if no thread can be had, the work is done before this returns. The last errand must be finished.
void errand_start(struct errand *errand, unsigned jobs, void (*work)(void *context), void *context);
// Waits for the work, if there is any.
void errand_finish(struct errand *errand);
