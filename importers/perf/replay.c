#include "importers/perf/replay.h"

enum { RECORDS_AHEAD = 8, BLOCKED_STATES = 0xFF };

void perf_replay_init(struct replay *replay, struct recording *recording, const char *capture_path)
{
	*replay = (struct replay){recording, recording->profile, .first_time = NO_TIME};
	perf_tasks_init(&replay->tasks, recording);
	frame_finder_init(&replay->finder, &replay->tasks, capture_path);
}

void perf_replay_deinit(struct replay *replay)
{
	frame_finder_deinit(&replay->finder);
	perf_tasks_deinit(&replay->tasks);
	perf_deferred_deinit(&replay->deferred);
	keyset_deinit(&replay->counters);
	vec_free(&replay->counter_totals);
	vec_free(&replay->user_frames);
	vec_free(&replay->detail);
}

static void note_time(struct replay *replay, uint64_t time)
{
	if (time == NO_TIME || !time)
		return;
	replay->first_time = MIN(replay->first_time, time);
	replay->last_time = MAX(replay->last_time, time);
}

// --- Scheduling

static void add_switch(struct replay *replay, enum entry_kind kind, struct origin origin, thread_id thread)
{
	if (origin.time == NO_TIME)
		return;
	bool idle = !replay->profile->threads.at[thread].tid || replay->profile->threads.at[thread].tid == NO_ID;
	struct journal *journal = replay->journal;
	vec_push(&journal->entries,
		 (struct entry){origin.time, .thread = idle ? 0 : thread, .cpu = origin.cpu, .kind = (uint8_t)kind});
	journal->has_switches = replay->has_switches = true;
	note_time(replay, origin.time);
	perf_deferred_hold(&replay->deferred, journal, journal->entries.len - 1, NULL);
}

static void read_switch(struct replay *replay, const struct record *record, struct origin origin)
{
	enum entry_kind kind = ENTRY_SWITCH_IN;
	if (record->misc & MISC_SWITCH_OUT)
		kind = record->misc & MISC_SWITCH_PREEMPTED ? ENTRY_PREEMPTED : ENTRY_SWITCH_OUT;
	add_switch(replay, kind, origin, perf_tasks_thread(&replay->tasks, origin.pid, origin.tid));
}

// The tracepoint fires in the thread that leaves. So it tells when a thread comes back only if every switch is
// recorded.
static void read_sched_switch(struct replay *replay, const struct perf_sample *sample, thread_id thread)
{
	const struct tracepoint *tracepoint = sample->event->tracepoint;
	struct cursor raw = perf_sample_raw(sample);
	uint64_t state, next_tid;
	if (replay->recording->events.has_switch_records)
		return;
	bool sees_all = replay->recording->cpu_wide && !sample->event->by_frequency && sample->event->period <= 1;
	if (!sees_all || !tracepoint_number(tracepoint, "prev_state", raw, &state) ||
	    !tracepoint_number(tracepoint, "next_pid", raw, &next_tid)) {
		replay->has_one_sided_switches = true;
		return;
	}
	add_switch(replay, state & BLOCKED_STATES ? ENTRY_SWITCH_OUT : ENTRY_PREEMPTED, sample->origin, thread);
	thread_id next = perf_tasks_thread(&replay->tasks, NO_ID, (uint32_t)next_tid);
	if (!replay->profile->threads.at[next].name)
		perf_tasks_name_thread(&replay->tasks, next, tracepoint_text(tracepoint, "next_comm", raw));
	add_switch(replay, ENTRY_SWITCH_IN, sample->origin, next);
}

static void read_tracepoint(struct replay *replay, const struct perf_sample *sample, thread_id thread)
{
	struct profile *profile = replay->profile;
	const struct perf_event *event = sample->event;
	uint64_t woken;
	if (event->role == ROLE_SCHED_SWITCH) {
		read_sched_switch(replay, sample, thread);
		return;
	}
	if (event->role == ROLE_WAKEUP && replay->has_switches &&
	    tracepoint_number(event->tracepoint, "pid", perf_sample_raw(sample), &woken))
		add_switch(replay, ENTRY_WOKEN, sample->origin,
			   perf_tasks_thread(&replay->tasks, NO_ID, (uint32_t)woken));
	if (sample->origin.time == NO_TIME)
		return;
	replay->has_markers = true;
	if (!(profile->needs & WITH_MARKERS))
		return;
	tracepoint_describe(event->tracepoint, perf_sample_raw(sample), &replay->detail);
	string_id detail = profile_intern(profile, (struct text){replay->detail.at, replay->detail.len});
	vec_push(&profile->markers,
		 (struct marker){sample->origin.time, 0, thread, profile->events.at[event->id].name, detail});
}

// --- Samples

