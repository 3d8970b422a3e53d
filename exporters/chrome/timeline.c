#include "exporters/chrome/timeline.h"

#include "exporters/chrome/reserved.h"
#include "exporters/escape.h"
#include "model/version.h"

enum { FIRST_MADE_UP = 10000000 }; // above the numbers that Linux gives out
// A nudge is exact in a double too, and under half a ns: Perfetto rounds it away.
enum { NUDGES_PER_US = 2048, NUDGES_PER_TICK = NUDGES_PER_US / TICKS_PER_US };
#define TAKEN UINT64_MAX // in `pid_of_tid`

void timeline_begin(struct timeline *timeline, struct profile *profile, const struct export_options *options,
		    struct output *out)
{
	*timeline = (struct timeline){.profile = profile, .out = out, .origin = profile->start};
	timeline->shortest = MAX((MIN(options->min_duration, LATEST_NS) + TICK_NS - 1) / TICK_NS, 1);
	timeline->last_made_up = FIRST_MADE_UP - 1;
	timeline->function_labels = mem_zeroed(profile->functions.len, sizeof *timeline->function_labels);
	output_open_memory(&timeline->scratch);
	output_open_memory(&timeline->last_place.json);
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
	free(timeline->function_labels);
	output_deinit(&timeline->scratch);
	output_deinit(&timeline->last_place.json);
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

struct label timeline_label(struct timeline *timeline, string_id name, string_id category)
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
	struct label label = {{arena_text(&timeline->arena, (struct text){json->buffer, json->used}), json->used},
			      name};
	vec_push(&timeline->labels, label);
	*id = timeline->labels.len;
	return label;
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
	if (timeline->has_records)
		put_char(timeline->out, ',');
	timeline->has_records = true;
	put_string(timeline->out, "\n{\"ph\":\"");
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

static void put_microseconds(struct output *out, uint64_t nudges)
{
	put_u64(out, nudges / NUDGES_PER_US);
	if (nudges % NUDGES_PER_US)
		put_char(out, '.');
	for (uint64_t rest = nudges % NUDGES_PER_US; rest; rest = rest * 10 % NUDGES_PER_US)
		put_char(out, (char)('0' + rest * 10 / NUDGES_PER_US));
}

static void spell_place(struct place_text *place, struct text ids, uint64_t time, uint64_t length)
{
	*place = (struct place_text){ids.ptr, time, length, place->json};
	place->json.used = 0;
	put_text(&place->json, ids);
	put_string(&place->json, ",\"ts\":");
	put_microseconds(&place->json, time);
	if (!length)
		return;
	put_string(&place->json, ",\"dur\":");
	put_microseconds(&place->json, length);
}

// All but the closing brace. Times are in nudges, and a length of 0 is left out.
static inline void put_record(struct timeline *timeline, struct track *track, char phase, struct label label,
			      uint64_t time, uint64_t length)
{
	if (!track->ids.len)
		announce(timeline, track);
	// Most slices are a part of one sample, and lie just where their parent does.
	struct place_text *place = &timeline->last_place;
	if (place->ids != track->ids.ptr || place->time != time || place->length != length)
		spell_place(place, track->ids, time, length);
	put_opening(timeline, phase);
	put_text(timeline->out, label.json);
	put_bytes(timeline->out, place->json.buffer, place->json.used);
}

// When one slice starts just as another of its name ends, speedscope takes that for one slice without length. Between
// siblings this only joins them; at different depths it upsets the whole stack. Such a slice must start a nudge later.
static inline bool needs_nudge(struct timeline *timeline, const struct track *track, string_id name, uint64_t start,
			       uint64_t end)
{
	size_t count = timeline->open_count;
	if (!track->ids.len) {
		count = 0;
		timeline->nudged_start = NO_TIME;
	}
	for (; count > 1 && timeline->open[count - 2].end <= start; count--)
		if (timeline->open[count - 1].end == start && timeline->open[count - 1].name == name)
			timeline->nudged_start = start;
	count -= count && timeline->open[count - 1].end <= start;
	timeline->open[count].name = name;
	timeline->open[count].end = end;
	timeline->open_count = count + 1;
	return start == timeline->nudged_start;
}

void timeline_slice(struct timeline *timeline, struct track *track, struct label label, uint64_t start, uint64_t end)
{
	if (end < start + timeline->shortest)
		return;
	uint64_t before = output_size(timeline->out);
	uint64_t time = start * NUDGES_PER_TICK + needs_nudge(timeline, track, label.name, start, end);
	put_record(timeline, track, 'X', label, time, end * NUDGES_PER_TICK - time);
	put_char(timeline->out, '}');
	timeline->has_content = true;
	timeline->bytes_by_length[63 - __builtin_clzll(end - start)] += output_size(timeline->out) - before;
}

void timeline_marker(struct timeline *timeline, struct track *track, const struct marker *marker, uint64_t start,
		     uint64_t end, uint64_t overlap_id)
{
	if (start < end && end < start + timeline->shortest)
		return;
	struct output *out = timeline->out;
	struct label label = timeline_label(timeline, marker->name, profile_string(timeline->profile, "marker"));
	bool floats = start < end && overlap_id;
	put_record(timeline, track,
		   start == end ? 'I'
		   : floats     ? 'b'
				: 'X',
		   label, start * NUDGES_PER_TICK, floats ? 0 : (end - start) * NUDGES_PER_TICK);
	timeline->has_content = true;
	if (marker->detail) {
		put_string(out, ",\"args\":{\"detail\":");
		put_json_string(out, timeline->profile->strings.at[marker->detail]);
		put_char(out, '}');
	}
	if (floats) {
		put_format(out, ",\"id\":\"0x%" PRIx64 "\"}", overlap_id);
		put_record(timeline, track, 'e', label, end * NUDGES_PER_TICK, 0);
		put_format(out, ",\"id\":\"0x%" PRIx64 "\"", overlap_id);
	}
	put_string(out, start == end ? ",\"s\":\"t\"}" : "}");
}

void timeline_counter(struct timeline *timeline, struct track *track, struct label label, uint64_t time, double value)
{
	put_record(timeline, track, 'C', label, time * NUDGES_PER_TICK, 0);
	put_format(timeline->out, ",\"args\":{\"value\":%.2f}}", value);
}
