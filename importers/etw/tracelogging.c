#include "importers/etw/tracelogging.h"

#include <stdio.h>

#include "importers/etw/trace.h"

enum in_type {
	IN_NULL,
	IN_WIDE,
	IN_NARROW,
	IN_I8,
	IN_U8,
	IN_I16,
	IN_U16,
	IN_I32,
	IN_U32,
	IN_I64,
	IN_U64,
	IN_FLOAT,
	IN_DOUBLE,
	IN_BOOL,
	IN_BINARY,
	IN_GUID,
	IN_POINTER,
	IN_FILETIME,
	IN_SYSTEMTIME,
	IN_SID,
	IN_HEX32,
	IN_HEX64,
	IN_COUNTED_WIDE,
	IN_COUNTED_NARROW,
	IN_STRUCT,
	IN_COUNTED_BINARY,
};

enum { TYPE_MASK = 0x1F, SHAPE_MASK = 0x60, FIXED_ARRAY = 0x20, VARIABLE_ARRAY = 0x40, CUSTOM = 0x60, CHAINED = 0x80 };
enum { OUT_CHARACTER = 2, OUT_BOOLEAN = 3, OUT_HEX = 4 };
enum { DEEPEST_STRUCT = 16 };

static const uint8_t integer_sizes[TYPE_MASK + 1] = {
	[IN_I8] = 1,  [IN_U8] = 1,  [IN_I16] = 2,  [IN_U16] = 2,   [IN_I32] = 4,   [IN_U32] = 4,
	[IN_I64] = 8, [IN_U64] = 8, [IN_BOOL] = 4, [IN_HEX32] = 4, [IN_HEX64] = 8,
};

struct field {
	struct text name;
	unsigned type, shape;
	unsigned out_type; // of a struct: how many of the following fields it holds
	size_t count; // of a fixed array
};

struct describer {
	struct cursor schema, values;
	struct pool *pool;
	size_t pointer_size;
	char text[LIMIT_MARKER_TEXT_BYTES];
	size_t length;
};

PRINTF_LIKE(2, 3) static void put(struct describer *d, const char *format, ...)
{
	if (d->values.failed)
		return;
	va_list args;
	va_start(args, format);
	int wanted = vsnprintf(d->text + d->length, sizeof d->text - d->length, format, args);
	va_end(args);
	d->length = MIN(d->length + (size_t)MAX(wanted, 0), sizeof d->text - 1);
	d->values.failed = d->length == sizeof d->text - 1;
}

static void put_text(struct describer *d, struct text text)
{
	put(d, "%.*s", (int)text.len, text.ptr);
}

static void skip_tags(struct cursor *schema)
{
	while (cursor_u8(schema) & CHAINED)
		continue;
}

static struct field read_field(struct cursor *schema)
{
	struct field field = {.name = cursor_string(schema)};
	unsigned in = cursor_u8(schema), out = in & CHAINED ? cursor_u8(schema) : 0;
	if (out & CHAINED)
		skip_tags(schema);
	field.type = in & TYPE_MASK;
	field.shape = in & SHAPE_MASK;
	field.out_type = out & (CHAINED - 1);
	if (field.shape == FIXED_ARRAY)
		field.count = cursor_u16(schema);
	if (field.shape == CUSTOM)
		cursor_take(schema, cursor_u16(schema));
	return field;
}

static void put_integer(struct describer *d, struct field field, size_t size)
{
	uint64_t value = size == 1   ? cursor_u8(&d->values)
			 : size == 2 ? cursor_u16(&d->values)
				     : cursor_word(&d->values, size);
	unsigned unused_bits = 64 - 8 * (unsigned)size;
	if (field.type == IN_BOOL || field.out_type == OUT_BOOLEAN)
		put(d, value ? "true" : "false");
	else if (field.type >= IN_POINTER || field.out_type == OUT_HEX)
		put(d, "0x%" PRIx64, value);
	else if (field.out_type == OUT_CHARACTER && value >= ' ' && value <= '~')
		put(d, "%c", (char)value);
	else if (field.type % 2 == IN_I8 % 2)
		put(d, "%" PRId64, (int64_t)(value << unused_bits) >> unused_bits);
	else
		put(d, "%" PRIu64, value);
}

static void put_real(struct describer *d, bool is_double)
{
	union {
		uint64_t bits;
		double value;
	} wide = {is_double ? cursor_u64(&d->values) : 0};
	union {
		uint32_t bits;
		float value;
	} narrow = {is_double ? 0 : cursor_u32(&d->values)};
	put(d, "%.*g", is_double ? 15 : 6, is_double ? wide.value : narrow.value);
}

static void put_guid(struct describer *d)
{
	const uint8_t *at = cursor_take(&d->values, 16);
	if (at)
		put(d, "%08" PRIx32 "-%04x-%04x-%04x-%04x%08" PRIx32, load_le32(at), load_le16(at + 4),
		    load_le16(at + 6), load_u16(at + 8, true), load_u16(at + 10, true), load_u32(at + 12, true));
}

