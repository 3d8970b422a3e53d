#include "importers/etw/trace.h"

#include <stdio.h>
#include <time.h>

#include "importers/etw/record.h"
#include "importers/etw/xca.h"

// Offsets in a buffer's header
enum { AT_CPU = 0x28, AT_COMPRESSION = 0x2C, AT_FILLED = 0x30, AT_FLAGS = 0x34, AT_TYPE = 0x36 };

enum { BUFFER_WIDE_CPU = 0x20, BUFFER_COMPRESSED = 0x40, TYPE_FIRST_BUFFER = 4 };
enum { MODE_CIRCULAR = 0x2, MODE_MERGED = 0x10000 };
enum { CLOCK_SYSTEM_TIME = 2, CLOCK_CYCLES = 3 };

// There is no magic number: this is a header buffer that starts with event 0/0 under a system header.
bool trace_probe(struct bytes head)
{
	if (head.len < BUFFER_HEADER_SIZE + 8)
		return false;
	const uint8_t *record = head.ptr + BUFFER_HEADER_SIZE;
	return load_le16(head.ptr + AT_TYPE) == TYPE_FIRST_BUFFER && (record[2] == 1 || record[2] == 2) &&
	       record[3] == 0xC0 && !load_le16(record + 6);
}

bool logfile_read(struct bytes head, struct logfile *header)
{
	struct record record;
	if (!trace_probe(head) || !walk_records(&(struct walk){head, BUFFER_HEADER_SIZE}, &record, 1))
		return false;
	struct cursor c = record_payload(&record);
	*header = (struct logfile){.origin = record.time, .compression = load_le16(head.ptr + AT_COMPRESSION)};
	cursor_take(&c, 4); // nominal buffer size
	header->major = cursor_u8(&c);
	header->minor = cursor_u8(&c);
	cursor_take(&c, 2); // format version
	header->build = cursor_u32(&c);
	header->cpus = cursor_u32(&c);
	header->end = cursor_u64(&c);
	cursor_take(&c, 8); // timer resolution, largest file size
	uint32_t mode = cursor_u32(&c);
	header->circular = mode & MODE_CIRCULAR;
	header->merged = mode & MODE_MERGED;
	header->buffers_written = cursor_u32(&c);
	cursor_take(&c, 4); // buffers at the start
	header->pointer_size = cursor_u32(&c);
	header->lost_events = cursor_u32(&c);
	uint64_t megahertz = cursor_u32(&c);
	cursor_take(&c, 2U * record.pointer_size + 176 + 8); // stale pointers, time zone, boot time
	uint64_t counter_frequency = cursor_u64(&c);
	header->start = cursor_u64(&c);
	uint32_t clock = cursor_u32(&c);
	header->lost_buffers = cursor_u32(&c);
	header->frequency = clock == CLOCK_SYSTEM_TIME ? 10000000
			    : clock == CLOCK_CYCLES    ? megahertz * 1000000
						       : counter_frequency;
	return !c.failed;
}

static bool load_header(struct input *in, const struct request *want, struct logfile *header, struct error *err)
{
	if (!input_load(in, want, err))
		return false;
	if (!trace_probe(in->data))
		return fail_at(err, in, 0, "it does not begin as an ETW capture does; give an .etl file");
	if (!logfile_read(in->data, header))
		return fail_at(err, in, BUFFER_HEADER_SIZE, "the logfile header is incomplete; " CURE_DAMAGED);
	if (!header->frequency || header->cpus > LIMIT_CPUS)
		return fail_at(err, in, BUFFER_HEADER_SIZE,
			       "the logfile header gives %" PRIu32 " CPUs and a clock of %" PRIu64 " Hz; " CURE_DAMAGED,
			       header->cpus, header->frequency);
	return true;
}

static bool is_all_zero(struct input *in, size_t from)
{
	for (size_t at = from; at < in->data.len; at++) {
		if (in->data.ptr[at])
			return false;
		input_consumed(in, at);
	}
	return true;
}

// Gives what is wrong with the buffer at the offset, or NULL. The nominal size in the logfile header is no guide.
static const char *read_buffer(struct input *in, size_t offset, const struct logfile *header, struct buffer *buffer)
{
	const uint8_t *at = in->data.ptr + offset;
	size_t size = load_le32(at), filled = load_le32(at + AT_FILLED), left = in->data.len - offset;
	unsigned flags = load_le16(at + AT_FLAGS);
	bool compressed = flags & BUFFER_COMPRESSED;
	if (MIN(size, filled) < BUFFER_HEADER_SIZE || MAX(size, filled) > LIMIT_ETW_BUFFER_BYTES ||
	    (!compressed && filled > size))
		return "a buffer has an impossible size";
	if (compressed && (header->compression < XCA_LZNT1 || header->compression > XCA_HUFFMAN))
		return "a buffer is compressed in an unknown way";
	*buffer = (struct buffer){
		.in = in,
		.offset = offset,
		.body = {at + BUFFER_HEADER_SIZE, MIN(size, left) - BUFFER_HEADER_SIZE},
		.length = (uint32_t)(filled - BUFFER_HEADER_SIZE),
		.cpu = flags & BUFFER_WIDE_CPU ? load_le16(at + AT_CPU) : at[AT_CPU],
		.compression = header->compression,
		.compressed = compressed,
		.cut = size > left,
	};
	return buffer->cpu < LIMIT_CPUS ? NULL : "a buffer has an impossible CPU number";
}

