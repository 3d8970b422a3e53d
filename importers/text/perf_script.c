// The text that `perf script` prints: a line for each sample, and below it a line for each frame of its call chain.
#include "importers/importer.h"
#include "importers/lines.h"
#include "importers/perf/events.h"
#include "importers/text/perf_frames.h"
#include "importers/text/perf_tasks.h"

enum { PROBED_LINES = 8, CONVINCING_COLUMNS = 3, SHORTEST_LONE_ADDRESS = 6 };

struct reader {
	struct profile *profile;
	struct script_frames frames;
	struct script_tasks tasks;
	struct map events; // by name, plus one
	struct text event_name; // of the last sample
	event_id event;

	struct sample_line sample;
	bool open; // `sample` awaits its frames
	bool chained; // they stand on lines of their own

	// What the file has shown so far.
	uint64_t samples, last_time;
	unsigned columns; // of the first sample
	bool had_frames, had_module; // the last whole sample did
	size_t first_stray_line;
};

static bool is_comment(struct text line)
{
	return text_starts(line, "# ") || text_is(line, "#");
}

// Words such as "add" are hexadecimal too, and so is any number in a table.
static bool is_convincing_frame(struct text line)
{
	struct frame_line frame;
	if (!parse_frame_line(line, &frame))
		return false;
	if (text_starts(frame.module, "/") || text_starts(frame.module, "["))
		return true;
	struct text rest = line, address = text_word(&rest);
	size_t digits = 0;
	for (size_t i = 0; i < address.len; i++)
		digits += is_digit(address.ptr[i]);
	if (*line.ptr == '\t')
		return digits && starts_with_address(line);
	return digits && digits < address.len && address.len >= SHORTEST_LONE_ADDRESS && *address.ptr != '0';
}

// ftrace and logs have times and colons too, but not after a short name and a number of its own.
static bool is_convincing(struct text line, struct text next)
{
	struct sample_line sample = parse_sample_line(line);
	if ((sample.tid == NO_ID && sample.comm.len > LONGEST_COMM) || text_find(line, "\r"))
		return false;
	return is_convincing_frame(*line.ptr == '\t' ? line : sample.frame) ||
	       sample_line_columns(&sample) - (sample.frame.len > 0) + is_convincing_frame(next) >= CONVINCING_COLUMNS;
}

// A few lines of perf's warnings may come first.
static bool script_probe(struct bytes head)
{
	if (head.len && memchr(head.ptr, '\0', MIN(head.len, 256)))
		return false;
	struct lines lines = lines_of(head);
	size_t tried = 0;
	for (struct text line; tried < PROBED_LINES && lines_next(&lines, &line);) {
		if (text_starts(line, "# perf version :") && !lines.unterminated &&
		    !text_find(lines.rest, "\n# Samples:"))
			return true;
		if (is_comment(line) || !text_trim(line).len)
			continue;
		struct lines ahead = lines;
		struct text next = text_of("");
		lines_next(&ahead, &next);
		if (is_convincing(line, next))
			return true;
		tried++;
	}
	return false;
}

static void read_comment(struct profile *profile, struct text line)
{
	static const struct {
		const char *key, *fact, *prefix;
	} facts[] = {
		{"hostname", "host", ""}, {"os release", "os", "Linux "},        {"arch", "architecture", ""},
		{"cpudesc", "cpu", ""},   {"perf version", "recorder", "perf "}, {"cmdline", "recorded with", ""},
	};
	line = text_skip(line, 1);
	struct text key = text_trim(text_cut(&line, ':')), value = text_trim(line);
	uint64_t cpus;
	for (size_t i = 0; i < COUNT_OF(facts); i++) {
		if (!value.len || !text_is(key, facts[i].key))
			continue;
		SCOPED_FREE char *text = mem_printf("%s%.*s", facts[i].prefix, TEXT_ARG(value));
		profile_set_fact(profile, facts[i].fact, text_of(text));
	}
	if (text_is(key, "nrcpus avail") && text_take_decimal(&value, &cpus) && cpus <= LIMIT_CPUS)
		profile->cpu_count = (uint32_t)cpus;
}

