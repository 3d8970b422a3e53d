// The text that `xperf -i trace.etl -symbols -a dumper` writes. A stack may come long after its sample or switch, and
// the sampling interval last of all, so those events are kept until the end.
#include "importers/lines.h"
#include "importers/reports/report.h"
#include "importers/reports/xperf_row.h"
#include "importers/schedule.h"

enum { NS_PER_US = 1000, NS_PER_INTERVAL_UNIT = 100, DEFAULT_INTERVAL = 1000000 };

// A sample, a switch or a wake-up.
struct happening {
	uint64_t time;
	uint64_t interval; // ns; 0 if none was stated before it
	uint64_t address; // of a sample
	uint32_t count;
	uint32_t next_alike; // an earlier sample of the same time, thread and address, plus one
	thread_id thread, old_thread; // 0 for the idle thread of a switch
	location_id leaf;
	stack_id stack;
	uint32_t flags;
	uint16_t cpu;
	uint8_t kind; // an xperf_kind
	bool preempted, has_stack, lacks_user_half;
};

// Stack rows that belong together.
struct fragment {
	uint64_t time, tid, first_address;
	bool starts_in_kernel, ends_in_kernel;
	vec_u32 frames;
};

struct reader {
	struct report report;
	struct xperf_layout layouts[XPERF_OTHER];
	struct text fields[XPERF_FIELD_COUNT]; // of the row in hand
	uint64_t time; // of that row
	uint64_t last_time;
	uint64_t interval, first_interval;
	struct tasks tasks;
	vec_u32 location_of_text; // by string id, plus one
	VEC(struct happening) happenings;
	struct map owners; // see owner_key
	struct fragment fragment;
	vec_u32 joined; // scratch
	uint64_t other_rows, stray_stacks;
	bool wants_stacks;
};

// --- Fields. One that the layout lacks keeps the value that it has.

static bool read_number(const struct reader *r, enum xperf_field field, uint64_t most, uint64_t *value)
{
	struct text text = r->fields[field];
	return !text.ptr || (text_take_decimal(&text, value) && !text.len && *value <= most);
}

static bool read_tid(const struct reader *r, enum xperf_field field, uint64_t *tid)
{
	*tid = NO_ID;
	return text_is(r->fields[field], "-1") || read_number(r, field, NO_ID, tid);
}

static bool read_cpu(struct reader *r, uint16_t *cpu)
{
	uint64_t number = NO_CPU;
	if (!read_number(r, XPERF_CPU, LIMIT_CPUS - 1, &number))
		return false;
	*cpu = (uint16_t)number;
	r->report.profile->has |= number == NO_CPU ? 0 : WITH_CPUS;
	return true;
}

// Addresses are padded to the size of a pointer, and the kernel has the upper half.
static bool read_address(const struct reader *r, uint64_t *address, bool *in_kernel)
{
	struct text text = r->fields[XPERF_ADDRESS];
	size_t top_bit = text.len > strlen("0x12345678") ? 63 : 31;
	*address = NO_ADDRESS;
	if (text.ptr && (!text_take_hex(&text, address) || text.len))
		return false;
	*in_kernel = text.ptr && *address >> top_bit;
	return true;
}

static bool read_process(struct reader *r, enum xperf_field field, process_id *process)
{
	struct text name;
	uint32_t pid;
	if (!windows_split_id(r->fields[field], &name, &pid))
		return false;
	*process = pid == NO_ID ? 0 : tasks_process(&r->tasks, r->report.profile, pid, name);
	return true;
}

// The process's field comes just before the tid's.
static bool read_thread(struct reader *r, enum xperf_field tid_field, thread_id *thread)
{
	uint64_t tid;
	process_id process;
	if (!read_process(r, tid_field - 1, &process) || !read_tid(r, tid_field, &tid))
		return false;
	*thread = tasks_thread(&r->tasks, r->report.profile, process, (uint32_t)tid);
	return true;
}

