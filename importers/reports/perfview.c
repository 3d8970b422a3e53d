// PerfView's saved stacks (.perfView.xml): frames, then stacks as (caller, frame) pairs, then samples.
#include <libxml/xmlreader.h>

#include "importers/lines.h"
#include "importers/reports/report.h"

enum {
	METRIC_DECIMALS = 3, // as many as PerfView writes
	METRIC_ONE = 1000,
	TAIL_SIZE = 4096, // where the last end tag is looked for
	PADDING_SIZE = 16384,
};

#define NO_REFERENCE UINT64_MAX // PerfView writes -1

// Besides code, a stack holds pseudo-frames at its root, and in some views at its leaf.
struct frame {
	enum { FRAME_CODE, FRAME_LABEL, FRAME_PROCESS, FRAME_THREAD, FRAME_BROKEN } kind;
	location_id location;
	uint32_t id; // a pid or a tid
	string_id name; // of the process or thread
};

struct resolved {
	stack_id stack;
	thread_id thread;
	uint32_t flags;
	bool ends_in_label;
};

struct link {
	uint64_t caller, frame; // ids of the file's own
	struct resolved resolved;
	bool is_resolved;
};

// The attributes of the element in hand.
struct attributes {
	uint64_t id, caller, frame, stack, time, metric;
};

struct reader {
	struct report report;
	xmlTextReaderPtr xml;
	size_t fed, end; // bytes; see feed
	char *complaint; // libxml2's first
	size_t complaint_line;

	enum { IN_OTHER, IN_FRAME, IN_SAMPLE } element;
	struct attributes attributes;
	vec_char content;

	VEC(struct frame) frames;
	VEC(struct link) links;
	struct numbered frame_of_id, link_of_id, frame_of_text; // indexes plus one
	vec_u32 path, locations; // scratch: indexes of frames, and what they become
	struct tasks tasks;
	uint64_t samples_in_labels;
	bool has_source, has_fractions;
};

static size_t line_of(const struct reader *r)
{
	return (size_t)MAX(xmlGetLineNo(xmlTextReaderCurrentNode(r->xml)), 1);
}

#define reader_fail(r, ...) report_fail(&(r)->report, line_of(r), __VA_ARGS__)

// --- Frames and stacks

// `name (123)` and whatever follows it; the name may hold parentheses too.
static bool take_name_and_id(struct text *rest, struct text *name, uint32_t *id)
{
	const char *start = rest->ptr;
	for (size_t i = 0; i < rest->len; i++) {
		if (rest->ptr[i] == '(')
			start = rest->ptr + i;
		if (rest->ptr[i] != ')')
			continue;
		if (windows_split_id(text_between(start, rest->ptr + i + 1), name, id)) {
			*name = text_trim(text_between(rest->ptr, start));
			*rest = text_skip(*rest, i + 1);
			return true;
		}
		start = rest->ptr + i;
	}
	return false;
}

// `Process64 app (1234) Args: ...` and `Thread (5678) CPU=12ms (name)`.
static struct frame frame_of(struct profile *profile, struct text text)
{
	struct frame frame = {0};
	struct text rest = text, name;
	struct text word = text_word(&rest);
	bool is_process = text_is(word, "Process") || text_is(word, "Process32") || text_is(word, "Process64");
	if ((is_process || text_is(word, "Thread")) && take_name_and_id(&rest, &name, &frame.id)) {
		frame.kind = is_process ? FRAME_PROCESS : FRAME_THREAD;
		if (!is_process) {
			text_cut(&rest, '(');
			name = (struct text){rest.ptr, rest.len - text_ends(rest, ")")};
		}
		frame.name = profile_intern(profile, name);
	} else if (text_is(text, "BROKEN")) {
		frame.kind = FRAME_BROKEN;
	} else {
		frame.location = windows_frame(profile, text);
		frame.kind = frame.location && !profile->locations.at[frame.location].module ? FRAME_LABEL : FRAME_CODE;
	}
	return frame;
}

static uint32_t intern_frame(struct reader *r, struct text text)
{
	string_id interned = profile_intern(r->report.profile, text);
	if (!numbered_get(&r->frame_of_text, interned)) {
		vec_push(&r->frames, frame_of(r->report.profile, text));
		numbered_add(&r->frame_of_text, interned, r->frames.len);
	}
	return numbered_get(&r->frame_of_text, interned) - 1;
}

