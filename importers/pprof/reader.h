// What the parts of the pprof importer share. Fields come in any order, so a first pass only finds the messages.
#pragma once

#include "importers/input.h"
#include "importers/protobuf.h"
#include "model/pprof.h"

typedef VEC(struct cursor) vec_message;

// The integer fields of one message. An absent field is 0.
struct pprof_record {
	size_t offset;
	uint64_t standard[16], own[8];
};

struct pprof_reader {
	struct input *in;
	struct profile *profile;
	struct error *err;
	bool failed; // `err` holds the first fault; later steps do no harm
	bool ours; // profkit wrote the file
	bool cut; // and --partial was given: what the lost part defined is unknown

	struct cursor whole; // up to the last whole field
	struct pprof_record header; // the integer fields of the Profile message
	vec_u32 strings; // the string table
	vec_u64 comments;
	vec_message types, mappings, functions, locations;
	size_t sample_count;
	struct map location_of; // from an id in the file to a location, plus one
};

static inline uint64_t pprof_field(const struct pprof_record *record, unsigned number)
{
	return number < PPROF_OWN ? record->standard[number] : record->own[number - PPROF_OWN];
}

// Adds the cure for a damaged file.
PRINTF_LIKE(3, 4) void pprof_damaged(struct pprof_reader *reader, size_t offset, const char *format, ...);
// For a reference to something that the file does not define.
void pprof_missing(struct pprof_reader *reader, size_t offset, const char *what, uint64_t id);
struct pprof_record pprof_record(struct pprof_reader *reader, struct cursor message);
string_id pprof_string_at(struct pprof_reader *reader, size_t offset, uint64_t index);

static inline string_id pprof_string(struct pprof_reader *reader, const struct pprof_record *record, unsigned number)
{
	return pprof_string_at(reader, record->offset, pprof_field(record, number));
}

// Fills `location_of`.
void pprof_read_code(struct pprof_reader *reader);
// Adds the events and the samples.
void pprof_read_samples(struct pprof_reader *reader);
