// What the parts of the pprof exporter share. A message is built in memory, because its length comes before it.
#pragma once

#include "exporters/output.h"
#include "model/base/sort.h"
#include "model/pprof.h"

struct pprof_writer {
	struct profile *profile;
	struct output *out;
	struct output message, inner, string; // in memory; `inner` is for a message within `message`
	vec_u32 string_index; // by string id; 0 until the string is written
	uint32_t string_count;
};

static inline void put_varint(struct output *out, uint64_t value)
{
	uint8_t *start = (uint8_t *)output_room(out, 10), *at = start;
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	out->used += (size_t)(at - start);
}

// Writes nothing for 0, which is what an absent field means.
static inline void put_integer_field(struct output *out, unsigned number, uint64_t value)
{
	if (!value)
		return;
	put_varint(out, number << 3);
	put_varint(out, value);
}

// Empties `body`.
static inline void put_nested_field(struct output *out, unsigned number, struct output *body)
{
	put_varint(out, number << 3 | 2);
	put_varint(out, body->used);
	put_bytes(out, body->buffer, body->used);
	body->used = 0;
}

void pprof_writer_init(struct pprof_writer *writer, struct profile *profile, struct output *out);
void pprof_writer_deinit(struct pprof_writer *writer);

// A string's place in the table. It is written at its first use, so a file that is cut short keeps its names.
uint32_t pprof_index(struct pprof_writer *writer, string_id string);
uint32_t pprof_index_of(struct pprof_writer *writer, const char *string);

// These build `writer->message`, and then make it a field of the profile.
void pprof_integer(struct pprof_writer *writer, unsigned number, uint64_t value);
void pprof_text(struct pprof_writer *writer, unsigned number, string_id string);
void pprof_end_message(struct pprof_writer *writer, unsigned number);

// Writes the mappings, functions and locations that the stacks use. Gives each location's id in the file; the caller
// frees.
uint32_t *pprof_write_code(struct pprof_writer *writer);

// The columns of a sample's values.
struct pprof_columns {
	struct pprof_event_columns {
		uint32_t cost, count; // equal if the event's samples are not counted, or each costs 1
	} * of_event;
	uint32_t count;
};

// The rows of the profile, with those that differ only in their event next to each other.
struct pprof_rows {
	vec_keyed order; // a group's number, and a row
	size_t groups;
};

struct pprof_rows pprof_group_rows(const struct profile *profile);
void pprof_write_samples(struct pprof_writer *writer, const struct pprof_rows *rows,
			 const struct pprof_columns *columns, const uint32_t *location_ids);
