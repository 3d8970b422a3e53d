#include "exporters/chrome/timeline.h"

#include "exporters/chrome/reserved.h"
#include "exporters/escape.h"
#include "model/version.h"

enum { FIRST_MADE_UP = 10000000 }; // above the numbers that Linux gives out
#define TAKEN UINT64_MAX // in `pid_of_tid`

void timeline_begin(struct timeline *timeline, struct profile *profile, const struct export_options *options,
		    struct output *out)
{
	*timeline = (struct timeline){.profile = profile, .out = out, .origin = profile->start};
	timeline->shortest = MAX((MIN(options->min_duration, LATEST_NS) + TICK_NS - 1) / TICK_NS, 1);
	timeline->last_made_up = FIRST_MADE_UP - 1;
	output_open_memory(&timeline->scratch);
	VEC_EACH(sample, &profile->samples.rows)
		timeline->origin = MIN(timeline->origin, sample->time);
	VEC_EACH(slice, &profile->slices)
		timeline->origin = MIN(timeline->origin, slice->start);
	VEC_EACH(marker, &profile->markers)
		timeline->origin = MIN(timeline->origin, marker->time);
	put_string(out, "{\"traceEvents\":[");
}

void timeline_end(struct timeline *timeline, const char *title)
{
	struct output *out = timeline->out;
	put_string(out, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"version\":\"profkit " PROFKIT_VERSION
			"\",\"source\":");
	put_json_string(out, text_of(title));
	if (timeline->origin != NO_TIME)
		put_format(out, ",\"origin_ns\":\"%" PRIu64 "\"", timeline->origin);
	put_format(out, ",\"partial\":%s}}\n", timeline->profile->partial ? "true" : "false");
}

void timeline_deinit(struct timeline *timeline)
{
	map_deinit(&timeline->pids);
	map_deinit(&timeline->pid_of_tid);
	map_deinit(&timeline->label_ids);
	vec_free(&timeline->labels);
	output_deinit(&timeline->scratch);
	arena_deinit(&timeline->arena);
}

// --- Names

const char *thread_title(const struct profile *profile, thread_id id)
{
	const struct thread *thread = &profile->threads.at[id];
	string_id name = thread->name ? thread->name : profile->processes.at[thread->process].name;
	return name ? profile_text(profile, name) : thread->tid == NO_ID ? "[unknown]" : "thread";
}

static const char *numbered(struct timeline *timeline, const char *name, uint32_t number)
{
	return number == NO_ID ? name : arena_printf(&timeline->arena, "%s (%" PRIu32 ")", name, number);
}

const char *timeline_numbered_thread(struct timeline *timeline, thread_id thread)
{
	return numbered(timeline, thread_title(timeline->profile, thread), timeline->profile->threads.at[thread].tid);
}

struct track timeline_side_track(struct timeline *timeline, thread_id thread, const char *topic, uint32_t rank)
{
	return (struct track){
		.group = timeline->profile->threads.at[thread].process,
		.name = arena_printf(&timeline->arena, "%s [%s]", timeline_numbered_thread(timeline, thread), topic),
		.rank = (uint64_t)thread * TRACKS_PER_THREAD + MIN(rank, TRACKS_PER_THREAD - 1),
	};
}

struct text timeline_label(struct timeline *timeline, string_id name, string_id category)
{
	uint64_t *id = map_at(&timeline->label_ids, pair_key(name, category));
	if (*id)
		return timeline->labels.at[*id - 1];
	if (is_reserved_by_devtools(profile_text(timeline->profile, name)))
		name = profile_printf(timeline->profile, "%s ", profile_text(timeline->profile, name));
	const struct text *strings = timeline->profile->strings.at;
	struct output *json = &timeline->scratch;
	json->used = 0;
	put_string(json, "\"name\":");
	put_json_string(json, name ? strings[name] : text_of("[unknown]"));
	put_string(json, ",\"cat\":");
	put_json_string(json, category ? strings[category] : text_of("[unknown]"));
	struct text label = {arena_text(&timeline->arena, (struct text){json->buffer, json->used}), json->used};
	vec_push(&timeline->labels, label);
	*id = timeline->labels.len;
	return label;
}

struct text timeline_function_label(struct timeline *timeline, function_id id)
{
	const struct function *function = &timeline->profile->functions.at[id];
	return timeline_label(timeline, function->name, timeline->profile->modules.at[function->module].name);
}

// --- Tracks. Viewers know no lifetimes, and Perfetto gives 0 a meaning and takes pids and tids from one set of
// numbers. So a number is used once, or by a process and one of its own threads.

static uint32_t claim(struct timeline *timeline, uint32_t wish, uint32_t own_pid)
{
	uint64_t holder = map_get(&timeline->pid_of_tid, wish);
	uint32_t number = wish && wish <= INT32_MAX && (!holder || holder == own_pid) ? wish : 0;
	while (!number)
		number = map_get(&timeline->pid_of_tid, ++timeline->last_made_up) ? 0 : timeline->last_made_up;
	*map_at(&timeline->pid_of_tid, number) = own_pid ? TAKEN : number;
	return number;
}