static uint32_t tid_of(const struct reader *r, thread_id thread)
{
	return r->report.profile->threads.at[thread].tid;
}

static location_id location_of(struct reader *r, struct text frame)
{
	string_id text = profile_intern(r->report.profile, frame);
	vec_extend(&r->location_of_text, (size_t)text + 1);
	if (!r->location_of_text.at[text])
		r->location_of_text.at[text] = windows_frame(r->report.profile, frame) + 1;
	return r->location_of_text.at[text] - 1;
}

// --- Stacks

// A stack belongs to the event of its time and thread. Times are whole microseconds and all idle threads are thread 0,
// so there can be several: a sample is also listed under its address, which is the first of its stack.
static uint64_t owner_key(uint64_t time, uint64_t tid, uint64_t address)
{
	const uint64_t parts[] = {time, tid, address};
	return hash_bytes(parts, sizeof parts);
}

static void add_happening(struct reader *r, struct happening happening, uint32_t tid)
{
	if (r->wants_stacks && happening.kind != XPERF_READY) {
		*map_at(&r->owners, owner_key(r->time, tid, NO_ADDRESS)) = r->happenings.len + 1;
		if (happening.address != NO_ADDRESS) {
			uint64_t *alike = map_at(&r->owners, owner_key(r->time, tid, happening.address));
			happening.next_alike = (uint32_t)*alike;
			*alike = r->happenings.len + 1;
		}
	}
	happening.time = r->time;
	vec_push(&r->happenings, happening);
}

static struct happening *owner_of_fragment(struct reader *r, bool *continues)
{
	const struct fragment *fragment = &r->fragment;
	uint64_t exact = owner_key(fragment->time, fragment->tid, fragment->first_address);
	uint64_t index = fragment->first_address == NO_ADDRESS ? 0 : map_get(&r->owners, exact);
	*continues = false;
	if (index) {
		*map_at(&r->owners, exact) = r->happenings.at[index - 1].next_alike;
		return &r->happenings.at[index - 1];
	}
	index = map_get(&r->owners, owner_key(fragment->time, fragment->tid, NO_ADDRESS));
	struct happening *owner = index ? &r->happenings.at[index - 1] : NULL;
	if (!owner || !owner->has_stack)
		return owner;
	*continues = true;
	return owner->lacks_user_half && !fragment->starts_in_kernel ? owner : NULL;
}

static void end_fragment(struct reader *r)
{
	struct profile *profile = r->report.profile;
	struct fragment *fragment = &r->fragment;
	if (!fragment->frames.len)
		return;
	bool continues;
	struct happening *owner = owner_of_fragment(r, &continues);
	r->stray_stacks += !owner;
	if (owner) {
		r->joined.len = 0;
		if (continues)
			vec_append(&r->joined, samples_frames(&profile->samples, owner->stack),
				   samples_depth(&profile->samples, owner->stack));
		else if (owner->kind == XPERF_SAMPLE && owner->leaf != fragment->frames.at[0])
			vec_push(&r->joined, owner->leaf);
		vec_append(&r->joined, fragment->frames.at, fragment->frames.len);
		owner->stack = profile_stack(profile, r->joined.at, r->joined.len);
		owner->has_stack = true;
		owner->lacks_user_half = fragment->ends_in_kernel && !continues;
	}
	fragment->frames.len = 0;
}

