#include "importers/perf/user_stack.h"

#include "model/base/parallel.h"

enum { LEAST_JOBS_FOR_A_LANE = 128, FETCHED_STACK_BYTES = 2048 };

struct unwind_job {
	struct perf_sample sample;
	const struct machine *machine; // may be NULL
	thread_id thread;
	// The result:
	const struct unwind_lane *lane;
	size_t first, count;
	enum unwind_end end;
};

struct unwind_lane {
	vec_u64 addresses;
	struct rule_cache cache;
};

void user_stacks_init(struct user_stacks *stacks, struct tasks *tasks, const char *capture_path)
{
	*stacks = (struct user_stacks){
		.tasks = tasks,
		.unwinder = {{tasks->profile, tasks->recording->want, capture_path}, PTHREAD_MUTEX_INITIALIZER},
	};
}

void user_stacks_deinit(struct user_stacks *stacks)
{
	for (size_t i = 0; i < MOST_LANES && stacks->lanes[i]; i++) {
		vec_free(&stacks->lanes[i]->addresses);
		free(stacks->lanes[i]);
	}
	vec_free(&stacks->jobs);
	unwinder_deinit(&stacks->unwinder);
}

// An unfinished recording names no architecture, but perf asks each for a telling set of registers.
static enum processor_family family_by_registers(uint64_t mask)
{
	if (mask == 0xFF0FFF)
		return FAMILY_X86;
	return (mask & 0x3FFFFFFFFFFF) == 0x1FFFFFFFF ? FAMILY_ARM64 : FAMILY_OTHER;
}

static const struct machine *machine_of(const struct user_stacks *stacks, const struct perf_sample *sample)
{
	enum processor_family family = stacks->tasks->recording->family;
	if (family == FAMILY_UNRECORDED)
		family = family_by_registers(sample->event->user_registers);
	if (family == FAMILY_X86)
		return sample->abi == ABI_32 ? &machine_i386 : &machine_x86_64;
	return family == FAMILY_ARM64 && sample->abi == ABI_64 ? &machine_arm64 : NULL;
}

static struct thread_state state_of(const struct perf_sample *sample, const struct machine *machine,
				    struct code_space *space)
{
	struct thread_state state = {
		.machine = machine,
		.stack = sample->stack,
		.stack_is_whole = sample->stack_is_whole,
		.big_endian = sample->big_endian,
		.space = &space->maps,
		.space_version = space->version,
	};
	const uint8_t *at = sample->registers;
	for (uint64_t left = sample->event->user_registers; left; left &= left - 1, at += 8) {
		int bit = __builtin_ctzll(left);
		uint64_t value = load_u64(at, sample->big_endian);
		if (bit < MOST_REGISTERS && machine->from_perf[bit] != NO_REGISTER)
			register_set(&state.registers, machine->from_perf[bit],
				     machine->word_size == 8 ? value : (uint32_t)value);
	}
	return state;
}

void user_stacks_queue(struct user_stacks *stacks, const struct perf_sample *sample)
{
	if (stacks->next_job == stacks->jobs.len)
		stacks->next_job = stacks->jobs.len = 0;
	struct unwind_job job = {*sample, machine_of(stacks, sample), .end = UNWIND_BROKEN};
	job.thread = perf_tasks_thread(stacks->tasks, sample->origin.pid, sample->origin.tid);
	stacks->on_other_machines += !job.machine;
	vec_push(&stacks->jobs, job);
}

// Each step of a walk waits for the one before, so the next sample's stack is sent for meanwhile.
PREFETCHER void fetch_stack(const struct perf_sample *sample)
{
	for (size_t at = 0; at < MIN(sample->stack.len, FETCHED_STACK_BYTES); at += 64)
		__builtin_prefetch(sample->stack.ptr + at);
}

static void unwind_lane(void *context, size_t index)
{
	struct user_stacks *stacks = context;
	struct unwind_lane *lane = stacks->lanes[index];
	lane->addresses.len = 0;
	size_t end = stacks->jobs.len * (index + 1) / stacks->lane_count;
	for (size_t i = stacks->jobs.len * index / stacks->lane_count; i < end; i++) {
		struct unwind_job *job = &stacks->jobs.at[i];
		if (i + 1 < end)
			fetch_stack(&job[1].sample);
		if (!job->machine)
			continue;
		struct thread_state state =
			state_of(&job->sample, job->machine, perf_tasks_space(stacks->tasks, job->thread));
		if (!register_is_known(&state.registers, job->machine->program_counter))
			continue;
		job->lane = lane;
		job->first = lane->addresses.len;
		vec_push(&lane->addresses, state.registers.value[job->machine->program_counter]);
		job->end = unwind_callers(&stacks->unwinder, &lane->cache, &state, &lane->addresses);
		job->count = lane->addresses.len - job->first;
	}
}

static struct unwind_lane *lane_at(struct user_stacks *stacks, size_t index)
{
	if (!stacks->lanes[index])
		stacks->lanes[index] = mem_zeroed(1, sizeof *stacks->lanes[index]);
	return stacks->lanes[index];
}

void user_stacks_unwind(struct user_stacks *stacks)
{
	size_t most = MIN(stacks->tasks->recording->want->jobs, MOST_LANES);
	stacks->lane_count = MAX(MIN(stacks->jobs.len / LEAST_JOBS_FOR_A_LANE, most), 1);
	for (size_t i = 0; i < stacks->lane_count; i++)
		lane_at(stacks, i);
	parallel_for((unsigned)stacks->lane_count, stacks->lane_count, unwind_lane, stacks);
}

struct user_stack user_stacks_take(struct user_stacks *stacks)
{
	const struct unwind_job *job = &stacks->jobs.at[stacks->next_job++];
	return (struct user_stack){job->count ? job->lane->addresses.at + job->first : NULL, job->count, job->end};
}

uint64_t user_stacks_missing_caller(struct user_stacks *stacks, const struct perf_sample *sample,
				    struct code_space *space, uint64_t address)
{
	const struct machine *machine = machine_of(stacks, sample);
	if (!machine || machine->link_register == NO_REGISTER)
		return 0;
	struct thread_state state = state_of(sample, machine, space);
	register_set(&state.registers, machine->program_counter, address);
	if (!register_is_known(&state.registers, machine->link_register) ||
	    !unwind_returns_by_register(&stacks->unwinder, &lane_at(stacks, 0)->cache, &state))
		return 0;
	return state.registers.value[machine->link_register] & machine->address_mask;
}