// The summaries of --off-cpu have made-up times and processors. In newer versions the raw data holds the true fields.
static void correct_off_cpu_sample(struct perf_sample *sample)
{
	if (sample->origin.time >= FIRST_FAKE_TIME)
		sample->origin.time = NO_TIME;
	sample->origin.cpu = NO_CPU;
	struct cursor raw = perf_sample_raw(sample);
	uint32_t pid = cursor_u32(&raw), tid = cursor_u32(&raw);
	uint64_t period = cursor_u64(&raw), depth = cursor_u64(&raw);
	const uint8_t *chain = cursor_take_array(&raw, depth, 8);
	if (!chain)
		return;
	sample->origin.pid = pid;
	sample->origin.tid = tid;
	sample->period = period;
	sample->chain = (struct words){chain, depth};
	sample->ip = NO_ADDRESS;
	sample->mode = MODE_USER;
}

// A sample that reads counters stands for one sample of each that has moved, weighed by how far.
static void add_counter_entries(struct replay *replay, const struct perf_sample *sample, struct entry entry)
{
	for (size_t i = 0; i < sample->counters.count; i++) {
		// A counter that children inherit has a total for each thread.
		uint64_t key[2] = {0, sample->event->inherited ? entry.thread : 0};
		uint64_t total = perf_sample_counter(sample, i, &key[0]);
		const struct perf_event *event = perf_event_with_id(&replay->recording->events, key[0]);
		replay->unknown_events += !event;
		uint32_t counter = keyset_intern(&replay->counters, key, sizeof key);
		vec_extend(&replay->counter_totals, (size_t)counter + 1);
		uint64_t before = replay->counter_totals.at[counter];
		replay->counter_totals.at[counter] = total;
		if (!event || event->role == ROLE_DUMMY || total == before)
			continue;
		entry.event = event->id;
		entry.weight = total > before ? total - before : total; // else the counter has begun anew
		vec_push(&replay->journal->entries, entry);
		entry.depth = 0;
	}
	replay->journal->frames.len -= entry.depth;
}

static void add_sample(struct replay *replay, const struct perf_sample *sample)
{
	const struct perf_event *event = sample->event;
	struct journal *journal = replay->journal;
	size_t first_entry = journal->entries.len, first_frame = journal->frames.len;
	thread_id thread = perf_tasks_thread(&replay->tasks, sample->origin.pid, sample->origin.tid);
	struct found_frames found = perf_frames_of_sample(&replay->finder, sample, thread, &journal->frames);
	// Seen from a container, tasks outside it have the pid 0 too; the idle task never runs in user mode.
	bool idle = !sample->origin.pid && sample->mode == MODE_KERNEL;
	journal->has_idle |= idle;
	struct entry entry = {
		.time = sample->origin.time,
		.weight = sample->period,
		.depth = (uint32_t)(journal->frames.len - first_frame),
		.thread = thread,
		.event = event->id,
		.cpu = sample->origin.cpu,
		.kind = event->role == ROLE_WAIT_STACK || event->role == ROLE_SCHED_SWITCH ? ENTRY_WAIT_SAMPLE
											   : ENTRY_SAMPLE,
		.flags = (uint8_t)(found.flags | (idle ? SAMPLE_IDLE : 0) |
				   (sample->mode == MODE_KERNEL ? SAMPLE_KERNEL : 0)),
	};
	if (sample->counters.count || found.deferred || replay->deferred.threads.len)
		perf_frames_settle(&replay->finder, &journal->frames);
	if (sample->counters.count && event->read_format & READ_ID)
		add_counter_entries(replay, sample, entry);
	else
		vec_push(&journal->entries, entry);
	if (found.deferred || replay->deferred.threads.len)
		perf_deferred_hold(&replay->deferred, journal, first_entry, found.deferred ? &found.cookie : NULL);
	replay->samples++;
	note_time(replay, sample->origin.time);
	if (event->type == TYPE_TRACEPOINT)
		read_tracepoint(replay, sample, thread);
}

static struct record record_of(const struct replay *replay, const struct keyed *item)
{
	return record_at((const uint8_t *)(uintptr_t)item->value, replay->recording->big_endian);
}

static bool is_shown(const struct perf_event *event)
{
	return event && event->role != ROLE_DUMMY;
}

// Unwinds the samples from here to the next record that changes a task or its code.
static void unwind_ahead(struct replay *replay, const struct keyed *item, const struct keyed *end)
{
	for (struct perf_sample sample; item < end; item++) {
		struct record record = record_of(replay, item);
		if (record_describes_tasks(record.type))
			break;
		const struct perf_event *event = perf_event_of(&replay->recording->events, &record);
		if (record.type == RECORD_SAMPLE && is_shown(event) && perf_sample_parse(&record, event, &sample) &&
		    perf_sample_has_user_stack(&sample))
			user_stacks_queue(&replay->finder.user_stacks, &sample);
	}
	user_stacks_unwind(&replay->finder.user_stacks);
}