// Either one numbered frame, or half a stack without addresses, of which the kernel's comes first.
static bool read_stack(struct reader *r)
{
	struct fragment *fragment = &r->fragment;
	uint64_t tid, number = 1, address;
	bool in_kernel, is_numbered = r->fields[XPERF_NUMBER].ptr;
	if (!read_tid(r, XPERF_TID, &tid) || !read_number(r, XPERF_NUMBER, UINT32_MAX, &number) ||
	    !read_address(r, &address, &in_kernel) || !r->fields[XPERF_TEXT].len)
		return false;
	if (number == 1 || fragment->time != r->time || fragment->tid != tid)
		end_fragment(r);
	if (!fragment->frames.len)
		*fragment = (struct fragment){r->time, tid, address, in_kernel, .frames = fragment->frames};
	fragment->ends_in_kernel = in_kernel || !is_numbered;
	if (is_numbered)
		vec_push(&fragment->frames, location_of(r, r->fields[XPERF_TEXT]));
	else
		while (r->fields[XPERF_TEXT].len)
			vec_push(&fragment->frames, location_of(r, xperf_take_frame(&r->fields[XPERF_TEXT])));
	return true;
}

// --- Other rows

static bool read_sample(struct reader *r)
{
	struct happening sample = {.kind = XPERF_SAMPLE, .interval = r->interval};
	uint64_t count = 1;
	bool in_kernel;
	if (!read_thread(r, XPERF_TID, &sample.thread) || !read_cpu(r, &sample.cpu) ||
	    !read_address(r, &sample.address, &in_kernel) || !read_number(r, XPERF_NUMBER, UINT16_MAX, &count))
		return false;
	sample.count = (uint32_t)count;
	sample.leaf = location_of(r, r->fields[XPERF_TEXT]);
	sample.flags = (in_kernel ? SAMPLE_KERNEL : 0U) | (tid_of(r, sample.thread) ? 0U : SAMPLE_IDLE);
	add_happening(r, sample, tid_of(r, sample.thread));
	return true;
}

static thread_id unless_idle(const struct reader *r, thread_id thread)
{
	return tid_of(r, thread) && tid_of(r, thread) != NO_ID ? thread : 0;
}

static bool read_scheduling(struct reader *r, enum xperf_kind kind)
{
	struct happening change = {.kind = (uint8_t)kind, .address = NO_ADDRESS};
	if (!read_thread(r, XPERF_TID, &change.thread) || !read_cpu(r, &change.cpu) ||
	    (kind == XPERF_SWITCH && !read_thread(r, XPERF_OLD_TID, &change.old_thread)))
		return false;
	struct text state = r->fields[XPERF_OLD_STATE];
	change.preempted = text_ends(state, "Ready") || text_is(state, "Standby") || text_is(state, "Running");
	uint32_t tid = tid_of(r, change.thread);
	change.thread = unless_idle(r, change.thread);
	change.old_thread = unless_idle(r, change.old_thread);
	add_happening(r, change, tid);
	return true;
}

static bool read_interval(struct reader *r)
{
	struct text source = r->fields[XPERF_TEXT];
	uint64_t interval = 0, old = 0;
	if (!read_number(r, XPERF_NUMBER, UINT32_MAX, &interval) ||
	    !read_number(r, XPERF_OLD_INTERVAL, UINT32_MAX, &old))
		return false;
	if (!text_is(source, "0") && !text_is(source, "Timer") && !text_is(source, "ProfileTime"))
		return true;
	r->interval = interval * NS_PER_INTERVAL_UNIT;
	if (!r->first_interval)
		r->first_interval = (old ? old : interval) * NS_PER_INTERVAL_UNIT;
	return true;
}

static struct text unquoted(struct text text)
{
	if (text.len > 1 && text_ends(text, "\"") && text_eat(&text, "\""))
		text.len--;
	return text;
}

static bool read_process_start(struct reader *r)
{
	struct text name;
	uint32_t pid;
	if (!windows_split_id(r->fields[XPERF_PROCESS], &name, &pid))
		return false;
	tasks_forget_process(&r->tasks, r->report.profile, pid, name);
	return true;
}

static bool read_thread_start(struct reader *r)
{
	process_id process;
	uint64_t tid;
	if (!read_process(r, XPERF_PROCESS, &process) || !read_tid(r, XPERF_TID, &tid))
		return false;
	tasks_forget_thread(&r->tasks, process, (uint32_t)tid);
	return true;
}