// Without a period column a sample weighs 1, whatever the event.
static event_id event_for(struct reader *reader, const struct sample_line *line)
{
	struct profile *profile = reader->profile;
	struct text name = line->event.len ? line->event : text_of("samples");
	if (text_equal(name, reader->event_name))
		return reader->event;
	struct event event = {.name = profile_intern(profile, name), .counts_samples = true};
	uint64_t *known = map_at(&reader->events, event.name);
	if (!*known) {
		event.cpu_time =
			line->period != NO_COUNT && (text_starts(name, "cpu-clock") || text_starts(name, "task-clock"));
		bool only_samples = line->period == NO_COUNT && line->event.len && !is_tracepoint(name);
		event.unit = profile_string(profile, event.cpu_time ? "ns" : only_samples ? "samples" : "count");
		*known = 1 + (uint64_t)profile_add_event(profile, event);
	}
	reader->event_name = profile->strings.at[event.name];
	return reader->event = (event_id)(*known - 1);
}

static void note_time(struct reader *reader, uint64_t time)
{
	if (time == NO_TIME)
		return;
	reader->profile->has |= WITH_TIMES;
	reader->profile->start = MIN(reader->profile->start, time);
	reader->last_time = MAX(reader->last_time, time);
}

static void add_marker(struct profile *profile, const struct sample_line *line, const struct sample *sample)
{
	if (line->time == NO_TIME || !line->detail.len || !is_tracepoint(line->event) ||
	    text_is(line->event, "sched:sched_switch"))
		return;
	profile->has |= WITH_MARKERS;
	if (!(profile->needs & WITH_MARKERS))
		return;
	struct marker marker = {.time = line->time, .thread = sample->thread};
	marker.name = profile->events.at[sample->event].name;
	marker.detail = profile_intern(profile, line->detail);
	vec_push(&profile->markers, marker);
}

static void finish_sample(struct reader *reader)
{
	if (!reader->open)
		return;
	struct profile *profile = reader->profile;
	const struct sample_line *line = &reader->sample;
	struct sample sample = SAMPLE_INIT;
	sample.time = line->time;
	sample.weight = line->period == NO_COUNT ? 1 : line->period;
	sample.cpu = line->cpu;
	sample.event = event_for(reader, line);
	sample.thread = script_tasks_thread(&reader->tasks, line);
	sample.stack = script_frames_stack(&reader->frames);
	reader->had_frames = reader->frames.chain.len;
	reader->had_module = reader->had_frames && vec_last(&reader->frames.chain).has_module;
	if (line->kernel || profile->modules.at[profile->locations.at[profile_leaf(profile, &sample)].module].kernel ||
	    (reader->had_frames && reader->frames.chain.at[0].address >> 63))
		sample.flags |= SAMPLE_KERNEL;
	// Seen from a container, tasks outside it have the number 0 too.
	if (!line->tid && (sample.flags & SAMPLE_KERNEL || text_starts(line->comm, "swapper")))
		sample.flags |= SAMPLE_IDLE;
	profile->has |= (reader->chained ? WITH_STACKS : 0U) | (line->cpu == NO_CPU ? 0U : WITH_CPUS);

	profile_add_sample(profile, sample);
	note_time(reader, line->time);
	add_marker(profile, line, &sample);
	script_tasks_follow(&reader->tasks, line, sample.thread, sample.stack);
	reader->samples++;
	reader->open = false;
}

static void read_record(struct reader *reader, const struct sample_line *line)
{
	struct profile *profile = reader->profile;
	struct text rest = line->detail;
	uint64_t lost;
	if (text_eat(&rest, "PERF_RECORD_LOST lost ") && text_take_decimal(&rest, &lost)) {
		profile->lost = profile->lost == NO_COUNT ? 0 : profile->lost;
		profile_sum(profile, &profile->lost, lost);
	} else if (text_starts(rest, "PERF_RECORD_SWITCH")) {
		note_time(reader, line->time);
		script_tasks_follow(&reader->tasks, line, script_tasks_thread(&reader->tasks, line), 0);
	}
}