// Turns `path` into a stack of the profile, with its pseudo-frames as thread and flags.
static struct resolved resolve_path(struct reader *r)
{
	struct profile *profile = r->report.profile;
	struct resolved resolved = {.ends_in_label = r->path.len && r->frames.at[r->path.at[0]].kind == FRAME_LABEL};
	const struct frame *thread = NULL;
	process_id process = 0;
	r->locations.len = 0;
	VEC_EACH(index, &r->path) {
		const struct frame *frame = &r->frames.at[*index];
		if (frame->kind == FRAME_BROKEN) {
			resolved.flags |= SAMPLE_BROKEN;
		} else if (frame->kind == FRAME_THREAD) {
			thread = thread ? thread : frame;
		} else if (frame->kind != FRAME_PROCESS) {
			vec_push(&r->locations, frame->location);
		} else if (!process) {
			process = tasks_process(&r->tasks, profile, frame->id, profile->strings.at[frame->name]);
			resolved.flags |= frame->id ? 0 : SAMPLE_IDLE;
		}
	}
	if (process || thread)
		resolved.thread = tasks_thread(&r->tasks, profile, process, thread ? thread->id : NO_ID);
	if (thread)
		profile->threads.at[resolved.thread].name = thread->name;
	resolved.stack = profile_stack(profile, r->locations.at, r->locations.len);
	return resolved;
}

static bool follow_links(struct reader *r, uint64_t id)
{
	for (r->path.len = 0; id != NO_REFERENCE;) {
		uint64_t link = numbered_get(&r->link_of_id, id);
		if (!link)
			return reader_fail(r, "stack %" PRIu64 " is not defined; " CURE_DAMAGED, id);
		if (r->path.len == r->links.len)
			return reader_fail(r, "stack %" PRIu64 " is its own caller; " CURE_DAMAGED, id);
		uint64_t frame = numbered_get(&r->frame_of_id, r->links.at[link - 1].frame);
		if (!frame)
			return reader_fail(r, "the frame of stack %" PRIu64 " is not defined; " CURE_DAMAGED, id);
		vec_push(&r->path, (uint32_t)frame - 1);
		id = r->links.at[link - 1].caller;
	}
	return report_spend_frames(&r->report, line_of(r), r->path.len);
}

static void list_frames(struct reader *r)
{
	r->path.len = 0;
	struct lines lines = {.rest = {r->content.at, r->content.len}};
	for (struct text line; lines_next(&lines, &line);)
		if (text_trim(line).len)
			vec_push(&r->path, intern_frame(r, text_trim(line)));
}

// A sample names a stack, or else lists its frames, one on a line and leaf first.
static bool resolve_sample(struct reader *r, struct resolved *resolved)
{
	if (r->attributes.stack == NO_REFERENCE) {
		list_frames(r);
		*resolved = resolve_path(r);
		return true;
	}
	uint64_t index = (uint64_t)numbered_get(&r->link_of_id, r->attributes.stack) - 1;
	if (index >= r->links.len || !r->links.at[index].is_resolved) {
		if (!follow_links(r, r->attributes.stack))
			return false;
		r->links.at[index].resolved = resolve_path(r);
		r->links.at[index].is_resolved = true;
	}
	*resolved = r->links.at[index].resolved;
	return true;
}

// --- Samples

static bool add_sample(struct reader *r)
{
	struct profile *profile = r->report.profile;
	struct resolved resolved;
	if (!resolve_sample(r, &resolved))
		return false;
	struct sample sample = SAMPLE_INIT;
	sample.time = r->attributes.time;
	sample.weight = r->attributes.metric;
	sample.stack = resolved.stack;
	sample.thread = resolved.thread;
	sample.flags = resolved.flags;
	profile_add_sample(profile, sample);
	r->samples_in_labels += resolved.ends_in_label;
	r->has_fractions |= sample.weight % METRIC_ONE != 0;
	if (sample.time != NO_TIME) {
		profile->has |= WITH_TIMES;
		profile->duration = profile->start == NO_TIME ? sample.time : MAX(profile->duration, sample.time);
		profile->start = 0;
	}
	return true;
}

static void rescale(struct profile *profile, uint64_t times, uint64_t over)
{
	uint64_t *total = &profile->events.at[0].total.cost;
	if (__builtin_mul_overflow(*total / over, times, total))
		profile->fault = "a sum of costs does not fit in 64 bits; the file is probably damaged";
	VEC_EACH(sample, &profile->samples.rows)
		sample->weight = sample->weight / over * times;
}

// The file does not say what its metric is. In CPU stacks it is ms, and those alone end in code: the other views put a
// label at the leaf, such as a type, a file or BLOCKED_TIME.
static void name_event(struct reader *r)
{
	struct profile *profile = r->report.profile;
	struct event *event = &profile->events.at[0];
	profile->sample_count = event->total.samples;
	if (r->samples_in_labels <= profile->sample_count / 2) {
		rescale(profile, 1000000 / METRIC_ONE, 1);
		return;
	}
	event->name = profile_string(profile, "metric");
	event->unit = profile_string(profile, r->has_fractions ? "thousandths" : "count");
	event->description = profile_string(profile, "the metric of the PerfView view that was saved");
	event->cpu_time = false;
	rescale(profile, 1, r->has_fractions ? 1 : METRIC_ONE);
}

