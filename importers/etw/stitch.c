#include "importers/etw/stitch.h"

enum owner_state {
	HAS_KERNEL_HALF = 1 << 0, // and so it waits for the thread's next user half
	HAS_USER_HALF = 1 << 1,
	IN_KERNEL = 1 << 2, // a kernel half is to be expected
	ORPHANED = 1 << 3,
	FINISHED = 1 << 4,
};

// A stack names one of its thread's last few events. Older ones stay only to wait for a user half.
enum { RECENT_EVENTS = 16 };
enum { DEEPEST_RECORDED = 192 };

// The open events of one thread, oldest first.
struct lane {
	VEC(struct owner) owners;
	size_t tidy_at;
	uint64_t last_in_user_mode; // the time of a sample
	task_id thread;
};

static bool has_ip(const struct owner *owner)
{
	return owner->kind <= OWNER_COUNTER;
}

static const struct task *thread_of(const struct stitcher *stitcher, const struct lane *lane)
{
	return &stitcher->roster->threads.all.at[lane->thread];
}

// The idle threads of all CPUs share tid 0, and are sampled at the same times.
static inline struct lane *lane_of(struct stitcher *stitcher, task_id thread, uint16_t cpu)
{
	bool idle = !stitcher->roster->threads.all.at[thread].number;
	__typeof__(stitcher->threads) *lanes = idle ? &stitcher->idle : &stitcher->threads;
	size_t index = idle ? cpu : thread;
	vec_extend(lanes, index + 1);
	lanes->at[index].thread = thread;
	return &lanes->at[index];
}

// --- Finishing an event

static void append_stack(struct stitcher *stitcher, stack_id stack)
{
	const struct samples *samples = &stitcher->profile->samples;
	vec_append(&stitcher->frames, samples_frames(samples, stack), samples_depth(samples, stack));
}

static stack_id join_halves(struct stitcher *stitcher, const struct owner *owner)
{
	bool user = owner->user_depth && !(owner->state & ORPHANED);
	if (!user)
		return owner->kernel_depth ? owner->kernel : profile_stack(stitcher->profile, &owner->leaf, 1);
	if (!owner->kernel_depth && !(owner->state & IN_KERNEL && has_ip(owner)))
		return owner->user;
	stitcher->frames.len = 0;
	if (owner->kernel_depth)
		append_stack(stitcher, owner->kernel);
	else
		vec_push(&stitcher->frames, owner->leaf);
	append_stack(stitcher, owner->user);
	return profile_stack(stitcher->profile, stitcher->frames.at, stitcher->frames.len);
}

static void count_sample(struct stitcher *stitcher, const struct owner *owner)
{
	struct stitch_counts *counts = &stitcher->counts;
	uint64_t count = owner->sample.count;
	counts->with_user_half += owner->user_depth ? count : 0;
	counts->orphaned += owner->user_depth && owner->state & ORPHANED ? count : 0;
	counts->frames += count * ((uint64_t)owner->kernel_depth + owner->user_depth);
	counts->without_module += stitcher->profile->locations.at[owner->leaf].module ? 0 : count;
}

static void finish(struct stitcher *stitcher, const struct lane *lane, struct owner *owner)
{
	const struct task *thread = thread_of(stitcher, lane);
	bool reaches_user_mode = owner->state & HAS_USER_HALF && !(owner->state & ORPHANED);
	if (!reaches_user_mode && !thread->kernel_only && stitcher->expects_stacks)
		owner->sample.flags |= SAMPLE_BROKEN;
	if (owner->kind == OWNER_TIMER)
		count_sample(stitcher, owner);
	owner->sample.stack = join_halves(stitcher, owner);
	owner->sample.thread = roster_thread_id(stitcher->roster, lane->thread);
	owner->state |= FINISHED;
	stitcher->finish(stitcher->context, owner, thread->process);
}

static void drop_finished(struct lane *lane, size_t from)
{
	size_t kept = from;
	for (size_t i = from; i < lane->owners.len; i++)
		if (!(lane->owners.at[i].state & FINISHED) && kept++ != i)
			lane->owners.at[kept - 1] = lane->owners.at[i];
	lane->owners.len = kept;
}

// --- Keeping lanes short

// Events fold into one when they must end up alike, and their own times are not needed.
struct likeness {
	stack_id kernel, user;
	location_id leaf;
	uint32_t flags;
	uint16_t kernel_depth, user_depth, event, cpu, state, kind;
};

static inline struct likeness likeness_of(const struct lane *lane, const struct owner *owner)
{
	const struct sample *sample = &owner->sample;
	uint16_t state = (uint16_t)(owner->state | (owner->time < lane->last_in_user_mode) << 8);
	return (struct likeness){owner->kernel,     owner->user,   owner->leaf, sample->flags, owner->kernel_depth,
				 owner->user_depth, sample->event, sample->cpu, state,         owner->kind};
}

