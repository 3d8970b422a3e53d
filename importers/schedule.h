// Turns context switches, given in time order, into slices and the event `off-cpu`. Shared by all formats.
//
// `off-cpu` is the time from a thread giving up its processor to its running again. Time after preemption is no wait
// and goes to the detail `runnable_ns`. A wait counts only if both its ends were recorded. Pass thread 0 for the idle
// thread and for a thread that is not known.
#pragma once

#include "model/profile.h"

struct thread_schedule {
	enum { THREAD_UNSEEN, THREAD_RUNNING, THREAD_WAITING, THREAD_PREEMPTED } state;
	uint64_t since, readied; // ns; readied is 0 until someone wakes it
	stack_id stack;
	uint16_t cpu;
};

// Zero it and set the profile.
struct schedule {
	struct profile *profile;
	VEC(struct thread_schedule) threads; // by thread id
	event_id event;
	uint64_t runnable_ns;
	bool begun;
};

// Adds the event. The first switch does so too.
void schedule_begin(struct schedule *schedule);
void schedule_switch_out(struct schedule *schedule, uint64_t time, uint16_t cpu, thread_id thread, bool preempted);
void schedule_switch_in(struct schedule *schedule, uint64_t time, uint16_t cpu, thread_id thread);
// The same for formats whose stacks come later: true if a wait ends here, and the caller then adds `wait` itself.
bool schedule_run_on(struct schedule *schedule, uint64_t time, uint16_t cpu, thread_id thread, struct sample *wait);
// The thread is seen to run: if it has never been switched in, its first slice begins here.
void schedule_running(struct schedule *schedule, uint64_t time, uint16_t cpu, thread_id thread);
// Where the thread waits. Call it just before either switch of that wait, or between them.
void schedule_set_stack(struct schedule *schedule, thread_id thread, stack_id stack);
// Someone woke the thread.
void schedule_ready(struct schedule *schedule, uint64_t time, thread_id thread);
// Ends the slices of threads that still run.
void schedule_finish(struct schedule *schedule, uint64_t time);
void schedule_deinit(struct schedule *schedule);
