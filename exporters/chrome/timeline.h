// The Chrome trace format: tracks, and the slices, instants and counters on them.
#pragma once

#include "exporters/exporter.h"

// Viewers add start and length in doubles, and misplace or drop a slice that then overlaps its neighbour by one
// rounding step. So times are ticks: eighths of a microsecond, which are exact there and whole in ns too.
enum { TICK_NS = 125, TICKS_PER_US = 8 };
#define LATEST_NS (UINT64_C(1) << 51) // 26 days; any later and a double would not be exact

enum { DEEPEST_NESTING = 511 }; // Perfetto takes no more
enum { TRACKS_PER_THREAD = 64 }; // that are kept in order

// Processes that the capture does not have.
#define GROUP_PROCESSORS UINT32_MAX
#define GROUP_SYNTHETIC (UINT32_MAX - 1)

struct label {
	struct text json;
	string_id name;
};

// Where a record lies, and the same as JSON.
struct place_text {
	const char *ids;
	uint64_t time, length; // in nudges
	struct output json;
};

struct timeline {
	struct profile *profile;
	struct output *out;
	uint64_t origin; // ns on the capture's clock
	uint64_t shortest; // ticks
	bool has_records, has_content; // the second: other than names and counters
	uint64_t bytes_by_length[64]; // of slices, by the highest bit of their ticks
	uint32_t last_made_up; // pid or tid
	struct map pids; // by group
	struct map pid_of_tid; // every number in use, as either; a pid's own is free for one of its threads
	struct map label_ids; // plus one, by name and category
	VEC(struct label) labels;
	struct label *function_labels; // empty until used
	struct output scratch;
	struct place_text last_place;
	struct {
		string_id name;
		uint64_t end;
	} open[DEEPEST_NESTING]; // the last slice and those around it
	size_t open_count;
	uint64_t nudged_start; // or NO_TIME
	struct arena arena;
};

// A row in the viewer. It is announced with its first record, so none is empty.
struct track {
	uint32_t group; // a process_id, or one of the above
	const char *name;
	uint32_t tid; // wished for; where this is 0 or taken, one is made up and `other_name`, if any, is shown
	const char *other_name;
	uint64_t rank; // in its group
	struct text ids; // once announced: its pid and tid as JSON
};

void timeline_begin(struct timeline *timeline, struct profile *profile, const struct export_options *options,
		    struct output *out);
void timeline_end(struct timeline *timeline, const char *title);
void timeline_deinit(struct timeline *timeline);

static inline uint64_t ticks_of(uint64_t ns)
{
	return (MIN(ns, LATEST_NS) + TICK_NS / 2) / TICK_NS;
}

// From the capture's clock to ns since the origin.
static inline uint64_t timeline_elapsed(const struct timeline *timeline, uint64_t time)
{
	return MIN(time - MIN(time, timeline->origin), LATEST_NS);
}

// Its own name, else its process's.
const char *thread_title(const struct profile *profile, thread_id id);
// The same with its tid.
const char *timeline_numbered_thread(struct timeline *timeline, thread_id thread);
// A track beside the thread's own, called "name (tid) [topic]". Those of one thread go by `rank`, which is above 0.
struct track timeline_side_track(struct timeline *timeline, thread_id thread, const char *topic, uint32_t rank);

// A name and category as JSON, escaped once however often they are written. Valid as long as the trace.
struct label timeline_label(struct timeline *timeline, string_id name, string_id category);

static inline struct label timeline_function_label(struct timeline *timeline, function_id id)
{
	struct label *label = &timeline->function_labels[id];
	const struct function *function = &timeline->profile->functions.at[id];
	if (!label->json.len)
		*label = timeline_label(timeline, function->name, timeline->profile->modules.at[function->module].name);
	return *label;
}

// Give all of a track's slices in one go, by start, parents first. Those that are too short are left out.
void timeline_slice(struct timeline *timeline, struct track *track, struct label label, uint64_t start, uint64_t end);
// A slice that has length, or else an instant. One with `overlap_id` need not nest: viewers find a row for it.
void timeline_marker(struct timeline *timeline, struct track *track, const struct marker *marker, uint64_t start,
		     uint64_t end, uint64_t overlap_id);
void timeline_counter(struct timeline *timeline, struct track *track, struct label label, uint64_t time, double value);