static inline bool fold(struct stitcher *stitcher, struct owner *into, struct owner *owner)
{
	if (owner->kind == OWNER_ALLOCATION || stitcher->profile->needs & WITH_TIMES)
		return false;
	profile_sum(stitcher->profile, &into->sample.weight, owner->sample.weight);
	into->sample.count += owner->sample.count;
	owner->state |= FINISHED;
	return true;
}

// A thread that never leaves the kernel waits for ever.
static void fold_waiting(struct stitcher *stitcher, struct lane *lane, size_t count)
{
	SCOPED(keyset_deinit) struct keyset seen = {0};
	SCOPED_VEC VEC(struct owner *) first_seen = {0};
	for (struct owner *owner = lane->owners.at; owner < lane->owners.at + count; owner++) {
		if (owner->state & FINISHED)
			continue;
		struct likeness likeness = likeness_of(lane, owner);
		uint32_t id = keyset_intern(&seen, &likeness, sizeof likeness);
		if (id >= first_seen.len)
			vec_push(&first_seen, owner);
		else
			fold(stitcher, first_seen.at[id], owner);
	}
}

// Most samples of most captures are of an idle CPU, without a stack, and at the same place as the one before.
static inline bool repeats(const struct owner *owner, const struct owner *next)
{
	return !((owner->state | next->state) & ~IN_KERNEL) && owner->leaf == next->leaf && owner->kind == next->kind &&
	       owner->sample.flags == next->sample.flags && owner->sample.event == next->sample.event &&
	       owner->sample.cpu == next->sample.cpu;
}

static void tidy(struct stitcher *stitcher, struct lane *lane)
{
	size_t old = lane->owners.len - MIN(lane->owners.len, RECENT_EVENTS), waiting = 0;
	for (size_t i = 0; i < old; i++) {
		struct owner *owner = &lane->owners.at[i];
		if (owner->state & HAS_KERNEL_HALF)
			waiting++;
		else if (i + 1 == old || !repeats(owner, owner + 1) || !fold(stitcher, owner + 1, owner))
			finish(stitcher, lane, owner);
	}
	if (waiting > RECENT_EVENTS)
		fold_waiting(stitcher, lane, old);
	drop_finished(lane, 0);
	lane->tidy_at = 2 * MAX(lane->owners.len, RECENT_EVENTS);
}

void stitch_event(struct stitcher *stitcher, task_id thread, const struct owner *event)
{
	struct lane *lane = lane_of(stitcher, thread, event->sample.cpu);
	if (lane->owners.len >= lane->tidy_at)
		tidy(stitcher, lane);
	vec_push(&lane->owners, *event);
	struct owner *owner = &vec_last(&lane->owners);
	if (has_ip(owner))
		owner->leaf = locate(stitcher->locator, thread_of(stitcher, lane)->process, owner->address);
	if (has_ip(owner) ? is_kernel_address(stitcher->locator, owner->address) : owner->kind == OWNER_WAIT)
		owner->state = IN_KERNEL;
	else if (has_ip(owner))
		lane->last_in_user_mode = owner->time;
}

// --- Fragments

// The fragment with which the owner's stack starts. Its first frame is nearly always a sample's own address.
static stack_id locate_start(struct stitcher *stitcher, task_id process, struct frames frames,
			     const struct owner *owner)
{
	uint64_t first = frame_at(frames, 0);
	location_id leaf = has_ip(owner) ? owner->leaf : locate(stitcher->locator, process, first);
	return locate_stack(stitcher->locator, process, &leaf,
			    frames_from(frames, !has_ip(owner) || first == owner->address));
}

// A complete user stack ends in ntdll.dll.
static uint32_t flags_of_root(struct stitcher *stitcher, task_id process, struct frames frames)
{
	const struct profile *profile = stitcher->profile;
	if (!frames.depth)
		return SAMPLE_BROKEN;
	if (!stitcher->locator->ntdll)
		return 0;
	location_id root = locate(stitcher->locator, process, frame_at(frames, frames.depth - 1) - (frames.depth > 1));
	if (profile->modules.at[profile->locations.at[root].module].name == stitcher->locator->ntdll)
		return 0;
	return frames.depth >= DEEPEST_RECORDED ? SAMPLE_BROKEN | SAMPLE_TRUNCATED : SAMPLE_BROKEN;
}

static void give_kernel_half(struct stitcher *stitcher, task_id process, struct owner *owner, struct frames frames)
{
	if (owner->state & HAS_KERNEL_HALF)
		return;
	owner->state |= HAS_KERNEL_HALF;
	owner->kernel_depth = (uint16_t)frames.depth;
	if (frames.depth)
		owner->kernel = locate_start(stitcher, process, frames, owner);
}