// --- XML

static bool read_attribute(struct reader *r)
{
	static const struct {
		const char *name;
		size_t offset;
		int decimals;
	} known[] = {
		{"ID", offsetof(struct attributes, id)},
		{"Time", offsetof(struct attributes, time), MILLISECONDS},
		{"StackID", offsetof(struct attributes, stack)},
		{"Metric", offsetof(struct attributes, metric), METRIC_DECIMALS},
		{"CallerID", offsetof(struct attributes, caller)},
		{"FrameID", offsetof(struct attributes, frame)},
	};
	const char *name = (const char *)xmlTextReaderConstName(r->xml);
	for (size_t i = 0; name && i < COUNT_OF(known); i++) {
		if (strcmp(name, known[i].name))
			continue;
		const char *value = (const char *)xmlTextReaderConstValue(r->xml);
		struct text text = text_trim(text_of(value ? value : "")), rest = text;
		uint64_t number = NO_REFERENCE;
		bool is_none = !known[i].decimals && text_is(text, "-1");
		if (!is_none && (!text_take_scaled(&rest, known[i].decimals, &number) || rest.len))
			return reader_fail(r,
					   "%s=\"%.*s\" is no number of 0 or more; save a view of one capture that is "
					   "no difference and no net change",
					   name, TEXT_ARG(text));
		memcpy((char *)&r->attributes + known[i].offset, &number, sizeof number);
		break;
	}
	return true;
}

static bool read_attributes(struct reader *r)
{
	r->attributes =
		(struct attributes){NO_REFERENCE, NO_REFERENCE, NO_REFERENCE, NO_REFERENCE, NO_TIME, METRIC_ONE};
	while (xmlTextReaderMoveToNextAttribute(r->xml) == 1)
		if (!read_attribute(r))
			return false;
	xmlTextReaderMoveToElement(r->xml);
	return true;
}

static bool define(struct reader *r, struct numbered *ids, size_t index)
{
	if (numbered_get(ids, r->attributes.id) || r->attributes.id == NO_REFERENCE)
		return reader_fail(r, "a frame or stack has no ID of its own; " CURE_DAMAGED);
	numbered_add(ids, r->attributes.id, index + 1);
	return true;
}

static bool end_element(struct reader *r)
{
	bool done = true;
	if (r->element == IN_SAMPLE)
		done = add_sample(r);
	else if (r->element == IN_FRAME)
		done = define(r, &r->frame_of_id, intern_frame(r, (struct text){r->content.at, r->content.len}));
	r->element = IN_OTHER;
	return done;
}

static bool start_element(struct reader *r)
{
	if (xmlTextReaderDepth(r->xml) >= (int)LIMIT_XML_DEPTH)
		return reader_fail(r, "elements are nested deeper than the limit of %u; " CURE_DAMAGED,
				   LIMIT_XML_DEPTH);
	const char *local_name = (const char *)xmlTextReaderConstLocalName(r->xml);
	struct text name = text_of(local_name ? local_name : "");
	r->has_source |= text_is(name, "StackSource");
	r->element = text_is(name, "Sample") ? IN_SAMPLE : text_is(name, "Frame") ? IN_FRAME : IN_OTHER;
	r->content.len = 0;
	if (r->element != IN_OTHER)
		return read_attributes(r) && (!xmlTextReaderIsEmptyElement(r->xml) || end_element(r));
	if (!text_is(name, "Stack"))
		return true;
	if (!read_attributes(r) || !define(r, &r->link_of_id, r->links.len))
		return false;
	vec_push(&r->links, (struct link){r->attributes.caller, r->attributes.frame});
	return true;
}

static bool read_node(struct reader *r)
{
	switch (xmlTextReaderNodeType(r->xml)) {
	case XML_READER_TYPE_ELEMENT:
		return start_element(r);
	case XML_READER_TYPE_END_ELEMENT:
		return end_element(r);
	case XML_READER_TYPE_TEXT:
	case XML_READER_TYPE_CDATA: {
		const char *text = r->element == IN_OTHER ? NULL : (const char *)xmlTextReaderConstValue(r->xml);
		if (text)
			vec_append(&r->content, text, strlen(text));
		return true;
	}
	case XML_READER_TYPE_DOCUMENT_TYPE:
		return reader_fail(r, "the file has a DOCTYPE, which PerfView never writes; remove it");
	default:
		return true;
	}
}

