#include "importers/perf/tracepoints.h"

#include <stdio.h>

#include "importers/lines.h"

enum { MOST_FIELDS = 128, LONGEST_SHOWN = 200 };

static uint64_t number_after(struct text line, const char *label)
{
	const char *found = text_find(line, label);
	struct text rest = text_trim(text_skip(line, found ? (size_t)(found - line.ptr) + strlen(label) : line.len));
	uint64_t value = 0;
	text_take_decimal(&rest, &value);
	return value;
}

static enum trace_field_kind kind_of(struct text declaration, uint64_t size, bool is_signed)
{
	bool is_array = text_find(declaration, "["), is_pointer = text_find(declaration, "*");
	bool of_characters = text_find(declaration, "char") && !text_find(declaration, "unsigned") && !is_pointer;
	if (text_starts(declaration, "__data_loc") || text_starts(declaration, "__rel_loc"))
		return of_characters && size == 4 ? TRACE_TEXT_ELSEWHERE : TRACE_OTHER;
	if (is_array)
		return of_characters ? TRACE_TEXT : TRACE_OTHER;
	if (size != 1 && size != 2 && size != 4 && size != 8)
		return TRACE_OTHER;
	return is_pointer ? TRACE_POINTER : is_signed ? TRACE_SIGNED : TRACE_UNSIGNED;
}

// The line goes on like "char prev_comm[16];	offset:8;	size:16;	signed:0;".
static struct trace_field parse_field(struct arena *arena, struct text line)
{
	struct text declaration = text_trim(text_cut(&line, ';')), name = declaration;
	for (struct text rest = declaration, word; (word = text_word(&rest)).len;)
		name = word;
	uint64_t size = number_after(line, "size:");
	return (struct trace_field){
		.name = arena_text(arena, text_cut(&name, '[')),
		.offset = (uint16_t)number_after(line, "offset:"),
		.size = (uint16_t)size,
		.kind = kind_of(declaration, size, number_after(line, "signed:")),
		.relative = text_starts(declaration, "__rel_loc"),
	};
}

static void read_format(struct tracepoints *tracepoints, struct text system, struct text format,
			struct profile *profile)
{
	struct tracepoint *tracepoint = arena_array(&tracepoints->arena, 1, sizeof *tracepoint);
	struct trace_field fields[MOST_FIELDS];
	struct lines lines = {.rest = format};
	for (struct text line; lines_next(&lines, &line);) {
		line = text_trim(line);
		if (text_eat(&line, "name: "))
			tracepoint->name =
				profile_printf(profile, "%.*s:%.*s", TEXT_ARG(system), (int)line.len, line.ptr);
		else if (text_starts(line, "ID:"))
			*map_at(&tracepoints->by_id, number_after(line, "ID:")) = (uintptr_t)tracepoint;
		else if (text_eat(&line, "field:") && !text_find(line, " common_") &&
			 tracepoint->field_count < MOST_FIELDS)
			fields[tracepoint->field_count++] = parse_field(&tracepoints->arena, line);
	}
	struct trace_field *kept = arena_array(&tracepoints->arena, tracepoint->field_count + 1, sizeof *kept);
	tracepoint->fields = memcpy(kept, fields, tracepoint->field_count * sizeof *kept);
}

static struct text sized_text(struct cursor *c)
{
	return cursor_text(c, cursor_u64(c));
}

bool tracepoints_read(struct tracepoints *tracepoints, struct cursor data, struct profile *profile)
{
	if (!text_is(cursor_text(&data, 10), "\x17\x08\x44tracing"))
		return false;
	cursor_string(&data); // version
	data.big_endian = cursor_u8(&data);
	cursor_take(&data, 5); // sizes of a long and a page
	for (int header = 0; header < 2; header++) { // layouts of ftrace's own buffer
		cursor_string(&data);
		sized_text(&data);
	}
	for (uint32_t count = cursor_u32(&data); count && !data.failed; count--)
		read_format(tracepoints, text_of("ftrace"), sized_text(&data), profile);
	for (uint32_t systems = cursor_u32(&data); systems && !data.failed; systems--) {
		struct text system = cursor_string(&data);
		for (uint32_t count = cursor_u32(&data); count && !data.failed; count--)
			read_format(tracepoints, system, sized_text(&data), profile);
	}
	return !data.failed;
}

void tracepoints_deinit(struct tracepoints *tracepoints)
{
	map_deinit(&tracepoints->by_id);
	arena_deinit(&tracepoints->arena);
}

static struct cursor part_of(struct cursor raw, uint64_t offset, uint64_t size)
{
	cursor_take(&raw, offset);
	return cursor_split(&raw, size);
}

static bool field_number(const struct trace_field *field, struct cursor raw, uint64_t *value)
{
	struct cursor c = part_of(raw, field->offset, field->size);
	if (c.failed || field->kind > TRACE_POINTER)
		return false;
	*value = field->size == 1 ? cursor_u8(&c) : field->size == 2 ? cursor_u16(&c) : cursor_word(&c, field->size);
	unsigned unused_bits = 64 - 8U * field->size;
	if (field->kind == TRACE_SIGNED)
		*value = (uint64_t)((int64_t)(*value << unused_bits) >> unused_bits);
	return true;
}

static struct text field_text(const struct trace_field *field, struct cursor raw)
{
	struct cursor c = part_of(raw, field->offset, field->size);
	if (field->kind == TRACE_TEXT_ELSEWHERE) {
		uint32_t place = cursor_u32(&c);
		c = part_of(raw, (place & 0xFFFF) + (field->relative ? field->offset + 4U : 0), place >> 16);
	} else if (field->kind != TRACE_TEXT) {
		return text_of("");
	}
	return cursor_string(&c);
}

static const struct trace_field *field_named(const struct tracepoint *tracepoint, const char *name)
{
	for (size_t i = 0; tracepoint && i < tracepoint->field_count; i++)
		if (!strcmp(tracepoint->fields[i].name, name))
			return &tracepoint->fields[i];
	return NULL;
}

bool tracepoint_number(const struct tracepoint *tracepoint, const char *name, struct cursor raw, uint64_t *value)
{
	const struct trace_field *field = field_named(tracepoint, name);
	return field && field_number(field, raw, value);
}

struct text tracepoint_text(const struct tracepoint *tracepoint, const char *name, struct cursor raw)
{
	const struct trace_field *field = field_named(tracepoint, name);
	return field ? field_text(field, raw) : text_of("");
}

void tracepoint_describe(const struct tracepoint *tracepoint, struct cursor raw, vec_char *out)
{
	out->len = 0;
	for (size_t i = 0; tracepoint && i < tracepoint->field_count; i++) {
		const struct trace_field *field = &tracepoint->fields[i];
		struct text value = field_text(field, raw);
		char digits[24];
		uint64_t number;
		if (field_number(field, raw, &number)) {
			if (field->kind == TRACE_SIGNED)
				snprintf(digits, sizeof digits, "%" PRId64, (int64_t)number);
			else
				snprintf(digits, sizeof digits,
					 field->kind == TRACE_POINTER ? "0x%" PRIx64 : "%" PRIu64, number);
			value = text_of(digits);
		}
		if (!value.len)
			continue;
		if (out->len)
			vec_push(out, ' ');
		vec_append(out, field->name, strnlen(field->name, LONGEST_SHOWN));
		vec_push(out, '=');
		vec_append(out, value.ptr, MIN(value.len, LONGEST_SHOWN));
	}
}
