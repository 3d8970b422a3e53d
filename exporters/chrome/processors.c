// What ran where: by processor, by thread, and added up.
#include "analyses/cpus.h"
#include "analyses/events.h"
#include "exporters/chrome/parts.h"

enum { MOST_BINS = 1000, SAMPLES_PER_BIN = 20 };

static struct track processor_track(struct timeline *timeline, uint64_t cpu)
{
	return (struct track){GROUP_PROCESSORS, arena_printf(&timeline->arena, "CPU %" PRIu64, cpu), .rank = cpu + 1};
}

// `labels` keeps them by thread.
static struct label thread_label(struct timeline *timeline, struct label *labels, thread_id thread)
{
	struct profile *profile = timeline->profile;
	if (labels[thread].json.len)
		return labels[thread];
	string_id own = profile->threads.at[thread].name;
	string_id process = profile->processes.at[profile->threads.at[thread].process].name;
	bool both = own && process && own != process;
	string_id name = profile_printf(profile, "%.200s%s%.200s", both ? profile_text(profile, process) : "",
					both ? ": " : "", timeline_numbered_thread(timeline, thread));
	return labels[thread] = timeline_label(timeline, name, process);
}

// The scheduling slices by thread or by processor, and then by start.
static vec_keyed slices_by(const struct profile *profile, bool thread)
{
	vec_keyed order = {0};
	for (size_t i = 0; i < profile->slices.len; i++)
		if (thread || profile->slices.at[i].cpu != NO_CPU)
			vec_push(&order, (struct keyed){profile->slices.at[i].start, i});
	sort_keyed(order.at, order.len);
	VEC_EACH(entry, &order)
		entry->key = thread ? profile->slices.at[entry->value].thread : profile->slices.at[entry->value].cpu;
	sort_keyed(order.at, order.len);
	return order;
}

// Where switches were lost or captures merged, a slice can reach into the next one, which then takes over.
static struct span span_of_slice(const struct timeline *timeline, struct rows rows, size_t i)
{
	const struct slice *slices = timeline->profile->slices.at, *slice = &slices[rows.at[i].value];
	uint64_t end = i + 1 < rows.len ? MIN(slice->end, slices[rows.at[i + 1].value].start) : slice->end;
	return (struct span){ticks_of(timeline_elapsed(timeline, slice->start)),
			     ticks_of(timeline_elapsed(timeline, end))};
}

static void draw_schedule(struct timeline *timeline, struct rows rows, struct label *running_on)
{
	struct profile *profile = timeline->profile;
	string_id category = profile_string(profile, "schedule");
	struct label preempted = timeline_label(timeline, profile_string(profile, "preempted"), category);
	struct track track = timeline_side_track(timeline, (thread_id)rows.at->key, "schedule", RANK_SCHEDULE);
	for (size_t i = 0; i < rows.len; i++) {
		const struct slice *slice = &profile->slices.at[rows.at[i].value];
		struct label *label = &running_on[MIN(slice->cpu, LIMIT_CPUS)];
		if (!label->json.len)
			*label = timeline_label(timeline,
						slice->cpu == NO_CPU
							? profile_string(profile, "running")
							: profile_printf(profile, "running on CPU %u", slice->cpu),
						category);
		struct span span = span_of_slice(timeline, rows, i);
		timeline_slice(timeline, &track, *label, span.start, span.end);
		// With some processors left out, the thread may have run in between.
		if (slice->preempted && i + 1 < rows.len && !profile->some_cpus_chosen)
			timeline_slice(timeline, &track, preempted, span.end,
				       span_of_slice(timeline, rows, i + 1).start);
	}
}

void draw_schedules(struct timeline *timeline)
{
	SCOPED_VEC vec_keyed order = slices_by(timeline->profile, true);
	SCOPED_FREE struct label *running_on = mem_zeroed(LIMIT_CPUS + 1, sizeof *running_on);
	for (struct rows rest = {order.at, order.len}; rest.len;)
		draw_schedule(timeline, rows_take(&rest, 0), running_on);
}

