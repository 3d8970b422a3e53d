// The first pass: counts all records, and gathers what must be known before any sample can be placed.
#pragma once

#include "importers/etw/decode.h"
#include "importers/etw/images.h"
#include "importers/etw/keys.h"
#include "importers/etw/sources.h"

#define TIMELINE_KINDS KINDS(RECORD_INTERVAL, RECORD_KINDS - 1)
#define SAMPLE_KINDS KINDS(RECORD_SAMPLE, RECORD_COUNTER_SAMPLE)
#define STACK_KINDS KINDS(RECORD_STACK, RECORD_USER_KEY)
#define SCHEDULE_KINDS KINDS(RECORD_SWITCH, RECORD_READY)
#define INTERRUPT_KINDS KINDS(RECORD_DPC, RECORD_ISR)
#define MARKER_KINDS KINDS(RECORD_MARK, RECORD_TRACELOGGING)

// Must not move once it is initialised.
struct survey {
	struct profile *profile;
	struct trace trace;
	struct pool pool;
	struct roster roster;
	struct spans spans;
	struct images images;
	struct stack_keys keys;
	struct sources sources;
	uint64_t counts[RECORD_KINDS], packed_switches;
	uint64_t damaged_buffers;
	struct target {
		uint64_t time;
		uint32_t pid;
	} target; // the process that Visual Studio profiled, or NO_ID
	string_id product; // such as "Windows 10 Pro"
	VEC(uint8_t *) kept; // expanded records, which stand in for the bodies of compressed buffers
};

void survey_init(struct survey *survey, struct profile *profile);
void survey_deinit(struct survey *survey);

// The trace must be open.
bool survey_trace(struct survey *survey, const struct request *want, struct error *err);
// How many records of those kinds the capture has.
uint64_t survey_count(const struct survey *survey, uint64_t kinds);
