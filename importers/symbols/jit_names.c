// Names code made at run time, from the files that runtimes write for perf: jit-PID.dump and perf-PID.map.
// Where code has taken the place of older code, the newer name is used.
#include "importers/cursor.h"
#include "importers/lines.h"
#include "importers/symbols/claims.h"
#include "importers/symbols/elf_search.h"
#include "importers/symbols/places.h"
#include "importers/symbols/whole_file.h"

// From tools/perf/Documentation/jitdump-specification.txt in the Linux source.
enum { DUMP_MAGIC = 0x4A695444, RECORD_HEADER_SIZE = 16 };
#define V8_MARK 0xDEADBEEFU // in the unused word of the header
enum { CODE_LOAD = 0, CODE_MOVE = 1, CODE_DEBUG_INFO = 2 };

struct code {
	uint64_t address, size;
	struct text name;
	struct cursor lines; // the entries of its debug record; empty if it has none
	uint64_t lines_base; // the address that they give for its first byte
};

typedef VEC(struct code) vec_code;

static void read_map(struct bytes contents, vec_code *codes)
{
	struct lines lines = lines_of(contents);
	for (struct text line; lines_next(&lines, &line);) {
		struct text start = text_word(&line), size = text_word(&line);
		struct code code = {.name = text_trim(line)};
		if (text_take_hex(&start, &code.address) && text_take_hex(&size, &code.size) && !start.len &&
		    !size.len && code.name.len)
			vec_push(codes, code);
	}
}

struct dump_reader {
	vec_code *codes;
	struct map code_of_index; // plus one
	struct cursor lines; // of the last debug record, which precedes its code
	uint64_t lines_address, lines_shift;
};

static void read_code_record(struct dump_reader *reader, uint32_t kind, struct cursor *record)
{
	cursor_take(record, kind == CODE_MOVE ? 24 : 16); // pid, tid, virtual address; where moved code was
	struct code code = {.address = cursor_u64(record)};
	code.size = cursor_u64(record);
	uint64_t *known = map_at(&reader->code_of_index, cursor_u64(record));
	if (kind == CODE_LOAD) {
		code.name = cursor_string(record);
		code.lines_base = code.address + reader->lines_shift;
		code.lines = code.address == reader->lines_address ? reader->lines : code.lines;
		reader->lines = (struct cursor){0};
	} else if (*known) {
		const struct code *moved = &reader->codes->at[*known - 1];
		code = (struct code){code.address, code.size, moved->name, moved->lines, moved->lines_base};
	}
	if (record->failed || !code.name.len)
		return;
	vec_push(reader->codes, code);
	*known = reader->codes->len;
}

// The runtime may still be writing, so the last record may be cut.
static void read_dump(struct bytes contents, vec_code *codes)
{
	struct cursor c = cursor_over(contents);
	c.big_endian = contents.len >= 4 && load_le32(contents.ptr) != DUMP_MAGIC;
	if (cursor_u32(&c) != DUMP_MAGIC)
		return;
	cursor_u32(&c); // version
	struct cursor header = cursor_split(&c, (uint64_t)cursor_u32(&c) - 12);
	uint32_t machine = cursor_u32(&header);
	struct dump_reader reader = {codes};
	// V8 adds the size of an ELF header to the addresses of lines, to suit the files that `perf inject` once made.
	if (cursor_u32(&header) == V8_MARK)
		reader.lines_shift = machine == EM_386 || machine == EM_ARM ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
	while (cursor_left(&c)) {
		uint32_t kind = cursor_u32(&c), size = cursor_u32(&c);
		cursor_u64(&c); // time
		struct cursor record = cursor_split(&c, (uint64_t)size - RECORD_HEADER_SIZE);
		if (kind == CODE_LOAD || kind == CODE_MOVE) {
			read_code_record(&reader, kind, &record);
		} else if (kind == CODE_DEBUG_INFO) {
			reader.lines_address = cursor_u64(&record);
			reader.lines = record;
		}
	}
	map_deinit(&reader.code_of_index);
}