// False if no scheduling slice names its processor.
static bool draw_from_switches(struct timeline *timeline, struct label *labels)
{
	SCOPED_VEC vec_keyed order = slices_by(timeline->profile, false);
	for (struct rows rest = {order.at, order.len}; rest.len;) {
		struct rows rows = rows_take(&rest, 0);
		struct track track = processor_track(timeline, rows.at->key);
		for (size_t i = 0; i < rows.len; i++) {
			struct span span = span_of_slice(timeline, rows, i);
			thread_id thread = timeline->profile->slices.at[rows.at[i].value].thread;
			timeline_slice(timeline, &track, thread_label(timeline, labels, thread), span.start, span.end);
		}
	}
	return order.len;
}

static void draw_from_samples(struct timeline *timeline, struct label *labels, event_id event, struct pace pace)
{
	const vec_sample *samples = &timeline->profile->samples.rows;
	SCOPED_VEC vec_keyed order = {0};
	VEC_EACH(sample, samples)
		if (sample->event == event && sample->cpu != NO_CPU && sample->time != NO_TIME)
			vec_push(&order, (struct keyed){sample->cpu, (uint64_t)(sample - samples->at)});
	struct rows rest = {order.at, order.len};
	rows_sort(timeline->profile, rest);
	SCOPED_VEC vec_span spans = {0};
	while (rest.len) {
		struct track track = processor_track(timeline, rest.at->key);
		spans_place(timeline, pace, rows_take(&rest, 0), &spans);
		for (size_t first = 0, i = 0; i < spans.len; i++) {
			const struct sample *sample = &samples->at[spans.at[i].row];
			if (i + 1 < spans.len && spans.at[i + 1].start == spans.at[i].end) {
				const struct sample *next = &samples->at[spans.at[i + 1].row];
				if (next->thread == sample->thread && !((next->flags ^ sample->flags) & SAMPLE_IDLE))
					continue;
			}
			if (!(sample->flags & SAMPLE_IDLE))
				timeline_slice(timeline, &track, thread_label(timeline, labels, sample->thread),
					       spans.at[first].start, spans.at[i].end);
			first = i + 1;
		}
	}
}

// CPU time gives the number of busy processors; any other event, its rate.
static void draw_counter(struct timeline *timeline, event_id event, struct pace pace)
{
	struct profile *profile = timeline->profile;
	uint64_t duration = profile->duration == NO_TIME ? 0 : profile->duration;
	size_t bins = MAX(MIN(duration / pace.usual / SAMPLES_PER_BIN, MOST_BINS), 1);
	SCOPED(activity_deinit) struct activity activity = activity_compute(profile, event, bins);
	if (!activity.bins)
		return;
	bool is_time = pace.kind == PACE_TIMER;
	string_id name = is_time ? profile_string(profile, "CPUs in use")
				 : profile_printf(profile, "%.200s per second", event_name(profile, event));
	struct label label = timeline_label(timeline, name, profile_string(profile, "counter"));
	struct track track = {GROUP_PROCESSORS, "All"};
	uint64_t start = timeline_elapsed(timeline, activity.start), bin_ns = MIN(activity.bin_ns, LATEST_NS / bins);
	for (size_t bin = 0; bin <= activity.bins; bin++) {
		uint64_t cost = 0;
		for (size_t row = 0; row < activity.cpus.len && bin < activity.bins; row++)
			cost += activity.costs[row * activity.bins + bin];
		// The bins reach from the first sample to the last, which leaves out the last one's own length.
		uint64_t length = bin_ns + (bin + 1 == activity.bins ? pace.usual : 0);
		timeline_counter(timeline, &track, label,
				 ticks_of(start + bin * bin_ns + (bin == activity.bins ? pace.usual : 0)),
				 (double)cost / (double)length * (is_time ? 1 : 1e9));
	}
}

void draw_processors(struct timeline *timeline, const struct pace *paces)
{
	const struct profile *profile = timeline->profile;
	event_id event = 0;
	for (size_t other = 0; other < profile->events.len; other++)
		if (paces[other].kind == PACE_TIMER && paces[event].kind != PACE_TIMER)
			event = (event_id)other;
	SCOPED_FREE struct label *labels = mem_zeroed(profile->threads.len, sizeof *labels);
	bool has_switches = draw_from_switches(timeline, labels);
	if (paces[event].kind == PACE_MEASURED) // a wait, or an event without timed samples
		return;
	if (!has_switches)
		draw_from_samples(timeline, labels, event, paces[event]);
	draw_counter(timeline, event, paces[event]);
}
