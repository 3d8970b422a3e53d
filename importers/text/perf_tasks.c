#include "importers/text/perf_tasks.h"

static uint64_t task_key(uint32_t number, string_id name)
{
	return pair_key(number, number == NO_ID ? name : 0);
}

// By default perf prints no pid. Threads of one name then count as one process, as in `perf report --sort comm`.
static process_id process_for(struct script_tasks *tasks, const struct sample_line *line, string_id name)
{
	struct profile *profile = tasks->schedule.profile;
	uint64_t *process = map_at(&tasks->processes, task_key(line->pid, name));
	if (!*process)
		*process = profile_add_process(profile, line->pid, name);
	if (line->pid == line->tid)
		profile->processes.at[*process].name = name;
	return (process_id)*process;
}

thread_id script_tasks_thread(struct script_tasks *tasks, const struct sample_line *line)
{
	struct profile *profile = tasks->schedule.profile;
	if (line->tid == NO_ID && line->pid == NO_ID && !line->comm.len)
		return 0;
	profile->has |= WITH_THREADS;
	tasks->whole_system |= !line->tid && !line->record;
	uint64_t key = task_key(line->tid, line->tid == NO_ID ? profile_intern(profile, line->comm) : 0);
	thread_id id = (thread_id)map_get(&tasks->threads, key);
	struct thread known = profile->threads.at[id];
	uint32_t pid = profile->processes.at[known.process].pid;
	if (id && pid == line->pid && text_equal(profile->strings.at[known.name], line->comm))
		return id;

	string_id name = profile_intern(profile, line->comm);
	struct thread thread = {line->tid, process_for(tasks, line, name), name};
	if (!id || (pid != NO_ID && pid != line->pid)) // the tid is in use again
		*map_at(&tasks->threads, key) = id = profile_add_thread(profile, 0, line->tid, name);
	profile->threads.at[id] = thread;
	return id;
}

// perf prints a task either as `comm=NAME pid=TID prio=120`, with a prefix on each key, or as `NAME:TID [120]`.
// Gives false if neither fits.
static bool parse_task(struct text text, const char *comm_key, const char *pid_key, struct sample_line *task)
{
	const char *name_end, *digits;
	if (text_eat(&text, comm_key)) {
		name_end = text_find(text, pid_key);
		digits = name_end ? name_end + strlen(pid_key) : NULL;
	} else {
		const char *priority = text.len ? memrchr(text.ptr, '[', text.len) : NULL;
		name_end = priority ? memrchr(text.ptr, ':', (size_t)(priority - text.ptr)) : NULL;
		digits = name_end ? name_end + 1 : NULL;
	}
	if (!name_end)
		return false;
	struct text number = text_between(digits, text.ptr + text.len);
	uint64_t tid;
	if (!text_take_decimal(&number, &tid) || tid >= NO_ID)
		return false;
	*task = (struct sample_line){.comm = text_between(text.ptr, name_end), .pid = NO_ID, .tid = (uint32_t)tid};
	return true;
}

// Where only some programs were recorded, another thread is seen to start running but never to stop: it gives 0.
static thread_id recorded_thread(struct script_tasks *tasks, const struct sample_line *task)
{
	thread_id known = (thread_id)map_get(&tasks->threads, task_key(task->tid, 0));
	if (!task->tid)
		return 0;
	return known || !tasks->whole_system ? known : script_tasks_thread(tasks, task);
}

static void follow_switch(struct script_tasks *tasks, const struct sample_line *line, stack_id stack)
{
	const char *arrow = text_find(line->detail, " ==> ");
	struct text before = text_between(line->detail.ptr, arrow ? arrow : line->detail.ptr);
	struct text after = text_skip(line->detail, before.len + strlen(" ==> "));
	struct sample_line previous, next;
	if (!parse_task(before, "prev_comm=", " prev_pid=", &previous) ||
	    !parse_task(after, "next_comm=", " next_pid=", &next)) {
		profile_count_skipped(tasks->schedule.profile, "context switches in an unknown form", 1);
		return;
	}
	before.len -= text_ends(before, "+");
	bool preempted = text_ends(before, "=R") || text_ends(before, " R");
	thread_id leaving = recorded_thread(tasks, &previous);
	schedule_set_stack(&tasks->schedule, leaving, stack);
	schedule_switch_out(&tasks->schedule, line->time, line->cpu, leaving, preempted);
	schedule_switch_in(&tasks->schedule, line->time, line->cpu, recorded_thread(tasks, &next));
}

static void follow_record(struct script_tasks *tasks, const struct sample_line *line, thread_id thread)
{
	struct text rest = line->detail;
	if (!text_starts(text_word(&rest), "PERF_RECORD_SWITCH"))
		return;
	if (text_is(text_word(&rest), "IN"))
		schedule_switch_in(&tasks->schedule, line->time, line->cpu, thread);
	else
		schedule_switch_out(&tasks->schedule, line->time, line->cpu, thread,
				    text_is(text_word(&rest), "preempt"));
}

void script_tasks_follow(struct script_tasks *tasks, const struct sample_line *line, thread_id thread, stack_id stack)
{
	struct sample_line woken;
	if (line->time == NO_TIME)
		return;
	if (line->record)
		follow_record(tasks, line, line->tid && line->tid != NO_ID ? thread : 0);
	else if (text_is(line->event, "sched:sched_switch"))
		follow_switch(tasks, line, stack);
	else if (text_starts(line->event, "context-switches") || text_is(line->event, "cs"))
		schedule_set_stack(&tasks->schedule, thread, stack);
	else if (text_starts(line->event, "sched:sched_wak") && parse_task(line->detail, "comm=", " pid=", &woken))
		schedule_ready(&tasks->schedule, line->time, recorded_thread(tasks, &woken));
}

void script_tasks_mark_programs(struct profile *profile)
{
	SCOPED(map_deinit) struct map names = {0};
	VEC_EACH(thread, &profile->threads)
		*map_at(&names, thread->name) = thread->name;
	VEC_EACH(module, &profile->modules) {
		struct text name = profile->strings.at[module->name];
		module->main =
			map_get(&names, profile_intern(profile, (struct text){name.ptr, MIN(name.len, LONGEST_COMM)}));
	}
}

void script_tasks_deinit(struct script_tasks *tasks)
{
	schedule_deinit(&tasks->schedule);
	map_deinit(&tasks->threads);
	map_deinit(&tasks->processes);
}