struct jit_line {
	uint64_t offset; // in the code; the line holds up to the next entry
	uint32_t line;
	struct text file;
};

typedef VEC(struct jit_line) vec_jit_line;

static bool is_plain_text(struct text text)
{
	while (text.len) {
		uint32_t character = text_take_character(&text);
		if (character < ' ' || character == REPLACEMENT_CHARACTER)
			return false;
	}
	return true;
}

static vec_jit_line read_lines(const struct code *code)
{
	vec_jit_line lines = {0};
	struct cursor c = code->lines;
	for (uint64_t left = cursor_u64(&c); left; left--) {
		struct jit_line entry = {.offset = cursor_u64(&c) - code->lines_base};
		entry.line = cursor_u32(&c);
		cursor_u32(&c); // column
		entry.file = cursor_string(&c);
		if (text_is(entry.file, "\xFF") && lines.len)
			entry.file = vec_last(&lines).file;
		// Node 20 at times writes stray bytes for a file's name, and then no entry can be trusted.
		if (c.failed || entry.offset > code->size || !is_plain_text(entry.file)) {
			lines.len = 0;
			break;
		}
		vec_push(&lines, entry);
	}
	return lines;
}

static void name_code(struct naming_job *job, struct claims *claims, const struct code *code)
{
	uint64_t end = code->address + MIN(code->size, ~code->address);
	if (!claims_any(claims, code->address, end))
		return;
	SCOPED_VEC vec_jit_line lines = job->profile->needs & WITH_SOURCE ? read_lines(code) : (vec_jit_line){0};
	struct code_name name = {arena_text(&job->arena, code->name), .entry = code->address};
	if (lines.len) {
		name.function_file = arena_text(&job->arena, lines.at[0].file);
		name.function_line = lines.at[0].line;
	}
	for (size_t i, next = 0; claims_take(claims, code->address, end, &i);) {
		size_t before = next;
		while (next < lines.len && lines.at[next].offset <= job->addresses[i] - code->address)
			next++;
		if (next > before && job->profile->needs & WITH_LINES) {
			name.file = arena_text(&job->arena, lines.at[next - 1].file);
			name.line = lines.at[next - 1].line;
		}
		job->names[i] = name;
	}
}

// Copies come first: on another machine, the recorded path may hold the file of another process.
static void name_from_file(struct naming_job *job, struct claims *claims, string_id recorded,
			   void (*read)(struct bytes contents, vec_code *codes))
{
	if (!recorded || !claims->left)
		return;
	const char *path = profile_text(job->profile, recorded);
	SCOPED(places_deinit) struct places places = {0};
	places_add_copies(&places, job->want, job->capture_path, path);
	places_add(&places, "%s", path);
	VEC_EACH(place, &places.paths) {
		SCOPED(whole_file_deinit) struct whole_file file;
		SCOPED_VEC vec_code codes = {0};
		if (whole_file_read(*place, &file))
			read(file.contents, &codes);
		for (size_t i = codes.len; i--;)
			name_code(job, claims, &codes.at[i]);
		if (codes.len) {
			job->named_from = job->named_from ? job->named_from : arena_text(&job->arena, text_of(*place));
			return;
		}
	}
}

void jit_name_module(struct naming_job *job)
{
	SCOPED(claims_deinit) struct claims claims = claims_over(job->addresses, job->count);
	name_from_file(job, &claims, job->module->debug_path, read_dump);
	name_from_file(job, &claims, job->module->path, read_map);
	if (job->named_from)
		return;
	string_id missing = job->module->debug_path ? job->module->debug_path : job->module->path;
	job->problem =
		arena_printf(&job->arena,
			     "%s is missing or lists no code; have the runtime write it (node --perf-basic-prof, "
			     "java -XX:+DumpPerfMapAtExit) and keep it beside the capture",
			     profile_text(job->profile, missing));
}
