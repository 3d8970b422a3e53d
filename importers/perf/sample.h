// The fields of a sample record, and those that end any other record of the kernel.
#pragma once

#include "importers/perf/events.h"

// Who, when and where. What the event does not record is NO_ID, NO_TIME or NO_CPU.
struct origin {
	uint64_t time;
	uint32_t pid, tid;
	uint16_t cpu;
};

// An array in a record, in the file's byte order.
struct words {
	const uint8_t *at;
	size_t count;
};

struct perf_sample {
	const struct perf_event *event;
	enum cpu_mode mode;
	bool big_endian;
	struct origin origin;
	uint64_t ip; // or NO_ADDRESS
	uint64_t period;
	struct words counters; // running totals; see perf_sample_counter
	struct words chain; // leaf first
	struct words branches; // of BRANCH_ENTRY_SIZE, newest first
	struct bytes raw;
	unsigned abi; // of `registers`
	const uint8_t *registers; // one for each bit of the event's `user_registers`
	struct bytes stack; // from the user stack pointer up
	bool stack_is_whole; // the dump ended before the room for it did
};

// False if the fields do not fit in the record.
bool perf_sample_parse(const struct record *record, const struct perf_event *event, struct perf_sample *sample);
// Gives the counter's total, and its id if the recording has that.
uint64_t perf_sample_counter(const struct perf_sample *sample, size_t index, uint64_t *id);

// Takes the trailer off the body of a record that is no sample.
struct origin perf_take_trailer(struct record *record, const struct perf_event *event);

static inline uint64_t perf_chain_entry(const struct perf_sample *sample, size_t index)
{
	return load_u64(sample->chain.at + index * 8, sample->big_endian);
}

static inline struct cursor perf_sample_raw(const struct perf_sample *sample)
{
	return (struct cursor){.file = sample->raw.ptr, .end = sample->raw.len, .big_endian = sample->big_endian};
}

static inline uint64_t perf_record_time(const struct record *record, const struct perf_event *event)
{
	const struct cursor *body = &record->body;
	bool is_sample = record->type == RECORD_SAMPLE;
	size_t place = is_sample ? event->in_sample.time : event->in_trailer.time;
	if (!place || place + 8 > body->end)
		return NO_TIME;
	return load_u64(body->file + (is_sample ? place : body->end - place), body->big_endian);
}
