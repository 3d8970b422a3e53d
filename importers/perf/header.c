// Opens a recording: the header of a file or a pipe stream, and the files of a folder.
#include <sys/stat.h>
#include <unistd.h>

#include "importers/perf/recording.h"
#include "model/base/file.h"

enum { MAGIC_SIZE = 8, PIPE_HEADER_SIZE = 16, OLD_HEADER_SIZE = 72, HEADER_SIZE = 104 };
enum { SECTION_SIZE = 16, FEATURE_WORDS = 4, FEATURE_HOST = 3, UPDATE_NAME = 2, OLDEST_ATTRIBUTE_SIZE = 64 };

bool perf_probe(struct bytes head)
{
	struct text text = {(const char *)head.ptr, head.len};
	return text_starts(text, "PERFILE2") || text_starts(text, "2ELIFREP") || text_starts(text, "PERFFILE") ||
	       text_starts(text, "ELIFFREP");
}

bool perf_owns_folder(const char *path)
{
	SCOPED_FREE char *main_path = mem_printf("%s/data", path);
	SCOPED(file_close) int fd = file_open_regular(main_path);
	uint8_t magic[MAGIC_SIZE];
	return fd >= 0 && read(fd, magic, sizeof magic) == MAGIC_SIZE && perf_probe((struct bytes){magic, MAGIC_SIZE});
}

static struct input *open_member(struct recording *recording, const char *path, struct error *err)
{
	struct input *in = mem_alloc(1, sizeof *in);
	*in = input_at(path);
	vec_push(&recording->opened, in);
	return input_load(in, recording->want, err) ? in : NULL;
}

// `perf record --threads` leaves bare records in data.0, data.1 and so on, beside the file with the header.
static bool open_numbered_files(struct recording *recording, struct error *err)
{
	for (unsigned number = 0;; number++) {
		SCOPED_FREE char *path = mem_printf("%s.%u", recording->main->path, number);
		struct stat status;
		if (stat(path, &status) || !S_ISREG(status.st_mode))
			return true;
		struct input *in = open_member(recording, path, err);
		if (!in)
			return false;
		vec_push(&recording->spans, (struct record_span){in, 0, in->data.len});
	}
}

static struct cursor take_section(struct cursor *table, const struct cursor *file)
{
	uint64_t offset = cursor_u64(table), size = cursor_u64(table);
	struct cursor section = cursor_range(file, size ? offset : 0, size);
	section.failed |= table->failed;
	return section;
}

static bool add_event(struct recording *recording, struct cursor attribute, struct cursor ids)
{
	recording->events_unsettled = true;
	return !ids.failed && recording->events.all.len < LIMIT_EVENTS &&
	       perf_events_add(&recording->events, attribute, ids);
}

static bool read_attributes(struct recording *recording, const struct cursor *file, struct cursor entries,
			    uint64_t entry_size, struct error *err)
{
	const struct input *in = recording->main;
	if (entries.failed || entry_size <= SECTION_SIZE || !cursor_left(&entries) ||
	    cursor_left(&entries) % entry_size)
		return fail_at(err, in, PIPE_HEADER_SIZE,
			       "the list of events is cut short or damaged; copy or record it again");
	if (cursor_left(&entries) / entry_size > LIMIT_EVENTS)
		return fail_at(err, in, entries.pos, "it has more than the limit of %u events; record fewer",
			       LIMIT_EVENTS);
	for (size_t id_bytes = 0; cursor_left(&entries);) {
		struct cursor attribute = cursor_split(&entries, entry_size - SECTION_SIZE);
		struct cursor ids = take_section(&entries, file);
		id_bytes += cursor_left(&ids);
		if (id_bytes > file->end || !add_event(recording, attribute, ids))
			return fail_at(err, in, attribute.pos,
				       "an event or its ids are cut short or damaged; copy or record it again");
	}
	return true;
}

// With --partial, notes that the recording is not whole and lets reading go on.
static bool accept_cut(struct recording *recording, size_t offset, const char *cause, struct error *err)
{
	recording->profile->partial = true;
	return recording->want->partial || fail_at(err, recording->main, offset, "%s; " CURE_PARTIAL, cause);
}