static inline void put_opening(struct timeline *timeline, char phase)
{
	put_string(timeline->out, timeline->records++ ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	put_char(timeline->out, phase);
	put_string(timeline->out, "\",");
}

// Without "cat": if the first record has one, speedscope takes a function called Profile for V8's own record.
static void put_metadata(struct timeline *timeline, const struct track *track, const char *kind, const char *name,
			 uint64_t rank)
{
	put_opening(timeline, 'M');
	put_format(timeline->out, "\"name\":\"%s_name\"%s,\"args\":{\"name\":", kind, track->ids.ptr);
	put_json_string(timeline->out, text_of(name));
	put_string(timeline->out, "}}");
	put_opening(timeline, 'M');
	put_format(timeline->out, "\"name\":\"%s_sort_index\"%s,\"args\":{\"sort_index\":%" PRIu64 "}}", kind,
		   track->ids.ptr, rank);
}

static const char *group_name(struct timeline *timeline, uint32_t group, uint32_t pid)
{
	if (group >= GROUP_SYNTHETIC)
		return group == GROUP_PROCESSORS ? "Processors"
						 : "Synthetic layout: widths are costs, the order is not time";
	const struct process *process = &timeline->profile->processes.at[group];
	const char *name = process->name           ? profile_text(timeline->profile, process->name)
			   : process->pid == NO_ID ? "[unknown]"
						   : "process";
	return pid == process->pid ? name : numbered(timeline, name, process->pid);
}

static void announce(struct timeline *timeline, struct track *track)
{
	bool is_process = track->group < GROUP_SYNTHETIC, is_new = !map_get(&timeline->pids, track->group);
	if (is_new)
		*map_at(&timeline->pids, track->group) =
			claim(timeline, is_process ? timeline->profile->processes.at[track->group].pid : 0, 0);
	uint32_t pid = (uint32_t)map_get(&timeline->pids, track->group), tid = claim(timeline, track->tid, pid);
	track->ids = text_of(arena_printf(&timeline->arena, ",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32, pid, tid));
	if (is_new)
		put_metadata(timeline, track, "process", group_name(timeline, track->group, pid),
			     is_process ? track->group + 1 : 0);
	put_metadata(timeline, track, "thread",
		     tid != track->tid && track->other_name ? track->other_name : track->name, track->rank);
}

// --- Records

static inline void put_microseconds(struct output *out, uint64_t ticks)
{
	static const char fractions[TICKS_PER_US][5] = {"", ".125", ".25", ".375", ".5", ".625", ".75", ".875"};
	static const uint8_t lengths[TICKS_PER_US] = {0, 4, 3, 4, 2, 4, 3, 4};
	put_u64(out, ticks / TICKS_PER_US);
	memcpy(output_room(out, 4), fractions[ticks % TICKS_PER_US], 4);
	out->used += lengths[ticks % TICKS_PER_US];
}

// All but the closing brace. Only a slice has a length.
static inline void put_record(struct timeline *timeline, struct track *track, char phase, struct text label,
			      uint64_t time, uint64_t length)
{
	if (!track->ids.len)
		announce(timeline, track);
	put_opening(timeline, phase);
	put_text(timeline->out, label);
	put_text(timeline->out, track->ids);
	put_string(timeline->out, ",\"ts\":");
	put_microseconds(timeline->out, time);
	if (phase != 'X')
		return;
	put_string(timeline->out, ",\"dur\":");
	put_microseconds(timeline->out, length);
	timeline->slices++;
}

void timeline_slice(struct timeline *timeline, struct track *track, struct text label, uint64_t start, uint64_t end)
{
	if (end < start + timeline->shortest)
		return;
	uint64_t before = output_size(timeline->out);
	put_record(timeline, track, 'X', label, start, end - start);
	put_char(timeline->out, '}');
	timeline->bytes_by_length[63 - __builtin_clzll(end - start)] += output_size(timeline->out) - before;
}

void timeline_marker(struct timeline *timeline, struct track *track, const struct marker *marker, uint64_t start,
		     uint64_t end, uint64_t overlap_id)
{
	if (start < end && end < start + timeline->shortest)
		return;
	struct text label = timeline_label(timeline, marker->name, profile_string(timeline->profile, "marker"));
	put_record(timeline, track, start == end ? 'I' : overlap_id ? 'b' : 'X', label, start, end - start);
	if (marker->detail) {
		put_string(timeline->out, ",\"args\":{\"detail\":");
		put_json_string(timeline->out, timeline->profile->strings.at[marker->detail]);
		put_char(timeline->out, '}');
	}
	if (start < end && overlap_id) {
		put_format(timeline->out, ",\"id\":\"0x%" PRIx64 "\"}", overlap_id);
		put_record(timeline, track, 'e', label, end, 0);
		put_format(timeline->out, ",\"id\":\"0x%" PRIx64 "\"", overlap_id);
	}
	put_string(timeline->out, start == end ? ",\"s\":\"t\"}" : "}");
}

void timeline_counter(struct timeline *timeline, struct track *track, struct text label, uint64_t time, double value)
{
	put_record(timeline, track, 'C', label, time, 0);
	put_format(timeline->out, ",\"args\":{\"value\":%.2f}}", value);
}
