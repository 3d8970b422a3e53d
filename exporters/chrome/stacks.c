// Neighbouring samples share a slice for each frame that they have in common, from the root on. A parent is written
// before its children, so its end is looked up ahead: no slice is ever held in memory.
#include "analyses/events.h"
#include "exporters/chrome/parts.h"

enum { LOOK_AHEAD = 6, EVENT_SHIFT = 48, THREAD_SHIFT = 16 };

// What a span has in common with the one before.
struct joint {
	struct stack stack;
	uint32_t shared; // frames; none after a gap
	uint32_t next_lower; // the next joint that shares fewer
};

struct drawing {
	struct timeline *timeline;
	function_id *function_at; // by location
	vec_span spans;
	VEC(struct joint) joints; // one more than spans
};

static inline function_id function_from_root(const struct drawing *d, struct stack stack, uint32_t level)
{
	return d->function_at[d->timeline->profile->samples.frames.at[stack.start + stack.depth - 1 - level]];
}

static inline void prefetch_frames(const struct drawing *d, size_t joint)
{
	struct stack ahead = d->joints.at[MIN(joint + LOOK_AHEAD, d->spans.len - 1)].stack;
	const location_id *frames = d->timeline->profile->samples.frames.at + ahead.start;
	__builtin_prefetch(frames);
	__builtin_prefetch(frames + ahead.depth / 2);
	__builtin_prefetch(frames + ahead.depth - 1);
}

static void find_joints(struct drawing *d)
{
	const struct samples *samples = &d->timeline->profile->samples;
	uint32_t count = (uint32_t)d->spans.len;
	d->joints.len = 0;
	vec_extend(&d->joints, (size_t)count + 1);
	struct joint *joints = d->joints.at;
	for (uint32_t i = 0; i < count; i++)
		joints[i].stack = samples->stacks.at[d->spans.at[i].stack];
	for (uint32_t i = 1; i < count; i++) {
		struct stack before = joints[i - 1].stack, stack = joints[i].stack;
		prefetch_frames(d, i);
		uint32_t most = d->spans.at[i - 1].end == d->spans.at[i].start ? MIN(before.depth, stack.depth) : 0;
		uint32_t shared = 0;
		while (shared < most && function_from_root(d, before, shared) == function_from_root(d, stack, shared))
			shared++;
		joints[i].shared = shared;
	}
	for (uint32_t i = count; i--;) {
		uint32_t next = i + 1;
		while (joints[i].shared && joints[next].shared >= joints[i].shared)
			next = joints[next].next_lower;
		joints[i].next_lower = next;
	}
}

static void draw_spans(struct drawing *d, struct track *track)
{
	find_joints(d);
	const struct joint *joints = d->joints.at;
	uint64_t ends[DEEPEST_NESTING];
	for (uint32_t i = 0; i < d->spans.len; i++) {
		prefetch_frames(d, i);
		for (uint32_t level = joints[i].stack.depth, after = i + 1; level-- > joints[i].shared;) {
			while (joints[after].shared > level)
				after = joints[after].next_lower;
			ends[level] = d->spans.at[after - 1].end;
		}
		for (uint32_t level = joints[i].shared; level < joints[i].stack.depth; level++) {
			function_id function = function_from_root(d, joints[i].stack, level);
			timeline_slice(d->timeline, track, timeline_function_label(d->timeline, function),
				       d->spans.at[i].start, ends[level]);
		}
	}
}

// The idle threads all have tid 0, and unknown threads are one entry. Only their processors keep them apart.
static uint64_t track_key(const struct profile *profile, const struct sample *sample)
{
	uint32_t tid = profile->threads.at[sample->thread].tid;
	return (uint64_t)sample->event << EVENT_SHIFT | (uint64_t)sample->thread << THREAD_SHIFT |
	       (tid && tid != NO_ID ? NO_CPU : sample->cpu);
}

static struct track track_of(struct timeline *timeline, uint64_t key)
{
	const struct profile *profile = timeline->profile;
	event_id event = (event_id)(key >> EVENT_SHIFT);
	thread_id thread = (thread_id)(key >> THREAD_SHIFT);
	uint16_t cpu = (uint16_t)key;
	bool is_own = !event && profile->events.at[event].kind == EVENT_SAMPLED;
	const char *topic = event_name(profile, event);
	if (cpu != NO_CPU)
		topic = arena_printf(&timeline->arena, "%s%sCPU %u", is_own ? "" : topic, is_own ? "" : ", ", cpu);
	if (!is_own || cpu != NO_CPU)
		return timeline_side_track(timeline, thread, topic, RANK_FIRST_EVENT + (uint32_t)event);
	return (struct track){
		.group = profile->threads.at[thread].process,
		.name = thread_title(profile, thread),
		.tid = profile->threads.at[thread].tid,
		.other_name = timeline_numbered_thread(timeline, thread),
		.rank = (uint64_t)thread * TRACKS_PER_THREAD,
	};
}

static void draw_event(struct drawing *d, struct rows rows, struct pace *paces)
{
	struct profile *profile = d->timeline->profile;
	event_id event = (event_id)(rows.at->key >> EVENT_SHIFT);
	paces[event] = pace_of(profile, event, rows);
	uint64_t cut = 0, total = profile->events.at[event].total.cost;
	while (rows.len) {
		struct track track = track_of(d->timeline, rows.at->key);
		cut += spans_place(d->timeline, paces[event], rows_take(&rows, 0), &d->spans);
		draw_spans(d, &track);
	}
	if (cut > total / 20)
		profile_note(profile,
			     "samples of %s overlap in time on one thread, so the slices show %.0f%% less than their "
			     "weight; take costs from profkit top, and convert several captures one by one",
			     event_name(profile, event), 100 * (double)cut / (double)total);
}

void draw_stacks(struct timeline *timeline, struct pace *paces)
{
	const struct profile *profile = timeline->profile;
	SCOPED_VEC vec_keyed order = {0};
	for (size_t row = 0; row < profile->samples.rows.len; row++)
		if (profile->samples.rows.at[row].time != NO_TIME)
			vec_push(&order, (struct keyed){track_key(profile, &profile->samples.rows.at[row]), row});
	struct rows rows = {order.at, order.len};
	rows_sort(profile, rows);

	struct drawing d = {timeline};
	d.function_at = arena_array(&timeline->arena, profile->locations.len, sizeof *d.function_at);
	for (size_t i = 0; i < profile->locations.len; i++)
		d.function_at[i] = profile->locations.at[i].function;
	while (rows.len)
		draw_event(&d, rows_take(&rows, EVENT_SHIFT), paces);
	vec_free(&d.spans);
	vec_free(&d.joints);
}
