#include "importers/etw/switches.h"

enum thread_state { STATE_READY = 1, STATE_RUNNING = 2, STATE_STANDBY = 3, STATE_DEFERRED_READY = 7 };

void switches_init(struct switches *switches, struct stitcher *stitcher, const struct trace *trace)
{
	*switches = (struct switches){{stitcher->profile}, stitcher, trace};
	schedule_begin(&switches->schedule);
}

static bool can_still_run(unsigned state)
{
	return state == STATE_READY || state == STATE_RUNNING || state == STATE_STANDBY ||
	       state == STATE_DEFERRED_READY;
}

// A packed state is a wait reason, or the number of wait reasons plus a thread state. Each release adds reasons.
static bool packed_can_still_run(unsigned packed, uint32_t build)
{
	unsigned reasons = build >= 26100 ? 43 : build >= 22000 ? 42 : build >= 17134 ? 40 : build >= 9200 ? 39 : 37;
	return packed >= reasons && can_still_run(packed - reasons);
}

// The idle thread is 0.
static task_id task_of(struct switches *switches, uint32_t tid, uint64_t time)
{
	return tid ? task_at(&switches->stitcher->roster->threads, tid, time) : 0;
}

static thread_id in_profile(struct switches *switches, task_id thread)
{
	return roster_thread_id(switches->stitcher->roster, thread);
}

// The stack of a switch is that of the thread that resumes, and so shows where it waited.
static void resume(struct switches *switches, task_id thread, uint64_t time, uint16_t cpu)
{
	struct owner wait = {.time = time, .kind = OWNER_WAIT};
	if (schedule_run_on(&switches->schedule, trace_ns(switches->trace, time), cpu, in_profile(switches, thread),
			    &wait.sample))
		stitch_event(switches->stitcher, thread, &wait);
}

// A packed switch names only the thread that leaves, which is the one that came in at the CPU's previous switch.
static void apply_packed(struct switches *switches, const struct record *record, uint16_t cpu)
{
	task_id old = task_of(switches, record->tid, record->time);
	vec_extend(&switches->last_packed, (size_t)cpu + 1);
	if (switches->last_packed.at[cpu])
		resume(switches, old, switches->last_packed.at[cpu], cpu);
	switches->last_packed.at[cpu] = record->time;
	schedule_switch_out(&switches->schedule, switches->last_ns, cpu, in_profile(switches, old),
			    packed_can_still_run(record->type, switches->trace->header.build));
}

task_id switches_apply(struct switches *switches, const struct record *record, uint16_t cpu)
{
	switches->last_ns = trace_ns(switches->trace, record->time);
	if (record->kind == RECORD_PACKED_SWITCH) {
		apply_packed(switches, record, cpu);
		return 0;
	}
	struct cursor c = record_payload(record);
	task_id new = task_of(switches, cursor_u32(&c), record->time);
	if (record->kind == RECORD_READY) {
		schedule_ready(&switches->schedule, switches->last_ns, in_profile(switches, new));
		return 0;
	}
	task_id old = task_of(switches, cursor_u32(&c), record->time);
	cursor_take(&c, 6); // priorities, C-state, wait reason and mode
	schedule_switch_out(&switches->schedule, switches->last_ns, cpu, in_profile(switches, old),
			    can_still_run(cursor_u8(&c)));
	resume(switches, new, record->time, cpu);
	return new;
}

void switches_see_running(struct switches *switches, task_id thread, uint64_t time, uint16_t cpu)
{
	schedule_running(&switches->schedule, trace_ns(switches->trace, time), cpu, in_profile(switches, thread));
}

void switches_finish(struct switches *switches)
{
	uint64_t duration = switches->schedule.profile->duration;
	schedule_finish(&switches->schedule, MAX(switches->last_ns, duration == NO_TIME ? 0 : duration));
	schedule_deinit(&switches->schedule);
	vec_free(&switches->last_packed);
}