static void begin_sample(struct reader *reader, const struct sample_line *line)
{
	finish_sample(reader);
	if (line->record) {
		read_record(reader, line);
		return;
	}
	reader->columns = reader->samples ? reader->columns : sample_line_columns(line);
	reader->sample = *line;
	reader->open = true;
	reader->chained = false;
	reader->frames.chain.len = 0;
	if (line->frame.len)
		script_frames_add(&reader->frames, line->frame);
}

// What seemed a frame on the sample's own line was a data address, if a chain follows.
static bool add_chained_frame(struct reader *reader, struct text line)
{
	size_t before = reader->frames.chain.len;
	if (!script_frames_add(&reader->frames, line))
		return false;
	if (!reader->chained && before) {
		reader->frames.chain.at[0] = vec_last(&reader->frames.chain);
		reader->frames.chain.len = 1;
	}
	return reader->chained = true;
}

enum outcome { LINE_READ, LINE_STRAY, LINE_ORPHAN };

// Besides frames, the further lines of some records and tracepoints begin with a tab.
static enum outcome read_tabbed_line(struct reader *reader, struct text line)
{
	if (!reader->open) {
		if (!starts_with_address(line))
			return LINE_READ;
		if (reader->columns)
			return LINE_ORPHAN;
		struct sample_line bare = parse_sample_line(text_of(""));
		begin_sample(reader, &bare);
	}
	return add_chained_frame(reader, line) || !reader->chained ? LINE_READ : LINE_STRAY;
}

static bool ends_source_place(struct text word)
{
	return text_ends(word, "]") || (text_find(word, ":") && is_digit(word.ptr[word.len - 1]));
}

// A file's name can hold blanks. Its extension then tells it from registers and the columns of a sample.
static bool is_source_line(struct text line)
{
	if (!text_eat(&line, "  ") || is_blank(*line.ptr))
		return false;
	if (ends_source_place(text_word(&line)))
		return true;
	for (struct text word; (word = text_word(&line)).len;)
		if (text_find(word, ".") && text_find(word, ":") && ends_source_place(word))
			return true;
	return false;
}

// `line` is not blank. Where -F left few columns, nearly any line can be a sample; elsewhere it must look like one.
static enum outcome read_other_line(struct reader *reader, struct text line, struct text rest)
{
	struct sample_line sample = parse_sample_line(line);
	unsigned columns = sample_line_columns(&sample);
	bool certain = sample.record || (sample.time != NO_TIME && columns > 1);
	if (!certain && reader->open) {
		struct frame_line frame;
		if ((reader->chained || !reader->frames.chain.len) && parse_frame_line(line, &frame) &&
		    (frame.module.len || starts_with_address(line)) && !(sample.event.len && sample.frame.len) &&
		    add_chained_frame(reader, line))
			return LINE_READ;
		if (reader->frames.chain.len && is_source_line(line) && !sample.frame.len) {
			script_frames_add_source(&reader->frames, line);
			return LINE_READ;
		}
		// Source code, or the registers and instruction that take the place of the blank line after a chain.
		if (*line.ptr == '|' || (reader->chained && *line.ptr == ' ' && columns < CONVINCING_COLUMNS)) {
			if (*line.ptr == ' ' && !text_starts(line, "  "))
				finish_sample(reader);
			return LINE_READ;
		}
	}
	bool first = !reader->samples && !reader->open;
	if (!certain && !text_starts(rest, "\t") && columns < (first ? 2 : MIN(reader->columns, CONVINCING_COLUMNS)) &&
	    !(first && sample.frame.len))
		return LINE_STRAY;
	begin_sample(reader, &sample);
	return LINE_READ;
}

