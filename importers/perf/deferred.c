#include "importers/perf/deferred.h"

enum { AWAITS_USER_FRAMES = 1 << 7 }; // among an entry's flags, while it waits

struct waiting_thread {
	uint64_t cookie;
	struct journal held;
};

// Without user frames, the samples that waited for them are broken.
static void release(struct waiting_thread *thread, const vec_u32 *user_frames, struct journal *journal)
{
	const location_id *frames = thread->held.frames.at;
	VEC_EACH(held, &thread->held.entries) {
		struct entry entry = *held;
		vec_append(&journal->frames, frames, entry.depth);
		frames += entry.depth;
		entry.flags &= (uint8_t)~AWAITS_USER_FRAMES;
		if (held->flags & AWAITS_USER_FRAMES && !user_frames) {
			entry.flags |= SAMPLE_BROKEN;
		} else if (held->flags & AWAITS_USER_FRAMES && entry.depth && user_frames->len) {
			size_t repeated = entry.flags & SAMPLE_KERNEL ? 0 : 1; // the leaf of a sample in user mode
			vec_append(&journal->frames, user_frames->at + repeated, user_frames->len - repeated);
			entry.depth += (uint32_t)(user_frames->len - repeated);
		}
		vec_push(&journal->entries, entry);
	}
	thread->held.entries.len = thread->held.frames.len = 0;
}

static void move_entries(struct journal *from, size_t first_entry, uint8_t flags, struct journal *to)
{
	size_t depth = 0;
	for (size_t i = first_entry; i < from->entries.len; i++) {
		from->entries.at[i].flags |= from->entries.at[i].kind <= ENTRY_WAIT_SAMPLE ? flags : 0;
		depth += from->entries.at[i].depth;
	}
	vec_append(&to->entries, from->entries.at + first_entry, from->entries.len - first_entry);
	vec_append(&to->frames, from->frames.at + from->frames.len - depth, depth);
	from->entries.len = first_entry;
	from->frames.len -= depth;
}

void perf_deferred_hold(struct deferred *deferred, struct journal *journal, size_t first_entry, const uint64_t *cookie)
{
	if (first_entry == journal->entries.len)
		return;
	thread_id id = journal->entries.at[first_entry].thread;
	if (!cookie && (id >= deferred->threads.len || !deferred->threads.at[id].held.entries.len))
		return;
	vec_extend(&deferred->threads, (size_t)id + 1);
	struct waiting_thread *thread = &deferred->threads.at[id];
	if (!cookie || *cookie == thread->cookie || !thread->held.entries.len) {
		move_entries(journal, first_entry, cookie ? AWAITS_USER_FRAMES : 0, &thread->held);
	} else {
		struct journal fresh = {0};
		move_entries(journal, first_entry, AWAITS_USER_FRAMES, &fresh);
		release(thread, NULL, journal);
		perf_journal_deinit(&thread->held);
		thread->held = fresh;
	}
	thread->cookie = cookie ? *cookie : thread->cookie;
}

void perf_deferred_complete(struct deferred *deferred, thread_id thread, uint64_t cookie, const vec_u32 *user_frames,
			    struct journal *journal)
{
	if (thread < deferred->threads.len)
		release(&deferred->threads.at[thread],
			deferred->threads.at[thread].cookie == cookie ? user_frames : NULL, journal);
}

void perf_deferred_give_up(struct deferred *deferred, struct journal *journal)
{
	VEC_EACH(thread, &deferred->threads)
		release(thread, NULL, journal);
}

void perf_deferred_deinit(struct deferred *deferred)
{
	VEC_EACH(thread, &deferred->threads)
		perf_journal_deinit(&thread->held);
	vec_free(&deferred->threads);
}
