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

void perf_journal_fold(struct journal *journal, struct schedule *schedule)
{
	struct profile *profile = schedule->profile;
	const location_id *frames = journal->frames.at;
	stack_id stack = 0;
	VEC_EACH(entry, &journal->entries) {
		if (entry->kind > ENTRY_WAIT_SAMPLE) {
			fold_switch(entry, schedule);
			continue;
		}
		if (entry->depth)
			stack = profile_stack(profile, frames, entry->depth);
		frames += entry->depth;
		profile_add_sample(profile,
				   (struct sample){entry->time, entry->weight, 1, stack, entry->thread,
						   .event = entry->event, .cpu = entry->cpu, .flags = entry->flags});
		if (entry->kind == ENTRY_WAIT_SAMPLE)
			schedule_set_stack(schedule, entry->thread, stack);
	}
	journal->entries.len = journal->frames.len = 0;
}

void perf_journal_deinit(struct journal *journal)
{
	vec_free(&journal->entries);
	vec_free(&journal->frames);
}