static void take_feature_bits(struct cursor header, uint64_t bits[FEATURE_WORDS])
{
	for (size_t i = 0; i < FEATURE_WORDS; i++)
		bits[i] = cursor_u64(&header);
	// The bits are an array of the recorder's `long`, which has 32 bits if the host name seems to be missing.
	if (header.big_endian && !(bits[0] >> FEATURE_HOST & 1) && bits[0] >> (32 + FEATURE_HOST) & 1)
		for (size_t i = 0; i < FEATURE_WORDS; i++)
			bits[i] = bits[i] << 32 | bits[i] >> 32;
}

static bool read_features(struct recording *recording, const struct cursor *file, struct cursor header,
			  size_t table_offset, struct error *err)
{
	uint64_t bits[FEATURE_WORDS];
	take_feature_bits(header, bits);
	struct cursor table = cursor_range(file, table_offset, file->end - table_offset);
	for (unsigned number = 0; number < 64 * FEATURE_WORDS; number++) {
		if (!(bits[number / 64] >> number % 64 & 1))
			continue;
		struct cursor data = take_section(&table, file);
		if (data.failed) {
			if (!accept_cut(recording, file->end, "the file ends inside the description of the recording",
					err))
				return false;
		} else if (!perf_recording_read_feature(recording, number, data)) {
			recording->profile->partial = true;
			if (!recording->want->partial)
				return fail_at(err, recording->main, data.pos,
					       "header feature %u does not hold what it should; use --partial to read "
					       "the rest",
					       number);
		}
	}
	return true;
}

static bool read_file_header(struct recording *recording, const struct cursor *file, struct cursor header,
			     struct error *err)
{
	uint64_t entry_size = cursor_u64(&header);
	if (!read_attributes(recording, file, take_section(&header, file), entry_size, err))
		return false;
	uint64_t start = cursor_u64(&header), size = cursor_u64(&header);
	cursor_take(&header, SECTION_SIZE); // event types, long unused
	if (start < header.end || start > file->end)
		return fail_at(err, recording->main, 40,
			       "the records are said to begin at 0x%" PRIx64 ", outside the file; " CURE_DAMAGED,
			       start);
	bool whole = size && size <= file->end - start;
	vec_push(&recording->spans, (struct record_span){recording->main, start, whole ? start + size : file->end});
	if (whole)
		return read_features(recording, file, header, start + size, err);
	// perf writes the size, and the features, only as it exits.
	recording->is_folder = text_is(text_base_name(text_of(recording->main->path)), "data");
	return size ? accept_cut(recording, file->end, "the file ends before its records do", err)
		    : accept_cut(recording, 48, "the recording is unfinished: perf was killed, or is still running",
				 err);
}

static bool read_header(struct recording *recording, struct error *err)
{
	const struct input *in = recording->main;
	if (!perf_probe(in->data))
		return fail_at(err, in, 0, "it does not begin as a perf.data file does; check the path and --from");
	struct cursor file = cursor_over(in->data), start = file;
	cursor_take(&start, MAGIC_SIZE);
	// Old files have the same magic in both byte orders, so the header's size decides.
	uint64_t size = cursor_u64(&start);
	file.big_endian = recording->big_endian = size > UINT32_MAX;
	size = file.big_endian ? __builtin_bswap64(size) : size;
	if (size == PIPE_HEADER_SIZE) {
		recording->is_pipe = true;
		vec_push(&recording->spans, (struct record_span){recording->main, PIPE_HEADER_SIZE, file.end});
		return true;
	}
	if (!start.failed && size != OLD_HEADER_SIZE && size < HEADER_SIZE)
		return fail_at(err, in, MAGIC_SIZE, "no perf header has %" PRIu64 " bytes; " CURE_DAMAGED, size);
	struct cursor header = cursor_range(&file, PIPE_HEADER_SIZE, size - PIPE_HEADER_SIZE);
	if (start.failed || header.failed)
		return fail_at(err, in, file.end, "the file ends inside its header; copy or record it again");
	return read_file_header(recording, &file, header, err);
}

bool perf_recording_open(struct recording *recording, struct input *in, struct error *err)
{
	recording->events.profile = recording->profile;
	if (!in->loaded && perf_owns_folder(in->path)) {
		SCOPED_FREE char *path = mem_printf("%s/data", in->path);
		recording->main = open_member(recording, path, err);
	} else if (input_load(in, recording->want, err)) {
		recording->main = in;
	}
	if (!recording->main)
		return false;
	recording->profile->partial |= recording->main->cut;
	return read_header(recording, err) && (!recording->is_folder || open_numbered_files(recording, err));
}