// Stops at the end of the file, at the zeros of one that was allocated in advance, or at a flaw, which it gives.
static const char *list_buffers(struct trace *trace, struct input *in, const struct logfile *header, size_t *offset)
{
	size_t count = 0;
	for (*offset = 0; *offset < in->data.len && !is_all_zero(in, *offset); count++) {
		if (in->data.len - *offset < BUFFER_HEADER_SIZE)
			return "the file ends inside the header of a buffer";
		struct buffer buffer;
		const char *flaw = read_buffer(in, *offset, header, &buffer);
		if (flaw)
			return flaw;
		vec_push(&trace->buffers, buffer);
		if (buffer.cut)
			return "the file ends inside a buffer";
		*offset += BUFFER_HEADER_SIZE + buffer.body.len;
		input_consumed(in, *offset);
	}
	if (!header->end)
		return "the capture has no end time, as when it is copied before recording stops";
	if (in->cut || (count < header->buffers_written && !header->circular))
		return "the file ends before the last of the buffers that its header counts";
	return NULL;
}

// The files of an unmerged capture share the machine's clock.
static bool join_header(struct logfile *all, const struct logfile *file, const struct input *in, struct error *err)
{
	if (!all->frequency) {
		*all = *file;
		return true;
	}
	if (file->frequency != all->frequency)
		return fail_at(err, in, BUFFER_HEADER_SIZE,
			       "its clock is not that of the capture's other files; merge them on Windows with "
			       "`xperf -merge`, or read each on its own");
	if (file->origin < all->origin) {
		all->origin = file->origin;
		all->start = file->start;
	}
	all->end = all->end && file->end ? MAX(all->end, file->end) : 0;
	all->cpus = MAX(all->cpus, file->cpus);
	all->pointer_size = MAX(all->pointer_size, file->pointer_size);
	all->lost_events += file->lost_events;
	all->lost_buffers += file->lost_buffers;
	return true;
}

static bool add_file(struct trace *trace, struct input *in, const struct logfile *header, const struct request *want,
		     struct profile *profile, struct error *err)
{
	size_t offset, first = trace->buffers.len;
	const char *flaw = list_buffers(trace, in, header, &offset);
	if (flaw && !want->partial)
		return fail_at(err, in, offset, "%s; " CURE_PARTIAL, flaw);
	profile->partial |= flaw != NULL;

	uint64_t expanded = 0;
	for (size_t i = first; i < trace->buffers.len; i++)
		if ((expanded += trace->buffers.at[i].length) > limit_expanded_size(in->data.len))
			return fail_at(err, in, trace->buffers.at[i].offset,
				       "it expands past the limit of %u times its size; " CURE_DAMAGED,
				       LIMIT_EXPANSION_RATIO);
	return join_header(&trace->header, header, in, err);
}

bool trace_open(struct trace *trace, struct capture *capture, const struct request *want, struct profile *profile,
		struct error *err)
{
	SCOPED_FREE struct logfile *headers = mem_zeroed(capture->inputs.len, sizeof *headers);
	const struct input *merged = NULL;
	size_t shortest_name = SIZE_MAX;
	for (size_t i = 0; i < capture->inputs.len; i++) {
		struct input *in = &capture->inputs.at[i];
		if (!load_header(in, want, &headers[i], err))
			return false;
		if (strlen(in->path) < shortest_name) {
			shortest_name = strlen(in->path);
			merged = headers[i].merged ? in : NULL;
		}
	}
	for (size_t i = 0; i < capture->inputs.len; i++) {
		struct input *in = &capture->inputs.at[i];
		// Merging x.kernel.etl into x.etl can leave the part behind, and its records must not count twice.
		if (merged && !headers[i].merged && headers[i].start < headers[merged - capture->inputs.at].end)
			profile_note(profile, "%s was left out, because %s is the merged capture; give just that one",
				     in->path, merged->path);
		else if (!add_file(trace, in, &headers[i], want, profile, err))
			return false;
	}
	return true;
}

void trace_deinit(struct trace *trace)
{
	vec_free(&trace->buffers);
}

uint64_t trace_ns(const struct trace *trace, uint64_t ticks)
{
	if (ticks <= trace->header.origin)
		return 0;
	unsigned __int128 ns = (unsigned __int128)(ticks - trace->header.origin) * 1000000000 / trace->header.frequency;
	return (uint64_t)MIN(ns, INT64_MAX);
}

struct time_text filetime_text(uint64_t filetime)
{
	const time_t seconds_before_1970 = 11644473600;
	time_t seconds = (time_t)(filetime / 10000000) - seconds_before_1970;
	struct tm parts;
	struct time_text result;
	size_t length = strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
	snprintf(result.text + length, sizeof result.text - length, ".%03uZ", (unsigned)(filetime / 10000 % 1000));
	return result;
}
