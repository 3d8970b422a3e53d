#include "importers/etw/replay.h"

#include "importers/etw/heap.h"
#include "importers/etw/merge.h"
#include "importers/etw/switches.h"
#include "importers/etw/tracelogging.h"

enum { IN_DPC = 0x1, IN_ISR = 0x2 };
enum { OPCODE_START = 1, OPCODE_STOP = 2 };

// Samples give utilisation if they cover this many percent of all CPUs' time. Recorders take a moment to start and
// stop.
enum { LEAST_COVERAGE = 80 };

struct replay {
	struct survey *survey;
	struct profile *profile;
	struct locator locator;
	struct stitcher stitcher;
	struct switches switches;
	struct heaps heaps;
	event_id interrupt_events[2]; // DPCs, ISRs
	struct keyset span_keys;
	vec_u64 open_spans; // by key: a marker's index, plus one
	uint64_t timer_samples, active_samples, counter_samples, unresolved_keys;
};

static task_id thread_at(struct replay *replay, uint32_t tid, uint64_t time)
{
	return task_at(&replay->survey->roster.threads, tid, time);
}

static inline struct owner owner_of(const struct replay *replay, const struct record *record, uint16_t cpu,
				    enum owner_kind kind)
{
	struct owner owner = {SAMPLE_INIT, record->time, .kind = (uint8_t)kind};
	owner.sample.cpu = cpu;
	if (replay->profile->needs & WITH_TIMES)
		owner.sample.time = trace_ns(&replay->survey->trace, record->time);
	return owner;
}

static void finish_owner(void *context, const struct owner *owner, task_id process)
{
	struct replay *replay = context;
	if (owner->kind == OWNER_ALLOCATION)
		heaps_charge(&replay->heaps, owner, process);
	else
		profile_add_sample(replay->profile, owner->sample);
}

// --- Samples

static task_id add_sample(struct replay *replay, const struct record *record, struct cursor *c, uint16_t cpu)
{
	bool timer = record->kind != RECORD_COUNTER_SAMPLE;
	struct owner owner = owner_of(replay, record, cpu, timer ? OWNER_TIMER : OWNER_COUNTER);
	owner.address = cursor_word(c, record->pointer_size);
	uint32_t tid = cursor_u32(c);
	uint16_t count_or_source = cursor_u16(c);
	bool interrupt = cursor_u16(c) & (IN_DPC | IN_ISR) && timer;

	const struct source *source = sources_get(&replay->survey->sources, timer ? TIMER_SOURCE : count_or_source);
	owner.sample.event = source->event;
	owner.sample.weight = source->weight * (timer ? MAX(count_or_source, 1U) : 1);
	owner.sample.flags = is_kernel_address(&replay->locator, owner.address) ? SAMPLE_KERNEL : 0;
	owner.sample.flags |= interrupt ? SAMPLE_INTERRUPT : tid ? 0 : SAMPLE_IDLE;
	replay->timer_samples += timer;
	replay->active_samples += timer && (tid || interrupt);
	replay->counter_samples += !timer;
	task_id thread = thread_at(replay, tid, record->time);
	if (replay->switches.stitcher && replay->profile->needs & WITH_SCHEDULE && tid)
		switches_see_running(&replay->switches, thread, record->time, cpu);
	stitch_event(&replay->stitcher, thread, &owner);
	return thread;
}

static void add_sample_batch(struct replay *replay, const struct record *record, uint16_t cpu)
{
	struct cursor c = record_payload(record);
	size_t count = cursor_u32(&c), size = record->pointer_size + 8U;
	if (cursor_left(&c) > count * size) // the samples are aligned as pointers are
		cursor_take(&c, record->pointer_size - 4U);
	for (; count && cursor_left(&c) >= size; count--)
		add_sample(replay, record, &c, cpu);
}