bool perf_recording_fail_record(const struct recording *recording, const struct record *record, struct error *err)
{
	VEC_EACH(span, &recording->spans) {
		size_t offset = (uintptr_t)record->body.file - (uintptr_t)span->in->data.ptr;
		if (offset < span->in->data.len)
			return fail_at(err, span->in, offset,
				       "a record of type %u does not hold what it should; " CURE_DAMAGED, record->type);
	}
	return fail_at(err, recording->main, recording->spans.at[0].start,
		       "a compressed record of type %u does not hold what it should; " CURE_DAMAGED, record->type);
}

static bool read_attribute_record(struct recording *recording, struct cursor body)
{
	struct cursor ahead = body;
	cursor_u32(&ahead);
	uint32_t size = cursor_u32(&ahead);
	struct cursor attribute = cursor_split(&body, size ? size : OLDEST_ATTRIBUTE_SIZE);
	return add_event(recording, attribute, body);
}

static void read_event_update(struct recording *recording, struct cursor *body)
{
	uint64_t kind = cursor_u64(body);
	struct perf_events *events = &recording->events;
	const struct perf_event *event = perf_event_with_id(events, cursor_u64(body));
	if (kind == UPDATE_NAME && event)
		events->all.at[event - events->all.at].stored_name =
			profile_intern(recording->profile, cursor_string(body));
}

static bool read_tool_record(struct recording *recording, struct record record)
{
	struct cursor *body = &record.body;
	struct perf_events *events = &recording->events;
	uint64_t number;
	switch (record.type) {
	case RECORD_ATTR:
		return read_attribute_record(recording, *body);
	case RECORD_EVENT_TYPE:
		number = cursor_u64(body);
		vec_push(&events->announced,
			 (struct keyed){number, profile_intern(recording->profile, cursor_string(body))});
		break;
	case RECORD_EVENT_UPDATE:
		read_event_update(recording, body);
		break;
	case RECORD_TRACING_DATA: // the payload follows the record proper; simpleperf stores its own kind within
		body->pos = load_u16(body->file + 6, body->big_endian);
		return !cursor_left(body) || tracepoints_read(&events->tracepoints, *body, recording->profile);
	case RECORD_FEATURE: // an empty one ends the list
		number = cursor_u64(body);
		return cursor_left(body) ? perf_recording_read_feature(recording, number, *body) : !body->failed;
	case RECORD_BUILD_ID:
		perf_recording_read_build_id(recording, record);
		break;
	case RECORD_THREAD_MAP:
		number = cursor_u64(body);
		recording->cpu_wide |= number == 1 && (uint32_t)cursor_u64(body) == NO_ID;
		break;
	case RECORD_SIMPLEPERF_EVENT_ID:
		for (cursor_u64(body); cursor_left(body) >= 16;) {
			number = cursor_u64(body);
			perf_events_add_id(events, number, cursor_u64(body));
		}
		break;
	default:
		recording->has_hardware_trace |= record.type == RECORD_AUXTRACE;
		recording->has_counts |= record.type == RECORD_STAT;
		if (record.type == RECORD_AUXTRACE)
			profile_count_skipped(recording->profile, "pieces of a hardware trace", 1);
		else if (record.type > RECORD_LAST_KNOWN_OF_TOOL && record.type < RECORD_FIRST_OF_SIMPLEPERF)
			profile_count_skipped(recording->profile, "records of unknown types", 1);
	}
	return !body->failed;
}

bool perf_recording_read_record(struct recording *recording, struct record record, struct error *err)
{
	recording->events_unsettled = true;
	if (record.type == RECORD_ATTR && recording->events.all.len >= LIMIT_EVENTS)
		return fail_at(err, recording->main, PIPE_HEADER_SIZE,
			       "it has more than the limit of %u events; record fewer", LIMIT_EVENTS);
	return read_tool_record(recording, record) || perf_recording_fail_record(recording, &record, err);
}

void perf_recording_deinit(struct recording *recording)
{
	VEC_EACH(in, &recording->opened) {
		input_deinit(*in);
		free(*in);
	}
	VEC_EACH(file, &recording->embedded)
		vec_free(&file->symbols);
	vec_free(&recording->opened);
	vec_free(&recording->spans);
	vec_free(&recording->embedded);
	map_deinit(&recording->build_id_by_path);
	map_deinit(&recording->embedded_by_path);
	perf_events_deinit(&recording->events);
}
