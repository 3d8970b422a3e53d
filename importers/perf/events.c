#include "importers/perf/events.h"

enum { SHORTEST_ATTRIBUTE = 64, DEFAULT_DEEPEST_CHAIN = 127 };
enum { FLAG_INHERIT = 1, FLAG_FREQUENCY = 10, FLAG_SAMPLE_ID_ALL = 18, FLAG_CONTEXT_SWITCH = 26 };

// Steps over those of some 8-byte fields that are selected, and notes where the ones that we read lie.
static struct field_places place_fields(uint64_t selected, const uint32_t *fields, size_t count, uint8_t first_place)
{
	struct field_places places = {0};
	uint8_t at = first_place;
	for (const uint32_t *field = fields; field < fields + count; field++) {
		if (!(selected & *field))
			continue;
		if (*field == FIELD_IDENTIFIER || (*field == FIELD_ID && !places.id))
			places.id = at;
		places.ip = *field == FIELD_IP ? at : places.ip;
		places.task = *field == FIELD_TID ? at : places.task;
		places.time = *field == FIELD_TIME ? at : places.time;
		places.cpu = *field == FIELD_CPU ? at : places.cpu;
		places.period = *field == FIELD_PERIOD ? at : places.period;
		at += 8;
	}
	places.size = at;
	return places;
}

static void lay_out(struct perf_event *event)
{
	static const uint32_t sample[] = {FIELD_IDENTIFIER, FIELD_IP,        FIELD_TID, FIELD_TIME,  FIELD_ADDR,
					  FIELD_ID,         FIELD_STREAM_ID, FIELD_CPU, FIELD_PERIOD};
	static const uint32_t trailer_backwards[] = {FIELD_IDENTIFIER, FIELD_CPU,  FIELD_STREAM_ID,
						     FIELD_ID,         FIELD_TIME, FIELD_TID};
	event->in_sample = place_fields(event->sample_type, sample, COUNT_OF(sample), RECORD_HEADER_SIZE);
	event->in_trailer = place_fields(event->has_trailer ? event->sample_type : 0, trailer_backwards,
					 COUNT_OF(trailer_backwards), 8);
	event->in_trailer.size -= 8;
}

// Bit fields run from the other end on a big-endian machine.
static bool flag(uint64_t flags, unsigned bit, bool big_endian)
{
	return flags >> (big_endian ? 63 - bit : bit) & 1;
}

// Attributes have grown over the years. Reads past the end of an old one give 0, which is each field's default.
static struct perf_event parse_attribute(struct cursor c)
{
	struct perf_event event = {.type = cursor_u32(&c)};
	cursor_u32(&c); // size
	event.config = cursor_u64(&c);
	event.period = cursor_u64(&c);
	event.sample_type = cursor_u64(&c);
	event.read_format = cursor_u64(&c);
	uint64_t flags = cursor_u64(&c);
	cursor_take(&c, 24); // wake-up and breakpoint settings
	event.branch_type = cursor_u64(&c);
	event.user_registers = cursor_u64(&c);
	cursor_take(&c, 20); // dump size, clock, interrupt registers, watermark
	uint16_t deepest_chain = cursor_u16(&c);

	event.deepest_chain = deepest_chain ? deepest_chain : DEFAULT_DEEPEST_CHAIN;
	event.inherited = flag(flags, FLAG_INHERIT, c.big_endian);
	event.by_frequency = flag(flags, FLAG_FREQUENCY, c.big_endian);
	event.has_trailer = flag(flags, FLAG_SAMPLE_ID_ALL, c.big_endian);
	event.records_switches = flag(flags, FLAG_CONTEXT_SWITCH, c.big_endian);
	lay_out(&event);
	return event;
}

static bool is_software(const struct perf_event *event, uint64_t config)
{
	return event->type == TYPE_SOFTWARE && event->config == config;
}