static bool read_thread_name(struct reader *r)
{
	struct profile *profile = r->report.profile;
	thread_id thread;
	if (!read_thread(r, XPERF_TID, &thread))
		return false;
	profile->threads.at[thread].name = profile_intern(profile, unquoted(r->fields[XPERF_TEXT]));
	return true;
}

static void read_mark(struct reader *r)
{
	struct profile *profile = r->report.profile;
	profile->has |= WITH_MARKERS;
	if (profile->needs & WITH_MARKERS)
		vec_push(&profile->markers,
			 (struct marker){.time = r->time,
					 .name = profile_intern(profile, unquoted(r->fields[XPERF_TEXT]))});
}

// False if the row does not fit its columns.
static bool read_row(struct reader *r, enum xperf_kind kind, struct text row)
{
	if (!xperf_split(&r->layouts[kind], row, r->fields) || !r->fields[XPERF_TIME].ptr ||
	    !read_number(r, XPERF_TIME, INT64_MAX / NS_PER_US, &r->time))
		return false;
	r->time *= NS_PER_US;
	r->last_time = MAX(r->last_time, r->time);
	switch (kind) {
	case XPERF_STACK:
		return read_stack(r);
	case XPERF_SAMPLE:
		return read_sample(r);
	case XPERF_SWITCH:
	case XPERF_READY:
		return read_scheduling(r, kind);
	case XPERF_INTERVAL:
		return read_interval(r);
	case XPERF_MARK:
		read_mark(r);
		return true;
	case XPERF_PROCESS_START:
		return read_process_start(r);
	case XPERF_THREAD_START:
		return read_thread_start(r);
	default:
		return read_thread_name(r);
	}
}

// `OS Version: 10.0.19045, Trace Size: 20480KB, Events Lost: 0, Buffers lost: 0, ...`
static void read_summary(struct profile *profile, struct text line)
{
	while (line.len) {
		struct text item = text_trim(text_cut(&line, ','));
		if (text_eat(&item, "OS Version: ")) {
			SCOPED_FREE char *os = mem_printf("Windows %.*s", TEXT_ARG(item));
			profile_set_fact(profile, "os", text_of(os));
		} else if (text_eat(&item, "Events Lost: ")) {
			text_take_decimal(&item, &profile->lost);
		}
	}
}

// --- The file

static bool skip_to_header(struct lines *lines)
{
	for (struct text line; lines_next(lines, &line);)
		if (text_is(text_trim(line), "BeginHeader"))
			return true;
	return false;
}

static bool read_header(struct reader *r, struct lines *lines)
{
	if (!skip_to_header(lines))
		return report_fail(&r->report, 1, "there is no line BeginHeader; give what `xperf -a dumper` writes");
	for (struct text line; lines_next(lines, &line);) {
		if (text_is(text_trim(line), "EndHeader"))
			return true;
		enum xperf_kind kind = xperf_take_kind(&line);
		if (kind != XPERF_OTHER)
			xperf_learn_layout(&r->layouts[kind], kind, line);
	}
	return report_cut(&r->report, lines->number, "inside its header");
}

// Every row has a time after its kind, so a last line without one was cut.
static bool pass_over(struct reader *r, struct text line, const struct lines *lines)
{
	if (text_starts(line, "OS Version: "))
		read_summary(r->report.profile, line);
	else if (text_find(line, ","))
		r->other_rows++;
	else if (lines->unterminated && text_trim(line).len)
		return report_cut(&r->report, lines->number, "inside a row");
	return true;
}