// The record's own time is when the routine returned.
static void add_interrupt(struct replay *replay, const struct record *record, uint16_t cpu)
{
	const struct trace *trace = &replay->survey->trace;
	struct cursor c = record_payload(record);
	struct sample sample = SAMPLE_INIT;
	uint64_t entered = cursor_u64(&c);
	sample.time = trace_ns(trace, MIN(entered, record->time));
	sample.weight = trace_ns(trace, record->time) - sample.time;
	location_id routine = locate(&replay->locator, 0, cursor_word(&c, record->pointer_size));
	sample.stack = profile_stack(replay->profile, &routine, 1);
	sample.event = replay->interrupt_events[record->kind - RECORD_DPC];
	sample.cpu = cpu;
	sample.flags = SAMPLE_KERNEL | SAMPLE_INTERRUPT;
	profile_add_sample(replay->profile, sample);
}

static task_id add_heap_event(struct replay *replay, const struct record *record, uint16_t cpu)
{
	struct roster *roster = &replay->survey->roster;
	task_id thread = thread_at(replay, record->tid, record->time);
	roster_adopt(roster, thread, record->pid, record->time);
	struct owner owner = owner_of(replay, record, cpu, OWNER_ALLOCATION);
	if (heaps_apply(&replay->heaps, record, roster->threads.all.at[thread].process, &owner))
		stitch_event(&replay->stitcher, thread, &owner);
	return thread;
}

// --- Stacks

static bool ends_in_kernel(const struct replay *replay, struct frames frames)
{
	return is_kernel_address(&replay->locator, frame_at(frames, frames.depth - 1));
}

// A user half can have kernel frames in its middle, where the kernel called back into user mode.
static enum stack_part part_of(const struct replay *replay, struct frames frames)
{
	if (ends_in_kernel(replay, frames))
		return PART_KERNEL;
	return is_kernel_address(&replay->locator, frame_at(frames, 0)) ? PART_WHOLE : PART_USER;
}

// Tools that trim a capture drop definitions, which leaves a key undefined or bound to a stranger's stack.
static struct frames frames_of_key(struct replay *replay, uint64_t key, enum stack_part part)
{
	struct frames frames = keys_frames(&replay->survey->keys, key);
	if (frames.depth && ends_in_kernel(replay, frames) == (part == PART_KERNEL))
		return frames;
	replay->unresolved_keys++;
	return (struct frames){0};
}

static void add_fragment(struct replay *replay, const struct record *record, uint16_t cpu)
{
	struct cursor c = record_payload(record);
	struct fragment fragment = {.event_time = cursor_u64(&c)};
	fragment.pid = cursor_u32(&c);
	uint32_t tid = cursor_u32(&c);
	if (record->kind == RECORD_STACK) {
		fragment.frames = frames_to_end(&c, record->pointer_size);
		if (!fragment.frames.depth)
			return;
		fragment.part = part_of(replay, fragment.frames);
	} else {
		fragment.part = record->kind == RECORD_KERNEL_KEY ? PART_KERNEL : PART_USER;
		fragment.frames = frames_of_key(replay, cursor_word(&c, record->pointer_size), fragment.part);
	}
	stitch_fragment(&replay->stitcher, thread_at(replay, tid, record->time), cpu, &fragment);
}

// A relogged event can carry its stack as an extended item, after a match id.
static void add_inner_stack(struct replay *replay, const struct record *record, task_id thread, uint16_t cpu)
{
	struct bytes wide = record_item(record, ITEM_STACK64);
	struct cursor c = cursor_over(wide.len ? wide : record_item(record, ITEM_STACK32));
	cursor_take(&c, 8);
	struct fragment fragment = {record->time, record->pid, .frames = frames_to_end(&c, wide.len ? 8 : 4)};
	if (!fragment.frames.depth)
		return;
	fragment.part = part_of(replay, fragment.frames);
	replay->profile->has |= WITH_STACKS;
	stitch_fragment(&replay->stitcher, thread, cpu, &fragment);
}

// --- Markers

