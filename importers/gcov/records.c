#include "importers/gcov/records.h"

#include <ctype.h>

enum { OLDEST_VERSION = GCC_VERSION(3, 4), NEWEST_MAJOR = 16 };

enum gcov_kind gcov_kind_of(struct bytes head)
{
	struct text text = {(const char *)head.ptr, head.len};
	if (text_starts(text, "oncg") || text_starts(text, "gcno"))
		return GCOV_NOTES;
	return text_starts(text, "adcg") || text_starts(text, "gcda") ? GCOV_DATA : GCOV_NEITHER;
}

// "408*" is 4.8. From a letter on, two characters give the major version: "A85*" is 8.5 and "B22*" is 12.2.
static unsigned decode_version(const char word[4])
{
	if (!is_digit(word[1]) || !is_digit(word[2]))
		return 0;
	unsigned second = (unsigned)(word[1] - '0'), third = (unsigned)(word[2] - '0');
	if (is_digit(word[0]))
		return GCC_VERSION((unsigned)(word[0] - '0'), second * 10 + third);
	return word[0] >= 'A' && word[0] <= 'Z' ? GCC_VERSION((unsigned)(word[0] - 'A') * 10 + second, third) : 0;
}

static bool take_version(struct gcov_file *file, uint32_t raw, struct error *err)
{
	char word[5] = "";
	for (int i = 0; i < 4; i++) {
		int character = (int)(raw >> (24 - 8 * i) & 0xFF);
		word[i] = isgraph(character) ? (char)character : '?';
	}
	file->version = decode_version(word);
	if (!file->version)
		return fail_at(err, file->in, 4, "unknown gcov version '%s'; " CURE_DAMAGED, word);
	if (file->version < OLDEST_VERSION || file->version / 100 > NEWEST_MAJOR)
		return fail_at(
			err, file->in, 4,
			"unknown gcov version '%s' (GCC %u.%u), and only 3.4 to %d are known; run that compiler's "
			"`gcov -i -b` and give its output instead",
			word, file->version / 100, file->version % 100, NEWEST_MAJOR);
	return true;
}

bool gcov_open(struct gcov_file *file, const struct input *in, enum gcov_kind kind, struct error *err)
{
	*file = (struct gcov_file){.in = in, .kind = kind, .rest = cursor_over(in->data), .folder = text_of("")};
	const char *cure = kind == GCOV_NOTES ? "compile the source again" : "delete it and run the program again";
	if (gcov_kind_of(in->data) != kind)
		return fail_at(err, in, 0, "it is %s; %s",
			       !in->data.len        ? "empty"
			       : kind == GCOV_NOTES ? "not a gcov notes file"
						    : "not a gcov data file",
			       cure);
	struct cursor *c = &file->rest;
	c->big_endian = *cursor_take(c, 4) == 'g';
	uint32_t version = cursor_u32(c);
	if (!c->failed && !take_version(file, version, err))
		return false;
	file->stamp = cursor_u32(c);
	if (file->version >= GCC_VERSION(12, 0))
		cursor_u32(c); // a checksum that only the run-time library compares
	if (kind == GCOV_NOTES && file->version >= GCC_VERSION(9, 0))
		file->folder = gcov_string(file, c);
	if (kind == GCOV_NOTES && file->version >= GCC_VERSION(8, 0))
		cursor_u32(c); // whether listings may mark partly executed lines
	return !c->failed || fail_at(err, in, c->pos, "the header is cut short; %s", cure);
}

// Lengths count words before GCC 12, and bytes from then on.
static uint64_t in_bytes(const struct gcov_file *file, uint32_t length)
{
	return file->version >= GCC_VERSION(12, 0) ? length : (uint64_t)length * 4;
}

bool gcov_next_record(struct gcov_file *file, struct gcov_record *record)
{
	struct cursor *c = &file->rest;
	*record = (struct gcov_record){.offset = c->pos};
	if (file->terminated || !cursor_left(c))
		return false;
	record->tag = cursor_u32(c);
	if (!record->tag) {
		file->terminated = !c->failed;
		return false;
	}
	uint32_t length = cursor_u32(c);
	if (file->kind == GCOV_DATA && (int32_t)length < 0) {
		record->zero_bytes = in_bytes(file, -length);
		length = 0;
	}
	record->body = cursor_split(c, in_bytes(file, length));
	return !c->failed;
}

struct text gcov_string(const struct gcov_file *file, struct cursor *c)
{
	return cursor_text(c, in_bytes(file, cursor_u32(c)));
}

struct function_key gcov_function_key(const struct gcov_file *file, struct cursor *c)
{
	struct function_key key = {.ident = cursor_u32(c)};
	key.line_checksum = cursor_u32(c);
	if (file->version >= GCC_VERSION(4, 7))
		key.graph_checksum = cursor_u32(c);
	return key;
}