static bool read_rows(struct reader *r, struct lines *lines)
{
	for (struct text line; lines_next(lines, &line);) {
		struct text row = line;
		enum xperf_kind kind = xperf_take_kind(&row);
		if (kind == XPERF_OTHER) {
			if (!pass_over(r, line, lines))
				return false;
			continue;
		}
		if (kind == XPERF_STACK)
			r->report.profile->has |= WITH_STACKS;
		if ((kind == XPERF_STACK && !r->wants_stacks && !lines->unterminated) || read_row(r, kind, row))
			continue;
		if (!lines->unterminated)
			return report_fail(
				&r->report, lines->number,
				"\"%.*s\" does not fit the columns that the header names; give the .etl itself",
				TEXT_ARG(text_trim(line)));
		if (!report_cut(&r->report, lines->number, "inside a row"))
			return false;
	}
	end_fragment(r);
	return true;
}

static void add_sample(struct reader *r, const struct happening *taken)
{
	struct profile *profile = r->report.profile;
	uint64_t interval = taken->interval     ? taken->interval
			    : r->first_interval ? r->first_interval
						: DEFAULT_INTERVAL;
	struct sample sample = {
		.time = taken->time,
		.weight = interval * taken->count,
		.count = taken->count,
		.stack = taken->has_stack ? taken->stack : profile_stack(profile, &taken->leaf, 1),
		.thread = taken->thread,
		.cpu = taken->cpu,
		.flags = taken->flags,
	};
	profile_add_sample(profile, sample);
}

static void replay(struct reader *r)
{
	struct profile *profile = r->report.profile;
	SCOPED(schedule_deinit) struct schedule schedule = {.profile = profile};
	VEC_EACH(happening, &r->happenings) {
		if (happening->kind == XPERF_SAMPLE) {
			add_sample(r, happening);
		} else if (happening->kind == XPERF_READY) {
			schedule_ready(&schedule, happening->time, happening->thread);
		} else {
			schedule_switch_out(&schedule, happening->time, happening->cpu, happening->old_thread,
					    happening->preempted);
			// A switch's stack is that of the new thread, and shows where it waited.
			schedule_set_stack(&schedule, happening->thread, happening->stack);
			schedule_switch_in(&schedule, happening->time, happening->cpu, happening->thread);
		}
	}
	schedule_finish(&schedule, r->last_time);
}

static void reader_deinit(struct reader *r)
{
	for (size_t kind = 0; kind < COUNT_OF(r->layouts); kind++)
		vec_free(&r->layouts[kind].columns);
	tasks_deinit(&r->tasks);
	vec_free(&r->location_of_text);
	vec_free(&r->happenings);
	map_deinit(&r->owners);
	vec_free(&r->fragment.frames);
	vec_free(&r->joined);
}

static bool xperf_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	SCOPED(reader_deinit) struct reader r = {.wants_stacks = out->needs & (WITH_STACKS | WITH_ALL_EVENTS)};
	if (!report_open(&r.report, capture, want, out, err))
		return false;
	struct lines lines = lines_of_input(r.report.in);
	if (!read_header(&r, &lines) || !read_rows(&r, &lines))
		return false;

	out->shape = SHAPE_STACKS;
	out->has |= WITH_TIMES;
	event_id event =
		report_time_event(out, EVENT_SAMPLED,
				  r.first_interval ? "processor time" : "processor time, taking 1 ms for each sample");
	out->events.at[event].counts_samples = true;
	replay(&r);
	out->sample_count = out->events.at[event].total.samples;
	out->start = 0;
	out->duration = r.last_time;
	profile_count_skipped(out, "rows of other kinds", r.other_rows);
	profile_count_skipped(out, "stacks of other events", r.stray_stacks);
	if (!out->sample_count)
		out->why_empty = profile_string(out, "the dump has no SampledProfile rows; record with "
						     "`xperf -on PROC_THREAD+LOADER+PROFILE -stackwalk Profile`");
	return true;
}

static bool xperf_probe(struct bytes head)
{
	struct lines lines = lines_of(head);
	return text_find(lines.rest, "BeginHeader") && skip_to_header(&lines) && text_find(lines.rest, "TimeStamp");
}

const struct importer xperf_importer = {
	.name = "xperf",
	.summary = "text of `xperf -a dumper`",
	.probe = xperf_probe,
	.read = xperf_read,
};
