#include "importers/etw/roster.h"

#include "model/base/sort.h"

enum { SYSTEM_PID = 4 };

struct task_note {
	uint64_t time;
	uint32_t pid, tid;
	string_id name;
	blob_id command;
	uint8_t kind, lifecycle;
	bool kernel_only;
};

void roster_init(struct roster *roster, struct profile *profile, struct pool *pool)
{
	*roster = (struct roster){profile, pool};
	vec_push(&roster->processes.all, (struct task){.number = NO_ID});
	vec_push(&roster->threads.all, (struct task){.number = NO_ID});
}

void roster_deinit(struct roster *roster)
{
	vec_free(&roster->processes.all);
	vec_free(&roster->threads.all);
	map_deinit(&roster->processes.current);
	map_deinit(&roster->threads.current);
	vec_free(&roster->notes);
}

// A TOKEN_USER of two pointers and its SID, or four zero bytes where there is none.
static void skip_owner(struct cursor *c, size_t pointer_size)
{
	if (!cursor_u32(c))
		return;
	cursor_take(c, 2 * pointer_size - 4 + 1);
	size_t authorities = cursor_u8(c);
	cursor_take(c, 6 + 4 * authorities);
}

static void read_process(struct roster *roster, const struct record *record, struct task_note *note)
{
	struct cursor c = record_payload(record);
	cursor_take(&c, record->pointer_size); // its kernel object
	note->pid = cursor_u32(&c);
	cursor_take(&c, 12); // parent, session, exit status
	cursor_take(&c, record->version >= 3 ? record->pointer_size : 0); // page directory
	cursor_take(&c, record->version >= 4 ? 4 : 0); // flags
	skip_owner(&c, record->pointer_size);
	note->name = profile_intern(roster->profile, cursor_string(&c));
	note->command = record->version >= 2 ? pool_add(roster->pool, cursor_wide(&c)) : 0;
}

static void read_thread(struct roster *roster, const struct record *record, struct task_note *note)
{
	struct cursor c = record_payload(record);
	uint32_t first = cursor_u32(&c), second = cursor_u32(&c);
	bool tid_first = record->kind == RECORD_THREAD && !record->version;
	note->pid = tid_first ? second : first;
	note->tid = tid_first ? first : second;
	if (record->kind == RECORD_THREAD) {
		if (record->version < 2)
			return;
		cursor_take(&c, 6U * record->pointer_size); // bounds of both stacks, affinity, start address
		note->kernel_only = !cursor_word(&c, record->pointer_size) && !c.failed; // it has no environment block
		cursor_take(&c, 8); // service tag, priorities, flags
	}
	note->name = profile_intern(roster->profile, pool_text(roster->pool, cursor_wide(&c)));
}

void roster_note(struct roster *roster, const struct record *record)
{
	struct task_note note = {.time = record->time, .kind = record->kind, .lifecycle = record->type};
	if (record->kind == RECORD_PROCESS)
		read_process(roster, record, &note);
	else
		read_thread(roster, record, &note);
	vec_push(&roster->notes, note);
}

static task_id begin_task(struct task_table *table, uint32_t number, uint64_t time)
{
	uint64_t *current = map_at(&table->current, number);
	task_id id = (task_id)table->all.len;
	if (*current)
		table->all.at[*current].successor = id;
	*current = id;
	vec_push(&table->all, (struct task){.start = time, .number = number});
	return id;
}

task_id task_at(struct task_table *table, uint32_t number, uint64_t time)
{
	task_id id = (task_id)map_get(&table->current, number);
	if (!id)
		return number == NO_ID ? 0 : begin_task(table, number, time);
	for (task_id next; (next = table->all.at[id].successor) && table->all.at[next].start <= time;)
		*map_at(&table->current, number) = id = next;
	return id;
}

static bool announces(const struct task_note *note)
{
	return note->lifecycle == LIFE_BEGINS || note->lifecycle == LIFE_AT_START;
}