static bool read_sample(struct replay *replay, const struct record *record, const struct keyed *item,
			const struct keyed *end)
{
	const struct perf_event *event = perf_event_of(&replay->recording->events, record);
	if (!is_shown(event)) {
		replay->unknown_events++;
		return true;
	}
	struct perf_sample sample;
	if (!perf_sample_parse(record, event, &sample))
		return false;
	if (perf_sample_has_user_stack(&sample) && replay->profile->needs & WITH_STACKS &&
	    !user_stacks_are_ready(&replay->finder.user_stacks))
		unwind_ahead(replay, item, end);
	if (event->role == ROLE_OFF_CPU)
		correct_off_cpu_sample(&sample);
	add_sample(replay, &sample);
	return true;
}

// --- Other records

static void read_deferred_chain(struct replay *replay, struct cursor *body, struct origin origin)
{
	uint64_t cookie = cursor_u64(body), depth = cursor_u64(body);
	struct cursor chain = cursor_split(body, MIN(depth, UINT32_MAX) * 8);
	if (body->failed || !(replay->profile->needs & WITH_STACKS))
		return;
	thread_id thread = perf_tasks_thread(&replay->tasks, origin.pid, origin.tid);
	perf_frames_settle(&replay->finder, &replay->journal->frames);
	replay->user_frames.len = 0;
	perf_frames_of_deferred(&replay->finder, chain, thread, &replay->user_frames);
	perf_deferred_complete(&replay->deferred, thread, cookie, &replay->user_frames, replay->journal);
}

// As it ends, perf adds records without a time that restate what its buffers dropped.
static void read_lost_samples(struct replay *replay, struct record *record, struct origin origin)
{
	uint64_t count = cursor_u64(&record->body);
	if (record->misc & MISC_LOST_TO_FILTER)
		replay->filtered += count;
	else if (origin.time && origin.time != NO_TIME)
		replay->lost_samples += count;
	else
		replay->lost_restated += count;
}

// When single tasks are watched, no switch marks the start of the first or the end of any.
static void read_start_or_end(struct replay *replay, enum entry_kind kind, struct origin origin, thread_id thread)
{
	if (replay->recording->events.has_switch_records && origin.time && !replay->recording->cpu_wide)
		add_switch(replay, kind, origin, thread);
}

static bool read_other(struct replay *replay, struct record *record)
{
	struct tasks *tasks = &replay->tasks;
	struct origin origin = perf_take_trailer(record, perf_event_of(&replay->recording->events, record));
	thread_id thread;
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		perf_tasks_read_mmap(tasks, record);
		break;
	case RECORD_KSYMBOL:
		perf_tasks_read_ksymbol(tasks, record);
		break;
	case RECORD_COMM:
		thread = perf_tasks_read_comm(tasks, record);
		if (record->misc & MISC_COMM_EXEC)
			read_start_or_end(replay, ENTRY_RUNNING, origin, thread);
		break;
	case RECORD_FORK:
		perf_tasks_read_fork(tasks, record);
		break;
	case RECORD_EXIT: // samples can follow, so the task is kept
		if (replay->has_switches)
			read_start_or_end(replay, ENTRY_SWITCH_OUT, origin,
					  perf_tasks_thread(tasks, origin.pid, origin.tid));
		break;
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		read_switch(replay, record, origin);
		break;
	case RECORD_CALLCHAIN_DEFERRED:
		read_deferred_chain(replay, &record->body, origin);
		break;
	case RECORD_LOST:
		cursor_u64(&record->body); // id
		replay->lost_records += cursor_u64(&record->body);
		break;
	case RECORD_LOST_SAMPLES:
		read_lost_samples(replay, record, origin);
		break;
	default:
		replay->throttled += record->type == RECORD_THROTTLE;
		replay->unknown_records += record->type > RECORD_LAST_KNOWN_OF_KERNEL;
	}
	return !record->body.failed;
}

void perf_replay_records(struct replay *replay, const vec_keyed *records, struct journal *journal)
{
	replay->journal = journal;
	VEC_EACH(item, records) {
		const struct keyed *end = records->at + records->len;
		if (end - item > RECORDS_AHEAD)
			for (uintptr_t line = 0; line < 3; line++)
				__builtin_prefetch((const void *)(uintptr_t)(item[RECORDS_AHEAD].value + 64 * line));
		struct record record = record_of(replay, item);
		if (record.type == RECORD_SAMPLE ? read_sample(replay, &record, item, end)
						 : read_other(replay, &record))
			continue;
		if (!replay->damaged++)
			replay->first_damaged = record;
	}
	perf_frames_settle(&replay->finder, &journal->frames);
}