// `as_callers` remembers the frames for the next owner whose stack they continue.
static void give_user_half(struct stitcher *stitcher, task_id process, struct owner *owner, struct frames frames,
			   stack_id *as_callers)
{
	if (owner->state & HAS_USER_HALF)
		return;
	owner->state |= HAS_USER_HALF;
	owner->user_depth = (uint16_t)frames.depth;
	if (owner->state & ORPHANED)
		return;
	owner->sample.flags |= flags_of_root(stitcher, process, frames);
	if (!frames.depth)
		return;
	if (!owner->kernel_depth && !(owner->state & IN_KERNEL && has_ip(owner))) {
		owner->user = locate_start(stitcher, process, frames, owner);
		return;
	}
	if (!*as_callers)
		*as_callers = locate_stack(stitcher->locator, process, NULL, frames);
	owner->user = *as_callers;
}

static void give_whole_stack(struct stitcher *stitcher, task_id process, struct owner *owner, struct frames frames,
			     stack_id *as_callers)
{
	struct frames kernel = {frames.words, 0, frames.word_size};
	while (is_kernel_address(stitcher->locator, frame_at(frames, kernel.depth)))
		kernel.depth++;
	give_kernel_half(stitcher, process, owner, kernel);
	give_user_half(stitcher, process, owner, frames_from(frames, kernel.depth), as_callers);
}

// A thread that no record describes is known only by the pid in its stacks.
static void learn_process(struct stitcher *stitcher, struct lane *lane, const struct fragment *fragment)
{
	if (!roster_adopt(stitcher->roster, lane->thread, fragment->pid, fragment->event_time))
		return;
	VEC_EACH(owner, &lane->owners)
		if (has_ip(owner))
			owner->leaf = locate(stitcher->locator, thread_of(stitcher, lane)->process, owner->address);
}

static void deliver(struct stitcher *stitcher, struct lane *lane, struct owner *owner, const struct fragment *fragment,
		    stack_id *as_callers)
{
	const struct task *thread = thread_of(stitcher, lane);
	bool owned = owner->time == fragment->event_time;
	if (!owned && (fragment->part != PART_USER || !(owner->state & HAS_KERNEL_HALF) || !thread->number))
		return;
	if (owned && owner->kind == OWNER_TIMER && !(owner->state & (HAS_KERNEL_HALF | HAS_USER_HALF)))
		stitcher->counts.with_stack++;
	// The thread was seen in user mode after this event, so its user half was lost: this one is of another moment.
	if (!owned && owner->time < lane->last_in_user_mode && lane->last_in_user_mode <= fragment->event_time)
		owner->state |= ORPHANED;

	if (fragment->part == PART_KERNEL)
		give_kernel_half(stitcher, thread->process, owner, fragment->frames);
	else if (fragment->part == PART_USER)
		give_user_half(stitcher, thread->process, owner, fragment->frames, as_callers);
	else
		give_whole_stack(stitcher, thread->process, owner, fragment->frames, as_callers);

	bool lacks_kernel_half = owner->state & IN_KERNEL && !(owner->state & HAS_KERNEL_HALF);
	if (!lacks_kernel_half && (owner->state & HAS_USER_HALF || !thread->number))
		finish(stitcher, lane, owner);
}

void stitch_fragment(struct stitcher *stitcher, task_id thread, uint16_t cpu, const struct fragment *fragment)
{
	struct lane *lane = lane_of(stitcher, thread, cpu);
	if (!thread_of(stitcher, lane)->process)
		learn_process(stitcher, lane, fragment);
	size_t count = lane->owners.len, first = fragment->part == PART_USER ? 0 : count;
	while (first && count - first < RECENT_EVENTS && lane->owners.at[first - 1].time >= fragment->event_time)
		first--;
	stack_id as_callers = 0;
	for (size_t i = first; i < count; i++)
		deliver(stitcher, lane, &lane->owners.at[i], fragment, &as_callers);
	drop_finished(lane, first);
	if (fragment->part == PART_USER)
		lane->tidy_at = 2 * RECENT_EVENTS;
}

static void flush_lanes(struct stitcher *stitcher, struct lane *lanes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		VEC_EACH(owner, &lanes[i].owners)
			finish(stitcher, &lanes[i], owner);
		vec_free(&lanes[i].owners);
	}
}

void stitch_flush(struct stitcher *stitcher)
{
	flush_lanes(stitcher, stitcher->threads.at, stitcher->threads.len);
	flush_lanes(stitcher, stitcher->idle.at, stitcher->idle.len);
	vec_free(&stitcher->threads);
	vec_free(&stitcher->idle);
	vec_free(&stitcher->frames);
}
