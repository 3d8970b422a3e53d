#include "importers/perf/tasks.h"

static void add_space(struct tasks *tasks)
{
	vec_push(&tasks->spaces, (struct code_space){.version = ++tasks->last_version});
}

void perf_tasks_init(struct tasks *tasks, struct recording *recording)
{
	*tasks = (struct tasks){.recording = recording, .profile = recording->profile};
	tasks->kernel.version = ++tasks->last_version;
	add_space(tasks); // for the unknown process
}

void perf_tasks_deinit(struct tasks *tasks)
{
	VEC_EACH(space, &tasks->spaces)
		address_space_deinit(&space->maps);
	vec_free(&tasks->spaces);
	address_space_deinit(&tasks->kernel.maps);
	address_space_deinit(&tasks->kernel_image);
	map_deinit(&tasks->thread_by_tid);
	map_deinit(&tasks->process_by_pid);
}

static void clear_space(struct tasks *tasks, struct code_space *space)
{
	address_space_deinit(&space->maps);
	*space = (struct code_space){.version = ++tasks->last_version};
}

static process_id begin_process(struct tasks *tasks, uint32_t pid)
{
	if (pid == NO_ID)
		return 0;
	uint64_t *current = map_at(&tasks->process_by_pid, pid);
	if (*current) {
		clear_space(tasks, &tasks->spaces.at[*current]);
		tasks->spaces.at[*current].replaced = true;
	}
	add_space(tasks);
	*current = profile_add_process(tasks->profile, pid, 0);
	return (process_id)*current;
}

static process_id process_with(struct tasks *tasks, uint32_t pid)
{
	process_id known = (process_id)map_get(&tasks->process_by_pid, pid);
	return known ? known : begin_process(tasks, pid);
}

// A thread that is exiting has given up its tid, and may still have its pid.
static uint64_t thread_key(uint32_t pid, uint32_t tid)
{
	return pair_key(tid == NO_ID ? pid : NO_ID, tid);
}

static void set_name(struct tasks *tasks, thread_id id, string_id name)
{
	struct thread *thread = &tasks->profile->threads.at[id];
	struct process *process = &tasks->profile->processes.at[thread->process];
	if (id)
		thread->name = name;
	if (thread->process && (thread->tid == process->pid || !process->name))
		process->name = name;
}

void perf_tasks_name_thread(struct tasks *tasks, thread_id thread, struct text name)
{
	set_name(tasks, thread, profile_intern(tasks->profile, name));
}

static thread_id begin_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	if (pid == NO_ID && tid == NO_ID)
		return 0;
	thread_id thread = profile_add_thread(tasks->profile, process_with(tasks, tid ? pid : 0), tid, 0);
	*map_at(&tasks->thread_by_tid, thread_key(pid, tid)) = thread;
	if (!tid)
		perf_tasks_name_thread(tasks, thread, text_of("swapper"));
	return thread;
}

static thread_id known_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	thread_id id = (thread_id)map_get(&tasks->thread_by_tid, thread_key(pid, tid));
	if (!id || !tid)
		return id;
	const struct profile *profile = tasks->profile;
	process_id process = profile->threads.at[id].process;
	if (!process && pid != NO_ID) { // so far only a tracepoint has named it, by its tid
		profile->threads.at[id].process = process_with(tasks, pid);
		if (profile->threads.at[id].name)
			set_name(tasks, id, profile->threads.at[id].name);
		return id;
	}
	bool same = pid == NO_ID || profile->processes.at[process].pid == pid;
	return same && !tasks->spaces.at[process].replaced ? id : 0;
}

thread_id perf_tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	thread_id known = known_thread(tasks, pid, tid);
	return known ? known : begin_thread(tasks, pid, tid);
}

thread_id perf_tasks_read_comm(struct tasks *tasks, struct record *record)
{
	uint32_t pid = cursor_u32(&record->body), tid = cursor_u32(&record->body);
	thread_id thread = perf_tasks_thread(tasks, pid, tid);
	perf_tasks_name_thread(tasks, thread, cursor_string(&record->body));
	if (record->misc & MISC_COMM_EXEC)
		clear_space(tasks, perf_tasks_space(tasks, thread));
	return thread;
}

static void inherit_space(struct tasks *tasks, process_id child, process_id parent)
{
	struct code_space *to = &tasks->spaces.at[child];
	const struct code_space *from = &tasks->spaces.at[parent];
	tasks->copied_blocks += from->maps.maps.len;
	if (tasks->copied_blocks > LIMIT_FORKED_BLOCKS) // reading stops after this batch
		return;
	address_space_copy(&to->maps, &from->maps);
	to->version = from->version;
	to->has_main = from->has_main;
}

void perf_tasks_read_fork(struct tasks *tasks, struct record *record)
{
	struct cursor *body = &record->body;
	uint32_t pid = cursor_u32(body), parent_pid = cursor_u32(body);
	uint32_t tid = cursor_u32(body), parent_tid = cursor_u32(body);
	// For a task that was running already: a name and maps of its own follow.
	if (record->misc & MISC_FORK_MADE_UP) {
		perf_tasks_thread(tasks, pid, tid);
		return;
	}
	thread_id parent = known_thread(tasks, parent_pid, parent_tid);
	string_id name = tasks->profile->threads.at[parent].name;
	if (pid != parent_pid && pid == tid) {
		process_id from = (process_id)map_get(&tasks->process_by_pid, parent_pid);
		process_id child = begin_process(tasks, pid);
		if (from && child)
			inherit_space(tasks, child, from);
	}
	thread_id thread = begin_thread(tasks, pid, tid);
	if (name)
		set_name(tasks, thread, name);
}
