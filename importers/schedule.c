#include "importers/schedule.h"

static struct thread_schedule *state_of(struct schedule *schedule, thread_id thread)
{
	vec_extend(&schedule->threads, (size_t)thread + 1);
	return &schedule->threads.at[thread];
}

void schedule_begin(struct schedule *schedule)
{
	struct profile *profile = schedule->profile;
	if (schedule->begun)
		return;
	schedule->begun = true;
	profile->has |= WITH_SCHEDULE;
	struct event off_cpu = {
		.name = profile_string(profile, "off-cpu"),
		.unit = profile_string(profile, "ns"),
		.description = profile_string(profile, "time spent waiting"),
		.kind = EVENT_MEASURED,
		.counts_samples = true,
		.derived = true,
	};
	schedule->event = profile_add_event(profile, off_cpu);
}

static void end_slice(struct schedule *schedule, thread_id thread, uint64_t time, bool preempted)
{
	const struct thread_schedule *state = state_of(schedule, thread);
	if (state->state == THREAD_RUNNING && time >= state->since && schedule->profile->needs & WITH_SCHEDULE)
		vec_push(&schedule->profile->slices, (struct slice){state->since, time, thread, state->cpu, preempted});
}

void schedule_switch_out(struct schedule *schedule, uint64_t time, uint16_t cpu, thread_id thread, bool preempted)
{
	schedule_begin(schedule);
	if (!thread)
		return;
	struct thread_schedule *state = state_of(schedule, thread);
	// Seen leaving another processor than it entered: switches were lost, and the slice's end is unknown.
	if (state->cpu == (cpu < LIMIT_CPUS ? cpu : NO_CPU))
		end_slice(schedule, thread, time, preempted);
	state->state = preempted ? THREAD_PREEMPTED : THREAD_WAITING;
	state->since = time;
	state->readied = 0;
}

static struct sample end_wait(struct schedule *schedule, thread_id thread, const struct thread_schedule *state,
			      uint64_t time)
{
	if (state->readied && state->readied <= time)
		schedule->runnable_ns += time - state->readied;
	struct sample wait = SAMPLE_INIT;
	wait.time = state->since;
	wait.weight = time - state->since;
	wait.stack = state->stack;
	wait.thread = thread;
	wait.cpu = state->cpu;
	wait.event = schedule->event;
	return wait;
}

bool schedule_run_on(struct schedule *schedule, uint64_t time, uint16_t cpu, thread_id thread, struct sample *wait)
{
	schedule_begin(schedule);
	if (!thread)
		return false;
	struct thread_schedule *state = state_of(schedule, thread);
	state->cpu = cpu < LIMIT_CPUS ? cpu : NO_CPU;
	bool waited = state->state == THREAD_WAITING && time >= state->since;
	if (waited)
		*wait = end_wait(schedule, thread, state, time);
	else if (state->state == THREAD_PREEMPTED && time >= state->since)
		schedule->runnable_ns += time - state->since;
	*state = (struct thread_schedule){.state = THREAD_RUNNING, .since = time, .cpu = state->cpu};
	return waited;
}

void schedule_switch_in(struct schedule *schedule, uint64_t time, uint16_t cpu, thread_id thread)
{
	struct sample wait;
	if (schedule_run_on(schedule, time, cpu, thread, &wait))
		profile_add_sample(schedule->profile, wait);
}

void schedule_running(struct schedule *schedule, uint64_t time, uint16_t cpu, thread_id thread)
{
	if (state_of(schedule, thread)->state == THREAD_UNSEEN)
		schedule_switch_in(schedule, time, cpu, thread);
}

void schedule_set_stack(struct schedule *schedule, thread_id thread, stack_id stack)
{
	state_of(schedule, thread)->stack = stack;
}

void schedule_ready(struct schedule *schedule, uint64_t time, thread_id thread)
{
	struct thread_schedule *state = state_of(schedule, thread);
	if (state->state == THREAD_WAITING && !state->readied)
		state->readied = time;
}

void schedule_finish(struct schedule *schedule, uint64_t time)
{
	if (!schedule->begun)
		return;
	for (thread_id thread = 1; thread < schedule->threads.len; thread++)
		end_slice(schedule, thread, time, false);
	profile_count_detail(schedule->profile, "runnable_ns", schedule->runnable_ns);
}

void schedule_deinit(struct schedule *schedule)
{
	vec_free(&schedule->threads);
}