// Rundown can list a task that has just begun, so a second announcement is a new lifetime only if it differs.
static void settle_process(struct roster *roster, const struct task_note *note)
{
	task_id id = task_at(&roster->processes, note->pid, note->time);
	if (!id)
		return;
	const struct task *known = &roster->processes.all.at[id];
	if (note->lifecycle == LIFE_BEGINS && known->described && (known->ended || known->name != note->name))
		id = begin_task(&roster->processes, note->pid, note->time);
	struct task *process = &roster->processes.all.at[id];
	if (note->lifecycle == LIFE_DEFUNCT && process->described)
		return;
	process->name = note->name ? note->name : process->name;
	process->command = note->command ? note->command : process->command;
	process->described = true;
	process->ended |= note->lifecycle == LIFE_ENDS || note->lifecycle == LIFE_DEFUNCT;
}

static void settle_thread(struct roster *roster, const struct task_note *note)
{
	task_id process = task_at(&roster->processes, note->pid, note->time);
	task_id id = task_at(&roster->threads, note->tid, note->time);
	if (!id || !note->tid)
		return;
	const struct task *known = &roster->threads.all.at[id];
	bool stranger = known->described && known->process != process;
	if (stranger && !announces(note))
		return;
	if (stranger || (known->ended && note->lifecycle == LIFE_BEGINS))
		id = begin_task(&roster->threads, note->tid, note->time);
	struct task *thread = &roster->threads.all.at[id];
	thread->process = process;
	thread->name = note->name ? note->name : thread->name;
	if (!thread->described)
		thread->kernel_only = note->kernel_only || note->pid == SYSTEM_PID;
	thread->described = true;
	thread->ended |= note->lifecycle == LIFE_ENDS;
}

// The idle threads, one for each CPU, all have tid 0.
static void settle_idle(struct roster *roster)
{
	task_id process = task_at(&roster->processes, 0, 0), thread = task_at(&roster->threads, 0, 0);
	roster->processes.all.at[process].name = profile_string(roster->profile, "Idle");
	roster->threads.all.at[thread].process = process;
	roster->threads.all.at[thread].kernel_only = true;
}

void roster_settle(struct roster *roster)
{
	SCOPED_VEC vec_keyed order = {0};
	for (size_t i = 0; i < roster->notes.len; i++)
		vec_push(&order, (struct keyed){roster->notes.at[i].time, i});
	sort_keyed(order.at, order.len);
	settle_idle(roster);
	VEC_EACH(place, &order) {
		const struct task_note *note = &roster->notes.at[place->value];
		(note->kind == RECORD_PROCESS ? settle_process : settle_thread)(roster, note);
	}
	vec_free(&roster->notes);
	roster_rewind(roster);
}

static void rewind_table(struct task_table *table)
{
	for (size_t id = table->all.len - 1; id; id--)
		*map_at(&table->current, table->all.at[id].number) = id;
}

void roster_rewind(struct roster *roster)
{
	rewind_table(&roster->processes);
	rewind_table(&roster->threads);
}

static process_id process_in_profile(struct roster *roster, task_id id)
{
	struct task *process = &roster->processes.all.at[id];
	if (id && !process->in_profile)
		process->in_profile = profile_add_process(roster->profile, process->number, process->name);
	return process->in_profile;
}

bool roster_adopt(struct roster *roster, task_id id, uint32_t pid, uint64_t time)
{
	struct task *thread = &roster->threads.all.at[id];
	if (thread->process || !id || pid == NO_ID)
		return false;
	thread->process = task_at(&roster->processes, pid, time);
	thread->kernel_only = pid == SYSTEM_PID;
	if (thread->in_profile)
		roster->profile->threads.at[thread->in_profile].process = process_in_profile(roster, thread->process);
	return true;
}

thread_id roster_thread_id(struct roster *roster, task_id id)
{
	struct task *thread = &roster->threads.all.at[id];
	if (id && !thread->in_profile)
		thread->in_profile = profile_add_thread(roster->profile, process_in_profile(roster, thread->process),
							thread->number, thread->name);
	return thread->in_profile;
}
