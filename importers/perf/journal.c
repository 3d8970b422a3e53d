#include "importers/perf/journal.h"

#include "model/costs.h"

void perf_journal_prepare(const struct journal *journal, struct schedule *schedule)
{
	if (journal->has_idle && schedule->profile->needs & WITH_STACKS)
		profile_idle_root(schedule->profile);
	if (journal->has_switches)
		schedule_begin(schedule);
}

static void fold_switch(const struct entry *entry, struct schedule *schedule)
{
	if (entry->kind == ENTRY_SWITCH_OUT || entry->kind == ENTRY_PREEMPTED)
		schedule_switch_out(schedule, entry->time, entry->cpu, entry->thread, entry->kind == ENTRY_PREEMPTED);
	else if (entry->kind == ENTRY_SWITCH_IN)
		schedule_switch_in(schedule, entry->time, entry->cpu, entry->thread);
	else if (entry->kind == ENTRY_RUNNING)
		schedule_running(schedule, entry->time, entry->cpu, entry->thread);
	else
		schedule_ready(schedule, entry->time, entry->thread);
}

static struct sample sample_of(const struct entry *entry, stack_id stack)
{
	return (struct sample){entry->time, entry->weight, 1,          stack,       entry->thread,
			       0,           entry->event,  entry->cpu, entry->flags};
}

static void fold_sample(const struct entry *entry, stack_id stack, struct schedule *schedule)
{
	profile_add_sample(schedule->profile, sample_of(entry, stack));
	if (entry->kind == ENTRY_WAIT_SAMPLE)
		schedule_set_stack(schedule, entry->thread, stack);
}

// Interns the stacks of a few entries, and moves `frames` past them.
static void intern_stacks(struct profile *profile, const struct entry *entries, size_t count,
			  const location_id **frames, stack_id *stacks)
{
	uint32_t depths[STACKS_AT_ONCE];
	size_t stack_count = 0, frame_count = 0;
	for (size_t i = 0; i < count; i++) {
		depths[stack_count] = entries[i].depth;
		stack_count += entries[i].depth > 0;
		frame_count += entries[i].depth;
	}
	if (!stack_count)
		return;
	profile_stacks(profile, *frames, depths, stack_count, stacks);
	*frames += frame_count;
}

void perf_journal_fold(struct journal *journal, struct schedule *schedule)
{
	const location_id *frames = journal->frames.at;
	stack_id stack = 0, stacks[STACKS_AT_ONCE] = {0};
	for (size_t done = 0; done < journal->entries.len; done += STACKS_AT_ONCE) {
		const struct entry *entries = journal->entries.at + done;
		size_t count = MIN(journal->entries.len - done, STACKS_AT_ONCE);
		intern_stacks(schedule->profile, entries, count, &frames, stacks);
		for (size_t i = 0, next_stack = 0; i < count && profile_has_many_rows_per_stack(schedule->profile); i++)
			if (entries[i].depth)
				profile_expect_row(schedule->profile, sample_of(&entries[i], stacks[next_stack++]));
		for (size_t i = 0, next_stack = 0; i < count; i++) {
			stack = entries[i].depth ? stacks[next_stack++] : stack;
			if (entries[i].kind <= ENTRY_WAIT_SAMPLE)
				fold_sample(&entries[i], stack, schedule);
			else
				fold_switch(&entries[i], schedule);
		}
	}
	journal->entries.len = journal->frames.len = 0;
}

void perf_journal_deinit(struct journal *journal)
{
	vec_free(&journal->entries);
	vec_free(&journal->frames);
}