static unsigned aspects_of(const struct perf_event *event)
{
	uint64_t fields = event->sample_type;
	bool stacks = fields & (FIELD_CALLCHAIN | FIELD_STACK_USER) ||
		      (fields & FIELD_BRANCH_STACK && event->branch_type & BRANCH_CALL_STACK);
	return (stacks ? WITH_STACKS : 0U) | (fields & FIELD_TID ? WITH_THREADS : 0U) |
	       (fields & FIELD_CPU ? WITH_CPUS : 0U) | (fields & FIELD_TIME ? WITH_TIMES : 0U);
}

void perf_events_add_id(struct perf_events *events, uint64_t index, uint64_t id)
{
	if (index >= events->all.len)
		return;
	*map_at(&events->index_by_id, id) = index + 1;
	if (!events->first_ids.at[index])
		events->first_ids.at[index] = id;
}

bool perf_events_add(struct perf_events *events, struct cursor attribute, struct cursor ids)
{
	if (cursor_left(&attribute) < SHORTEST_ATTRIBUTE)
		return false;
	struct perf_event event = parse_attribute(attribute);
	if (is_software(&event, SOFTWARE_DUMMY)) {
		event.role = ROLE_DUMMY;
	} else {
		event.id = profile_add_event(events->profile, (struct event){.counts_samples = true});
		events->profile->has |= aspects_of(&event);
	}
	events->has_switch_records |= event.records_switches;
	vec_push(&events->all, event);
	vec_push(&events->first_ids, 0);
	while (cursor_left(&ids) >= 8)
		perf_events_add_id(events, events->all.len - 1, cursor_u64(&ids));
	return true;
}

