// How far a long job has come. Workers store; whoever shows it reads from another thread.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct progress {
	const char *_Atomic stage; // a literal such as "reading"
	_Atomic uint64_t done, total;
};

// Both accept NULL, for when nobody watches.
static inline void progress_begin(struct progress *progress, const char *stage, uint64_t total)
{
	if (!progress)
		return;
	atomic_store(&progress->done, 0);
	atomic_store(&progress->total, total);
	atomic_store(&progress->stage, stage);
}

static inline void progress_add(struct progress *progress, uint64_t amount)
{
	if (progress)
		atomic_fetch_add(&progress->done, amount);
}