static enum outcome read_line(struct reader *reader, struct text line, struct text rest)
{
	if (!text_trim(line).len)
		finish_sample(reader);
	else if (*line.ptr == '\t')
		return read_tabbed_line(reader, line);
	else if (is_comment(line))
		read_comment(reader->profile, line);
	else
		return read_other_line(reader, line, rest);
	return LINE_READ;
}

// Text that is saved without its last newline is whole; a cut shows in a last line that has less than the others.
static bool is_cut(const struct reader *reader, enum outcome last)
{
	if (last != LINE_READ)
		return true;
	if (!reader->open)
		return false;
	if (!reader->frames.chain.len)
		return reader->had_frames || sample_line_columns(&reader->sample) < reader->columns;
	const struct frame *frame = &vec_last(&reader->frames.chain);
	return !frame->has_module && (reader->had_module || reader->frames.chain.at[0].has_module);
}

static bool read_lines(struct reader *reader, struct input *in, const struct request *want, struct error *err)
{
	struct lines lines = lines_of_input(in);
	enum outcome outcome = LINE_READ;
	for (struct text line; !reader->profile->fault && lines_next(&lines, &line);) {
		outcome = read_line(reader, line, lines.rest);
		if (outcome == LINE_READ || lines.unterminated)
			continue;
		if (outcome == LINE_ORPHAN)
			return fail_line(
				err, in, lines.number,
				"this frame belongs to no sample; print the text again, with perf's messages kept out");
		reader->first_stray_line = reader->first_stray_line ? reader->first_stray_line : lines.number;
		profile_count_skipped(reader->profile, "lines that are neither a sample nor a frame", 1);
	}
	reader->profile->partial = in->cut || (lines.unterminated && is_cut(reader, outcome));
	if (reader->profile->partial && !want->partial)
		return fail_line(err, in, lines.number, "the text ends in the middle of a sample; " CURE_PARTIAL);
	if (!reader->profile->partial)
		finish_sample(reader);
	if (!reader->samples && reader->first_stray_line)
		return fail_line(
			err, in, reader->first_stray_line,
			"it is not a sample; give the output of `perf script`, with the fields comm, tid, time, "
			"period, event, ip, sym and dso");
	return true;
}

// The same event on each kind of core of a hybrid CPU is summed, as it is for the recording itself.
static void join_twins(struct profile *profile)
{
	SCOPED(perf_events_deinit) struct perf_events events = {.profile = profile};
	for (size_t id = 0; id < profile->events.len; id++)
		if (!profile->events.at[id].derived)
			vec_push(&events.all, (struct perf_event){.id = (event_id)id});
	perf_events_finish(&events);
}

static void reader_deinit(struct reader *reader)
{
	script_frames_deinit(&reader->frames);
	script_tasks_deinit(&reader->tasks);
	map_deinit(&reader->events);
}

static bool script_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	struct input *in = &capture->inputs.at[0];
	SCOPED(reader_deinit)
	struct reader reader = {.profile = out, .frames.profile = out, .tasks.schedule.profile = out};
	if (!input_load(in, want, err) || !read_lines(&reader, in, want, err))
		return false;
	schedule_finish(&reader.tasks.schedule, reader.last_time);
	script_tasks_mark_programs(out);
	join_twins(out);
	out->sample_count = reader.samples;
	out->roots_unchecked = out->has & WITH_STACKS;
	if (out->start != NO_TIME)
		out->duration = reader.last_time - out->start;
	if (reader.first_stray_line)
		profile_note(out,
			     "line %zu is the first that is neither a sample nor a frame, and such lines were skipped; "
			     "keep perf's messages out of the text",
			     reader.first_stray_line);
	if (!reader.samples)
		out->why_empty = profile_string(out, "the text has no samples; record for longer, or at a higher -F");
	return true;
}

const struct importer perf_script_importer = {
	.name = "perf-script",
	.summary = "the text that `perf script` prints",
	.probe = script_probe,
	.read = script_read,
};
