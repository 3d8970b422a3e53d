// The threads, processes and code of a recording at the moment that replay has reached.
#pragma once

#include "importers/address_space.h"
#include "importers/perf/recording.h"
#include "importers/perf/sample.h"

struct code_space {
	struct address_space maps;
	uint32_t version; // equal only for spaces with equal mappings; never 0
	bool has_main; // its executable has been mapped
	bool replaced; // a later process has its pid
};

struct tasks {
	struct recording *recording;
	struct profile *profile;
	struct map thread_by_tid, process_by_pid;
	VEC(struct code_space) spaces; // by process
	struct code_space kernel; // modules and generated code
	struct address_space kernel_image; // what those leave; old recordings let it run over them
	module_id kernel_module;
	uint32_t last_version;
	uint64_t copied_blocks; // by forks
};

// tasks.c
void perf_tasks_init(struct tasks *tasks, struct recording *recording);
void perf_tasks_deinit(struct tasks *tasks);
// Adds the thread, and its process, if they are new. The pid may be NO_ID.
thread_id perf_tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid);
void perf_tasks_name_thread(struct tasks *tasks, thread_id thread, struct text name);
// Each takes a record without its trailer, and leaves its body failed if it is too short.
thread_id perf_tasks_read_comm(struct tasks *tasks, struct record *record);
void perf_tasks_read_fork(struct tasks *tasks, struct record *record);

static inline struct code_space *perf_tasks_space(struct tasks *tasks, thread_id thread)
{
	return &tasks->spaces.at[tasks->profile->threads.at[thread].process];
}

// mappings.c
void perf_tasks_read_mmap(struct tasks *tasks, struct record *record);
void perf_tasks_read_ksymbol(struct tasks *tasks, struct record *record);
// `perf inject -b` puts each build id before the first sample that needs it, and so after the map.
void perf_tasks_apply_build_ids(struct tasks *tasks);