static string_id cache_event_name(struct profile *profile, uint64_t config)
{
	static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
	static const char *const operations[][2] = {
		{"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
	uint8_t cache = (uint8_t)config, operation = (uint8_t)(config >> 8), result = (uint8_t)(config >> 16);
	if (cache >= COUNT_OF(caches) || operation >= COUNT_OF(operations) || result > 1)
		return 0;
	return profile_printf(profile, "%s-%s", caches[cache], operations[operation][result]);
}

static string_id generic_name(struct profile *profile, const struct perf_event *event)
{
	static const char *const hardware[] = {
		"cycles",        "instructions", "cache-references",        "cache-misses",           "branches",
		"branch-misses", "bus-cycles",   "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
	};
	// On a hybrid CPU the upper half of a hardware event's config is its kind of core.
	uint32_t number = (uint32_t)event->config, core = (uint32_t)(event->config >> 32);
	string_id name = 0;
	if (event->type == TYPE_HARDWARE && number < COUNT_OF(hardware))
		name = profile_string(profile, hardware[number]);
	if (event->type == TYPE_CACHE)
		name = cache_event_name(profile, number);
	if (name)
		return core ? profile_printf(profile, "cpu_%u/%s/", core, profile_text(profile, name)) : name;
	if (event->type == TYPE_SOFTWARE && event->config < COUNT_OF(software))
		return profile_string(profile, software[event->config]);
	if (event->type == TYPE_RAW)
		return profile_printf(profile, "r%" PRIx64, event->config);
	return profile_printf(profile, "%u:0x%" PRIx64, event->type, event->config);
}

static string_id best_name(const struct perf_events *events, size_t index)
{
	const struct perf_event *event = &events->all.at[index];
	uint64_t first_id = events->first_ids.at[index];
	string_id name = event->stored_name;
	if (!name && first_id)
		name = (string_id)map_get(&events->name_by_id, first_id);
	if (!name && index < events->names_in_order.len)
		name = events->names_in_order.at[index];
	if (!name && event->tracepoint)
		name = event->tracepoint->name;
	// Events of different types share configs, so the place in the list decides.
	if (!name && index < events->announced.len && events->announced.at[index].key == event->config)
		name = (string_id)events->announced.at[index].value;
	return name ? name : generic_name(events->profile, event);
}

static enum event_role role_of(const struct perf_event *event, struct text name)
{
	if (event->type == TYPE_TRACEPOINT && text_starts(name, "sched:sched_switch"))
		return ROLE_SCHED_SWITCH;
	if (event->type == TYPE_TRACEPOINT &&
	    (text_starts(name, "sched:sched_wakeup") || text_starts(name, "sched:sched_waking")))
		return ROLE_WAKEUP;
	if (text_starts(name, "offcpu-time"))
		return ROLE_OFF_CPU;
	return is_software(event, SOFTWARE_CONTEXT_SWITCHES) ? ROLE_WAIT_STACK : ROLE_PLAIN;
}

void perf_events_settle(struct perf_events *events)
{
	struct profile *profile = events->profile;
	for (size_t i = 0; i < events->all.len; i++) {
		struct perf_event *event = &events->all.at[i];
		if (event->role == ROLE_DUMMY)
			continue;
		if (event->type == TYPE_TRACEPOINT)
			event->tracepoint = tracepoint_with_id(&events->tracepoints, event->config);
		struct event *shown = &profile->events.at[event->id];
		shown->name = best_name(events, i);
		event->role = role_of(event, profile->strings.at[shown->name]);
		shown->cpu_time = is_software(event, SOFTWARE_CPU_CLOCK) || is_software(event, SOFTWARE_TASK_CLOCK);
		if (shown->cpu_time || event->role == ROLE_OFF_CPU)
			shown->unit = profile_string(profile, "ns");
		shown->kind = event->role == ROLE_OFF_CPU ? EVENT_MEASURED : EVENT_SAMPLED;
	}
}

// "cpu_core/cycles/u" gives "cycles:u". 0 for an event that does not belong to one kind of core.
static string_id name_without_core(struct profile *profile, struct text name)
{
	if (!text_starts(name, "cpu_") && !text_starts(name, "armv") && !text_starts(name, "apple_"))
		return 0;
	text_cut(&name, '/');
	struct text inner = text_cut(&name, '/');
	text_eat(&name, ":");
	return name.len ? profile_printf(profile, "%.*s:%.*s", TEXT_ARG(inner), TEXT_ARG(name))
			: profile_intern(profile, inner);
}

static void add_term(struct profile *profile, string_id name, event_id event)
{
	size_t at = 0;
	while (at < profile->formulas.len && profile->formulas.at[at].name != name)
		at++;
	if (at == profile->formulas.len)
		vec_push(&profile->formulas, (struct formula){.name = name});
	vec_push(&profile->formulas.at[at].terms, (struct term){event, 1});
}

// The name under which the event is summed with its like, or 0.
static string_id common_name(struct profile *profile, const struct perf_event *event)
{
	if (event->role == ROLE_OFF_CPU)
		return profile_string(profile, "off-cpu");
	return name_without_core(profile, profile->strings.at[profile->events.at[event->id].name]);
}

static bool has_twins(const struct profile *profile, string_id name)
{
	VEC_EACH(formula, &profile->formulas)
		if (formula->name == name)
			return formula->terms.len > 1;
	return false;
}

void perf_events_finish(struct perf_events *events)
{
	struct profile *profile = events->profile;
	const struct perf_event *first_with_cost = NULL;
	VEC_EACH(event, &events->all) {
		if (event->role == ROLE_DUMMY)
			continue;
		string_id name = common_name(profile, event);
		event_id taken;
		if (name && !profile_find_event(profile, profile->strings.at[name], &taken))
			add_term(profile, name, event->id);
		if (!first_with_cost && profile->events.at[event->id].total.cost)
			first_with_cost = event;
	}
	string_id name = first_with_cost ? common_name(profile, first_with_cost) : 0;
	if (has_twins(profile, name))
		profile->default_event = name;
}

void perf_events_deinit(struct perf_events *events)
{
	vec_free(&events->all);
	vec_free(&events->first_ids);
	vec_free(&events->names_in_order);
	map_deinit(&events->index_by_id);
	vec_free(&events->announced);
	map_deinit(&events->name_by_id);
	tracepoints_deinit(&events->tracepoints);
}