// libxml2 parses ahead, and drops what it has not yet handed over when it meets the end of a cut file. Blanks after the
// last whole tag put that end out of its reach.
static int feed(void *context, char *buffer, int size)
{
	struct reader *r = context;
	bool is_padding = r->fed >= r->end;
	size_t count = MIN((size_t)size, r->end + (is_padding ? PADDING_SIZE : 0) - r->fed);
	if (is_padding)
		memset(buffer, ' ', count);
	else
		memcpy(buffer, r->report.in->data.ptr + r->fed, count);
	r->fed += count;
	input_consumed(r->report.in, MIN(r->fed, r->end));
	return (int)count;
}

static void keep_complaint(void *context, xmlErrorPtr error)
{
	struct reader *r = context;
	if (r->complaint || error->level < XML_ERR_ERROR)
		return;
	struct text message = text_of(error->message ? error->message : "no reason given");
	message = text_cut(&message, '\n');
	r->complaint = mem_printf("%.*s", TEXT_ARG(message));
	r->complaint_line = (size_t)MAX(error->line, 1);
}

static bool has_its_end(const struct input *in)
{
	struct text text = bytes_as_text(in->data);
	struct text tail = text_skip(text, text.len - MIN(text.len, TAIL_SIZE));
	struct text head = {text.ptr, MIN(text.len, INPUT_HEAD_SIZE)};
	return text_find(tail, text_find(head, "<StackWindow") ? "</StackWindow" : "</StackSource");
}

static bool read_document(struct reader *r)
{
	struct bytes data = r->report.in->data;
	bool is_cut = !has_its_end(r->report.in);
	r->end = data.len;
	while (is_cut && r->end && data.ptr[r->end - 1] != '>')
		r->end--;
	// Neither entities nor a DTD are loaded unless asked for.
	xmlInitParser();
	r->xml = xmlReaderForIO(feed, NULL, r, NULL, NULL,
				XML_PARSE_NONET | XML_PARSE_NOBLANKS | XML_PARSE_COMPACT | XML_PARSE_BIG_LINES);
	if (!r->xml)
		mem_exhausted();
	xmlTextReaderSetStructuredErrorHandler(r->xml, keep_complaint, r);
	int status;
	while ((status = xmlTextReaderRead(r->xml)) == 1)
		if (!read_node(r))
			return false;
	if (status && is_cut && r->fed == r->end + PADDING_SIZE)
		return report_cut(&r->report, MAX(r->complaint_line, 1), "before its last end tag");
	if (status)
		return report_fail(&r->report, MAX(r->complaint_line, 1),
				   "the XML is not well formed (%s); " CURE_DAMAGED,
				   r->complaint ? r->complaint : "no reason given");
	return r->has_source || report_fail(&r->report, 1, "the XML has no StackSource; save a stack view in PerfView");
}

static void reader_deinit(struct reader *r)
{
	xmlFreeTextReader(r->xml);
	free(r->complaint);
	vec_free(&r->content);
	vec_free(&r->frames);
	vec_free(&r->links);
	numbered_deinit(&r->frame_of_id);
	numbered_deinit(&r->link_of_id);
	numbered_deinit(&r->frame_of_text);
	vec_free(&r->path);
	vec_free(&r->locations);
	tasks_deinit(&r->tasks);
}

static bool perfview_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	SCOPED(reader_deinit) struct reader r = {0};
	out->shape = SHAPE_STACKS;
	out->has |= WITH_STACKS;
	event_id event = report_time_event(out, EVENT_SAMPLED, "processor time");
	out->events.at[event].counts_samples = true;
	if (!report_open(&r.report, capture, want, out, err) || !read_document(&r))
		return false;
	name_event(&r);
	out->stack_advice = profile_string(out, "build 32-bit code with /Oy-, so that Windows can walk its stacks");
	if (!out->events.at[event].total.cost)
		out->why_empty =
			profile_string(out, "the saved view has no samples; clear its filters and save it again");
	return true;
}

static bool perfview_probe(struct bytes head)
{
	struct text text = bytes_as_text(head);
	while (text.len && (is_blank(*text.ptr) || *text.ptr == '\r' || *text.ptr == '\n'))
		text = text_skip(text, 1);
	return text_starts(text, "<") && (text_find(text, "<StackWindow") || text_find(text, "<StackSource"));
}

const struct importer perfview_importer = {
	.name = "perfview",
	.summary = "PerfView's saved stacks (.perfView.xml)",
	.probe = perfview_probe,
	.read = perfview_read,
	.usual_names = "*.perfView.xml *.perfview.xml",
};
