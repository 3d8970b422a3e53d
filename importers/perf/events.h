// The events of a recording: their attributes, which records belong to which, and their names.
#pragma once

#include "importers/perf/format.h"
#include "importers/perf/tracepoints.h"
#include "model/base/sort.h"

// Where the fields of fixed size lie: in a sample, as offsets from its header; in the trailer of any other record,
// counted back from its end. 0 for a field that is absent.
struct field_places {
	uint8_t id, ip, task, time, cpu, period;
	uint8_t size; // of all such fields; in a sample, with the header
};

enum event_role {
	ROLE_PLAIN,
	ROLE_DUMMY, // only carries map and task records, and is not shown
	ROLE_WAIT_STACK, // sampled as a thread leaves its processor
	ROLE_SCHED_SWITCH, // the same, and says who runs next
	ROLE_WAKEUP,
	ROLE_OFF_CPU, // `perf record --off-cpu`
};

struct perf_event {
	uint32_t type;
	uint64_t config, period, sample_type, read_format, branch_type, user_registers;
	uint32_t deepest_chain;
	bool by_frequency, inherited, has_trailer, records_switches;
	struct field_places in_sample, in_trailer;

	string_id stored_name;
	event_id id; // in the profile
	// Set by perf_events_settle:
	enum event_role role;
	const struct tracepoint *tracepoint; // may be NULL
};

// Zero it and set the profile.
struct perf_events {
	struct profile *profile;
	VEC(struct perf_event) all;
	struct map index_by_id; // plus one
	vec_keyed announced; // in old pipe streams: each event's config and name
	vec_u32 names_in_order; // for events without ids
	struct map name_by_id;
	vec_u64 first_ids; // of each event, or 0
	struct tracepoints tracepoints;
	bool has_switch_records;
};

// `ids` holds 64-bit ids to its end. False if the attribute is too short to be one.
bool perf_events_add(struct perf_events *events, struct cursor attribute, struct cursor ids);
void perf_events_add_id(struct perf_events *events, uint64_t index, uint64_t id);
// Gives each event its name and role from what is known so far.
void perf_events_settle(struct perf_events *events);
// Joins the twins of a hybrid CPU. Comes after the samples, as it chooses the default event.
void perf_events_finish(struct perf_events *events);
void perf_events_deinit(struct perf_events *events);

static inline const struct perf_event *perf_event_with_id(const struct perf_events *events, uint64_t id)
{
	// Records that the recorder made up have the id 0.
	uint64_t index = id && events->all.len > 1 ? map_get(&events->index_by_id, id) : 1;
	return index && events->all.len ? &events->all.at[index - 1] : NULL;
}

// The event whose layout a record of the kernel has, or NULL. All events keep the id where the first does.
static inline const struct perf_event *perf_event_of(const struct perf_events *events, const struct record *record)
{
	const struct perf_event *first = events->all.at;
	if (events->all.len < 2)
		return first;
	const struct cursor *body = &record->body;
	bool is_sample = record->type == RECORD_SAMPLE;
	size_t place = is_sample ? first->in_sample.id : first->in_trailer.id;
	if (!place || place + 8 > body->end)
		return first;
	uint64_t id = load_u64(body->file + (is_sample ? place : body->end - place), body->big_endian);
	const struct perf_event *owner = perf_event_with_id(events, id);
	return owner || is_sample ? owner : first;
}