static void put_sid(struct describer *d)
{
	const uint8_t *at = cursor_take(&d->values, 8);
	if (!at)
		return;
	put(d, "S-%u-%" PRIu32, at[0], load_u32(at + 4, true));
	for (unsigned i = 0; i < at[1]; i++)
		put(d, "-%" PRIu32, cursor_u32(&d->values));
}

static void put_system_time(struct describer *d)
{
	unsigned part[8];
	for (size_t i = 0; i < COUNT_OF(part); i++)
		part[i] = cursor_u16(&d->values);
	put(d, "%04u-%02u-%02uT%02u:%02u:%02u.%03u", part[0], part[1], part[3], part[4], part[5], part[6], part[7]);
}

static void put_counted(struct describer *d, unsigned type)
{
	size_t size = cursor_u16(&d->values);
	const uint8_t *at = cursor_take(&d->values, size);
	if (!at)
		return;
	if (type == IN_COUNTED_WIDE)
		put_text(d, pool_text(d->pool, (struct bytes){at, size}));
	else if (type == IN_COUNTED_NARROW)
		put_text(d, (struct text){(const char *)at, size});
	else
		for (size_t i = 0; i < size && !d->values.failed; i++)
			put(d, "%02x", at[i]);
}

static void put_value(struct describer *d, struct field field)
{
	switch (field.type) {
	case IN_NULL:
		break;
	case IN_WIDE:
		put_text(d, pool_text(d->pool, cursor_wide(&d->values)));
		break;
	case IN_NARROW:
		put_text(d, cursor_string(&d->values));
		break;
	case IN_FLOAT:
	case IN_DOUBLE:
		put_real(d, field.type == IN_DOUBLE);
		break;
	case IN_GUID:
		put_guid(d);
		break;
	case IN_POINTER:
		put_integer(d, field, d->pointer_size);
		break;
	case IN_FILETIME:
		put(d, "%s", filetime_text(cursor_u64(&d->values)).text);
		break;
	case IN_SYSTEMTIME:
		put_system_time(d);
		break;
	case IN_SID:
		put_sid(d);
		break;
	case IN_BINARY:
	case IN_COUNTED_BINARY:
	case IN_COUNTED_WIDE:
	case IN_COUNTED_NARROW:
		put_counted(d, field.type);
		break;
	default:
		if (integer_sizes[field.type])
			put_integer(d, field, integer_sizes[field.type]);
		else
			d->values.failed = true; // its size is unknown, and so is the place of all that follows
	}
}

static void put_values(struct describer *d, struct field field)
{
	if (field.shape == CUSTOM) {
		put_counted(d, IN_BINARY);
	} else if (field.shape) {
		size_t count = field.shape == VARIABLE_ARRAY ? cursor_u16(&d->values) : field.count;
		put(d, "[");
		for (size_t i = 0; i < count && !d->values.failed; i++) {
			put(d, "%s", i ? " " : "");
			put_value(d, field);
		}
		put(d, "]");
	} else {
		put_value(d, field);
	}
}

// An array of structs ends the description.
static void put_fields(struct describer *d)
{
	unsigned fields_left[DEEPEST_STRUCT];
	const char *separator = "";
	for (size_t depth = 0; cursor_left(&d->schema) && !d->values.failed;) {
		struct field field = read_field(&d->schema);
		if (d->schema.failed)
			return;
		put(d, "%s%.*s=", separator, TEXT_ARG(field.name));
		if (field.type == IN_STRUCT && !field.shape && field.out_type && depth < DEEPEST_STRUCT) {
			fields_left[depth++] = field.out_type;
			put(d, "{");
			separator = "";
			continue;
		}
		put_values(d, field);
		separator = ", ";
		for (; depth && !--fields_left[depth - 1]; depth--)
			put(d, "}");
	}
}

void tracelogging_describe(const struct record *record, struct pool *pool, struct profile *profile,
			   struct marker *marker)
{
	struct describer d = {cursor_over(record_item(record, ITEM_SCHEMA)), record_payload(record), pool,
			      record->pointer_size};
	struct cursor traits = cursor_over(record_item(record, ITEM_PROVIDER_NAME));
	cursor_u16(&traits); // both begin with their length
	cursor_u16(&d.schema);
	skip_tags(&d.schema);
	struct text provider = cursor_string(&traits), event = cursor_string(&d.schema);
	marker->name =
		profile_printf(profile, "%.*s%s%.*s", TEXT_ARG(provider), provider.len ? "/" : "", TEXT_ARG(event));
	put_fields(&d);
	marker->detail = profile_printf(profile, "%s%s", d.text, d.values.failed ? "..." : "");
}
