#include "importers/etw/sources.h"

enum { INTERVAL_CHANGED = 72, INTERVAL_AT_START = 73, INTERVAL_AT_END = 74 };
enum { DEFAULT_INTERVAL_NS = 1000000 };

struct interval {
	struct source *source; // NULL for a number that no sample can have
	uint64_t new_weight, old_weight;
	struct bytes name;
};

// Before Windows 8 the capture does not name its sources. These are the names of KPROFILE_SOURCE.
static const char *const usual_names[] = {
	[1] = "AlignmentFixup", [2] = "TotalIssues",  [6] = "BranchInstructions",    [8] = "DcacheMisses",
	[9] = "IcacheMisses",   [10] = "CacheMisses", [11] = "BranchMispredictions", [19] = "TotalCycles",
};

static struct source *source_at(struct sources *sources, uint16_t number)
{
	vec_extend(&sources->all, (size_t)number + 1);
	return &sources->all.at[number];
}

static struct interval read_interval(struct sources *sources, const struct record *record)
{
	struct cursor c = record_payload(record);
	uint32_t number = cursor_u32(&c);
	uint64_t scale = number == TIMER_SOURCE ? 100 : 1;
	struct interval interval = {number <= UINT16_MAX ? source_at(sources, (uint16_t)number) : NULL};
	interval.new_weight = scale * cursor_u32(&c);
	interval.old_weight = scale * cursor_u32(&c);
	interval.name = cursor_wide(&c);
	return interval;
}

void sources_note(struct sources *sources, const struct record *record)
{
	struct interval interval = read_interval(sources, record);
	struct source *source = interval.source;
	if (!source)
		return;
	if (!source->name)
		source->name = profile_intern(sources->profile, pool_text(sources->pool, interval.name));
	if (record->type == INTERVAL_AT_START)
		source->stated_weight = interval.new_weight;
	bool had_other = record->type == INTERVAL_CHANGED && interval.old_weight;
	if (!source->weight || record->time < source->weight_since) {
		source->weight = had_other ? interval.old_weight : interval.new_weight;
		source->weight_since = record->time;
	}
}

void sources_change(struct sources *sources, const struct record *record)
{
	struct interval interval = read_interval(sources, record);
	if (interval.source && interval.new_weight && record->type != INTERVAL_AT_END)
		interval.source->weight = interval.new_weight;
}

static void describe_timer(struct profile *profile, struct source *source, struct event *event)
{
	event->name = profile_string(profile, "cpu");
	event->unit = profile_string(profile, "ns");
	event->description = profile_string(profile, "CPU time, from timer samples");
	event->cpu_time = true;
	if (source->weight)
		return;
	source->weight = DEFAULT_INTERVAL_NS;
	profile_note(profile, "the capture does not state its sampling interval, so times assume Windows' default of "
			      "1 ms; go by sample counts if it was changed");
}

static void describe_counter(struct profile *profile, struct source *source, uint16_t number, struct event *event)
{
	const char *usual = number < COUNT_OF(usual_names) ? usual_names[number] : NULL;
	event->name = source->name;
	if (!event->name)
		event->name = usual ? profile_string(profile, usual) : profile_printf(profile, "counter-%u", number);
	event->unit = profile_string(profile, source->weight ? "count" : "samples");
	source->weight = MAX(source->weight, 1);
}

const struct source *sources_declare(struct sources *sources, uint16_t number)
{
	struct source *source = source_at(sources, number);
	struct event event = {.kind = EVENT_SAMPLED, .counts_samples = true};
	if (number == TIMER_SOURCE)
		describe_timer(sources->profile, source, &event);
	else
		describe_counter(sources->profile, source, number, &event);
	source->event = profile_add_event(sources->profile, event);
	source->declared = true;
	return source;
}

void sources_deinit(struct sources *sources)
{
	vec_free(&sources->all);
}
