// Processes and threads as lifetimes. Windows lists those that already run only after the first samples, or only at
// the end, so all their records are gathered before any is used.
#pragma once

#include "importers/etw/pool.h"
#include "importers/etw/record.h"

typedef uint32_t task_id; // an index in a task_table; 0 is unknown

struct task {
	uint64_t start; // ticks. The first task of a number also stands for all earlier times
	uint32_t number; // pid or tid
	task_id successor; // the next to have that number
	task_id process; // of a thread
	string_id name;
	blob_id command; // of a process
	uint32_t in_profile; // its process_id or thread_id, once it has one
	bool described; // a record told of it
	bool ended;
	bool kernel_only; // a thread that has no user-mode stack
};

struct task_table {
	VEC(struct task) all;
	struct map current; // by number
};

struct roster {
	struct profile *profile;
	struct pool *pool;
	struct task_table processes, threads;
	VEC(struct task_note) notes;
};

void roster_init(struct roster *roster, struct profile *profile, struct pool *pool);
void roster_deinit(struct roster *roster);

// Takes RECORD_PROCESS, RECORD_THREAD and RECORD_THREAD_NAME, in any order.
void roster_note(struct roster *roster, const struct record *record);
void roster_settle(struct roster *roster);

// Who has the number at that time; a task is made up if nobody does. Times must not fall until roster_rewind.
task_id task_at(struct task_table *table, uint32_t number, uint64_t time);
void roster_rewind(struct roster *roster);

// Gives a process to a thread that no record has described. False if it had one, or the pid is unknown.
bool roster_adopt(struct roster *roster, task_id id, uint32_t pid, uint64_t time);
// The profile gets only the threads that something refers to.
thread_id roster_thread_id(struct roster *roster, task_id id);