// A stop closes the start that has its name and its activity id; without such an id, the start on its own thread.
static uint64_t *span_of(struct replay *replay, const struct record *record, const struct marker *marker)
{
	uint64_t key[3] = {0};
	memcpy(key, record_activity(record), 16);
	key[2] = pair_key(marker->name, key[0] || key[1] ? 0 : marker->thread);
	size_t id = keyset_intern(&replay->span_keys, key, sizeof key);
	vec_extend(&replay->open_spans, id + 1);
	return &replay->open_spans.at[id];
}

static void close_span(struct profile *profile, struct marker *start, const struct marker *stop)
{
	start->duration = stop->time - start->time;
	if (stop->detail && stop->detail != start->detail)
		start->detail = profile_printf(profile, "%s%s%s", profile_text(profile, start->detail),
					       start->detail ? ", " : "", profile_text(profile, stop->detail));
}

static void add_marker(struct replay *replay, const struct record *record)
{
	struct profile *profile = replay->profile;
	struct survey *survey = replay->survey;
	task_id thread = thread_at(replay, record->tid, record->time);
	roster_adopt(&survey->roster, thread, record->pid, record->time);
	struct marker marker = {trace_ns(&survey->trace, record->time), 0, roster_thread_id(&survey->roster, thread)};
	struct cursor c = record_payload(record);
	if (record->kind == RECORD_MARK)
		marker.name = profile_intern(profile, cursor_string(&c));
	else
		tracelogging_describe(record, &survey->pool, profile, &marker);

	if (record->kind == RECORD_TRACELOGGING && (record->type == OPCODE_START || record->type == OPCODE_STOP)) {
		uint64_t *span = span_of(replay, record, &marker), open = *span;
		*span = record->type == OPCODE_START ? profile->markers.len + 1 : 0;
		if (open && record->type == OPCODE_STOP) {
			close_span(profile, &profile->markers.at[open - 1], &marker);
			return;
		}
	}
	vec_push(&profile->markers, marker);
}

// --- The pass

static void visit(void *context, const struct record *record, uint16_t cpu)
{
	struct replay *replay = context;
	struct cursor payload = record_payload(record);
	task_id owner = 0;
	locator_advance(&replay->locator, record->time);
	switch (record->kind) {
	case RECORD_SAMPLE:
	case RECORD_COUNTER_SAMPLE:
		owner = add_sample(replay, record, &payload, cpu);
		break;
	case RECORD_SAMPLE_BATCH:
		add_sample_batch(replay, record, cpu);
		break;
	case RECORD_STACK ... RECORD_USER_KEY:
		add_fragment(replay, record, cpu);
		break;
	case RECORD_KEY_DEFINITION:
		keys_expire(&replay->survey->keys, record);
		break;
	case RECORD_INTERVAL:
		sources_change(&replay->survey->sources, record);
		break;
	case RECORD_SWITCH:
	case RECORD_PACKED_SWITCH:
	case RECORD_READY:
		owner = switches_apply(&replay->switches, record, cpu);
		break;
	case RECORD_DPC ... RECORD_ISR:
		add_interrupt(replay, record, cpu);
		break;
	case RECORD_HEAP:
		owner = add_heap_event(replay, record, cpu);
		break;
	case RECORD_MARK ... RECORD_TRACELOGGING:
		add_marker(replay, record);
		break;
	default:
		break;
	}
	if (owner && record_may_have_items(record))
		add_inner_stack(replay, record, owner, cpu);
}

static event_id add_interrupt_event(struct profile *profile, const char *name, const char *description)
{
	struct event event = {.kind = EVENT_MEASURED, .counts_samples = true, .derived = true};
	event.name = profile_string(profile, name);
	event.unit = profile_string(profile, "ns");
	event.description = profile_string(profile, description);
	return profile_add_event(profile, event);
}

