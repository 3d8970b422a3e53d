// What the parts of the pprof exporter share. A message is built in memory, because its length comes before it.
#pragma once

#include "exporters/output.h"
#include "exporters/stack_order.h"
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

// These build `writer->message`, and then make it a field of the profile.
void pprof_integer(struct pprof_writer *writer, unsigned number, uint64_t value);
void pprof_text(struct pprof_writer *writer, unsigned number, string_id string);
void pprof_end_message(struct pprof_writer *writer, unsigned number);

// The locations that the stacks use. Addresses mean little once the binaries are gone, and without them the
// instructions of one line are one location.
struct pprof_locations {
	uint32_t *ids; // in the file, by location
	vec_keyed written; // in the order of those ids; the values are locations
};

struct pprof_locations pprof_number_locations(struct profile *profile, bool with_addresses);
void pprof_locations_deinit(struct pprof_locations *locations);
// Writes their mappings and functions too.
void pprof_write_code(struct pprof_writer *writer, const struct pprof_locations *locations);

// The columns of a sample's values.
struct pprof_columns {
	struct pprof_event_columns {
		uint32_t cost, count; // equal if the event's samples are not counted, or each costs 1
	} * of_event;
	uint32_t count;
};

// Rows that are equal in their stack as it is written and in their context make one Sample message, whatever their
// events. Sorted by stack, neighbours have most of their bytes in common, which makes gzip quick.
struct pprof_rows {
	struct stack_order stacks;
	struct keyset contexts; // thread, processor, labels and flags
	vec_keyed order; // the places in those two, and a row
	size_t groups;
};

struct pprof_rows pprof_group_rows(const struct profile *profile, const struct pprof_locations *locations);
void pprof_rows_deinit(struct pprof_rows *rows);
void pprof_write_samples(struct pprof_writer *writer, const struct pprof_rows *rows,
			 const struct pprof_columns *columns, const struct pprof_locations *locations);
