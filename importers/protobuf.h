// The fields of a protocol buffer message, one at a time:
//
//	for (struct protobuf_field field; protobuf_next(&message, &field);)
//		...
//	if (message.failed)
//		...
#pragma once

#include "importers/cursor.h"

enum protobuf_wire { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

struct protobuf_field {
	uint64_t number;
	enum protobuf_wire wire;
	size_t start; // the offset of its key
	uint64_t value; // 0 for WIRE_BYTES
	// A string or a nested message. For WIRE_VARINT, the varint: a repeated integer, packed or not, is read by
	// calling cursor_varint on this while anything is left.
	struct cursor body;
};

// False at the end of the message, and at a field that is cut short or malformed, which fails the cursor.
static inline bool protobuf_next(struct cursor *message, struct protobuf_field *field)
{
	if (!cursor_left(message))
		return false;
	field->start = message->pos;
	uint64_t key = cursor_varint(message);
	field->number = key >> 3;
	field->wire = (enum protobuf_wire)(key & 7);
	field->value = 0;
	field->body = *message;
	if (field->wire == WIRE_BYTES)
		field->body = cursor_split(message, cursor_varint(message));
	else if (field->wire == WIRE_VARINT)
		field->value = cursor_varint(message);
	else if (field->wire == WIRE_FIXED64 || field->wire == WIRE_FIXED32)
		field->value = cursor_word(message, field->wire == WIRE_FIXED64 ? 8 : 4);
	else
		message->failed = true;
	field->body.end = message->pos;
	message->failed |= !field->number;
	return !message->failed;
}

// Empty unless the field is WIRE_BYTES.
static inline struct text protobuf_text(const struct protobuf_field *field)
{
	struct cursor body = field->body;
	return cursor_text(&body, field->wire == WIRE_BYTES ? cursor_left(&body) : 0);
}
