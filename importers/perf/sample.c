#include "importers/perf/sample.h"

// `step` is 1 where places count on from `base`, and -1 where they count back.
static inline struct origin origin_at(const uint8_t *base, ptrdiff_t step, struct field_places places, bool big_endian)
{
	struct origin origin = {NO_TIME, NO_ID, NO_ID, NO_CPU};
	if (places.task) {
		origin.pid = load_u32(base + step * places.task, big_endian);
		origin.tid = load_u32(base + step * places.task + 4, big_endian);
	}
	if (places.time)
		origin.time = load_u64(base + step * places.time, big_endian);
	uint32_t cpu = places.cpu ? load_u32(base + step * places.cpu, big_endian) : NO_ID;
	if (cpu < LIMIT_CPUS)
		origin.cpu = (uint16_t)cpu;
	return origin;
}

struct origin perf_take_trailer(struct record *record, const struct perf_event *event)
{
	struct cursor *body = &record->body;
	struct field_places places = {0};
	if (event && event->in_trailer.size <= cursor_left(body))
		places = event->in_trailer;
	struct origin origin = origin_at(body->file + body->end, -1, places, body->big_endian);
	body->end -= places.size;
	return origin;
}

static size_t words_for(uint64_t selected)
{
	return (size_t)__builtin_popcountll(selected);
}

static inline struct words take_words(struct cursor *c, uint64_t count, size_t size)
{
	const uint8_t *at = cursor_take_array(c, count, size);
	return (struct words){at, at ? count : 0};
}

// The times come once before a group's values, but between a single counter's value and its id.
static size_t words_before_id(uint64_t format)
{
	return 1 + (format & READ_GROUP ? 0 : words_for(format & (READ_TIME_ENABLED | READ_TIME_RUNNING)));
}

static size_t counter_size(uint64_t format)
{
	return 8 * (words_before_id(format) + words_for(format & (READ_ID | READ_LOST)));
}

static inline struct words take_counters(struct cursor *c, uint64_t format)
{
	uint64_t count = 1;
	if (format & READ_GROUP) {
		count = cursor_u64(c);
		cursor_take(c, 8 * words_for(format & (READ_TIME_ENABLED | READ_TIME_RUNNING)));
	}
	return take_words(c, count, counter_size(format));
}

uint64_t perf_sample_counter(const struct perf_sample *sample, size_t index, uint64_t *id)
{
	uint64_t format = sample->event->read_format;
	const uint8_t *at = sample->counters.at + index * counter_size(format);
	*id = format & READ_ID ? load_u64(at + 8 * words_before_id(format), sample->big_endian) : 0;
	return load_u64(at, sample->big_endian);
}

static inline struct words take_branches(struct cursor *c, uint64_t type)
{
	uint64_t count = cursor_u64(c);
	if (type & BRANCH_HARDWARE_INDEX)
		cursor_u64(c);
	struct words branches = take_words(c, count, BRANCH_ENTRY_SIZE);
	if (type & BRANCH_COUNTERS)
		cursor_take_array(c, count, 8);
	return branches;
}

static inline void take_user_state(struct cursor *c, const struct perf_event *event, struct perf_sample *sample)
{
	if (event->sample_type & FIELD_REGS_USER)
		sample->abi = (unsigned)cursor_u64(c) & (ABI_32 | ABI_64);
	if (sample->abi)
		sample->registers = cursor_take(c, 8 * words_for(event->user_registers));
	uint64_t room = event->sample_type & FIELD_STACK_USER ? cursor_u64(c) : 0;
	if (!room)
		return;
	const uint8_t *dump = cursor_take(c, room);
	uint64_t valid = cursor_u64(c);
	sample->stack = (struct bytes){dump, MIN(valid, room)};
	sample->stack_is_whole = valid < room;
}

// The fields after the stack dump tell nothing that a profile holds, and are left unread.
bool perf_sample_parse(const struct record *record, const struct perf_event *event, struct perf_sample *sample)
{
	struct cursor c = record->body;
	struct field_places places = event->in_sample;
	if (places.size > c.end)
		return false;
	c.pos = places.size;
	sample->event = event;
	sample->mode = record->misc & MISC_MODE;
	sample->big_endian = c.big_endian;
	sample->origin = origin_at(c.file, 1, places, c.big_endian);
	sample->ip = places.ip ? load_u64(c.file + places.ip, c.big_endian) : NO_ADDRESS;
	sample->period = places.period ? load_u64(c.file + places.period, c.big_endian) : event->period;
	sample->counters = sample->chain = sample->branches = (struct words){0};
	sample->raw = sample->stack = (struct bytes){0};
	sample->abi = ABI_NONE;
	sample->stack_is_whole = false;

	uint64_t fields = event->sample_type;
	if (fields & FIELD_READ)
		sample->counters = take_counters(&c, event->read_format);
	if (fields & FIELD_CALLCHAIN)
		sample->chain = take_words(&c, cursor_u64(&c), 8);
	if (fields & FIELD_RAW) {
		sample->raw.len = cursor_u32(&c);
		sample->raw.ptr = cursor_take(&c, sample->raw.len);
	}
	if (fields & FIELD_BRANCH_STACK)
		sample->branches = take_branches(&c, event->branch_type);
	if (fields & (FIELD_REGS_USER | FIELD_STACK_USER))
		take_user_state(&c, event, sample);
	return !c.failed;
}