static void declare_events(struct replay *replay)
{
	struct survey *survey = replay->survey;
	struct profile *profile = replay->profile;
	if (survey_count(survey, KINDS(RECORD_SAMPLE, RECORD_SAMPLE_BATCH)))
		sources_declare(&survey->sources, TIMER_SOURCE);
	if (survey->counts[RECORD_HEAP])
		heaps_init(&replay->heaps, profile);
	if (survey->counts[RECORD_HEAP] && !survey_count(survey, SAMPLE_KINDS))
		profile->default_event = profile_string(profile, "alloc_space");
	if (survey_count(survey, KINDS(RECORD_SWITCH, RECORD_SWITCH_BATCH)))
		switches_init(&replay->switches, &replay->stitcher, &survey->trace);
	if (survey->counts[RECORD_DPC])
		replay->interrupt_events[0] = add_interrupt_event(profile, "dpc", "time in deferred procedure calls");
	if (survey->counts[RECORD_ISR])
		replay->interrupt_events[1] = add_interrupt_event(profile, "isr", "time in interrupt service routines");
}

static uint64_t needed_kinds(const struct replay *replay)
{
	unsigned needs = replay->profile->needs;
	uint64_t kinds = TIMELINE_KINDS;
	if (!(needs & WITH_MARKERS))
		kinds &= ~MARKER_KINDS;
	if (!replay->switches.stitcher)
		kinds &= ~SCHEDULE_KINDS;
	if (needs & (WITH_ALL_EVENTS | WITH_DETAILS) || !survey_count(replay->survey, KIND(RECORD_SAMPLE)))
		return kinds;
	return kinds & ~(KIND(RECORD_HEAP) | INTERRUPT_KINDS | (needs & WITH_SCHEDULE ? 0 : SCHEDULE_KINDS));
}

static void report_samples(const struct replay *replay)
{
	struct profile *profile = replay->profile;
	const struct stitch_counts *counts = &replay->stitcher.counts;
	profile->sample_count = replay->timer_samples + replay->counter_samples;
	profile_count_detail(profile, "samples", replay->timer_samples);
	profile_count_detail(profile, "samples_with_stack", counts->with_stack);
	if (replay->counter_samples)
		profile_count_detail(profile, "counter_samples", replay->counter_samples);
	profile_count_skipped(profile, "stack keys without a definition", replay->unresolved_keys);
	if (!replay->timer_samples)
		return;
	const struct source *timer = sources_get(&replay->survey->sources, TIMER_SOURCE);
	const struct tally total = profile->events.at[timer->event].total;
	profile_count_detail(profile, "sample_interval_ns",
			     timer->stated_weight ? timer->stated_weight : total.cost / MAX(total.samples, 1));
	profile_count_detail(profile, "samples_active", replay->active_samples);
	profile_count_detail(profile, "samples_with_user_frames", counts->with_user_half);
	profile_count_detail(profile, "samples_orphaned", counts->orphaned);
	profile_count_detail(profile, "stack_frames", counts->frames);
	profile_count_detail(profile, "samples_no_module", counts->without_module);
	profile->all_cpus = profile->cpu_count && profile->duration != NO_TIME &&
			    total.cost / profile->cpu_count >= profile->duration / 100 * LEAST_COVERAGE;
}

void replay_trace(struct survey *survey, const struct request *want)
{
	struct replay replay = {survey, survey->profile};
	locator_init(&replay.locator, &survey->spans, &survey->images, &survey->roster,
		     survey_count(survey, STACK_KINDS));
	replay.stitcher = (struct stitcher){survey->profile, &survey->roster, &replay.locator, finish_owner, &replay};
	replay.stitcher.expects_stacks = survey_count(survey, STACK_KINDS);
	declare_events(&replay);

	merge_timeline(&survey->trace, needed_kinds(&replay), want, visit, &replay);
	stitch_flush(&replay.stitcher);
	if (replay.switches.stitcher)
		switches_finish(&replay.switches);
	if (replay.heaps.profile)
		heaps_finish(&replay.heaps);
	report_samples(&replay);

	heaps_deinit(&replay.heaps);
	locator_deinit(&replay.locator);
	keyset_deinit(&replay.span_keys);
	vec_free(&replay.open_spans);
}
