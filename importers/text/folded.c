// Folded stacks: lines of `root;caller;leaf COUNT`.
#include "model/folded.h"

#include <ctype.h>

#include "importers/importer.h"
#include "importers/lines.h"
#include "model/costs.h"

enum { FRACTION_DIGITS = 6 };

struct frame {
	location_id location;
	bool inlined;
};

struct counted_stack {
	struct text frames;
	uint64_t counts[2];
};

struct reader {
	struct profile *profile;
	bool fractional; // costs are then in millionths
	bool differential; // every line has two counts: before and after
	VEC(struct frame) frame_of; // by the string of a frame as it is written
	VEC(struct frame) frames; // of the current line, root first
	VEC(struct inlined_call) inlined;
	// Lines wait to be added together, so that their look-ups overlap.
	struct counted_stack waiting[STACKS_AT_ONCE];
	size_t waiting_count;
	vec_u32 stacks; // their frames, leaf first
};

static bool is_ignored(struct text line)
{
	return !line.len || text_is(line, "#") || text_starts(line, "# ");
}

// Moves the last word of a trimmed line to `count`, if it is a number and something stands before it.
static bool cut_count(struct text *line, struct text *count)
{
	size_t start = line->len;
	while (start && !is_blank(line->ptr[start - 1]))
		start--;
	struct text word = text_skip(*line, start), rest = word;
	uint64_t value;
	if (!start || !text_take_scaled(&rest, 0, &value) || rest.len)
		return false;
	*count = word;
	*line = text_trim((struct text){line->ptr, start});
	return true;
}

static size_t count_separators(struct text stack)
{
	size_t count = 0;
	for (size_t i = 1; i + 1 < stack.len; i++)
		count += stack.ptr[i] == ';' && !is_blank(stack.ptr[i + 1]);
	return count;
}

// Tells frames from words of prose and from the labels of a table.
static bool looks_like_code(struct text stack)
{
	bool letters = false, blanks = false;
	for (size_t i = 0; i < stack.len; i++) {
		if (iscntrl((uint8_t)stack.ptr[i]) && stack.ptr[i] != '\t')
			return false;
		letters |= isalpha((uint8_t)stack.ptr[i]) || (uint8_t)stack.ptr[i] >= 0x80;
		blanks |= is_blank(stack.ptr[i]);
	}
	if (count_separators(stack))
		return letters;
	if (!letters || strchr(":=,.", stack.ptr[stack.len - 1]))
		return false;
	const char *bracket = memchr(stack.ptr + 1, '(', stack.len - 1);
	return !blanks || text_find(stack, "::") || (bracket && !is_blank(bracket[-1])) || text_find(stack, "_[");
}

// The format has no mark of its own, and much text ends its lines with a number. So most lines must look like code,
// and lines with several frames must outnumber those that no profiler writes: one without a count, a lone name with a
// count of 0 as in a table of counters, or one that repeats the name before it as in "Page 1", "Page 2".
static bool folded_probe(struct bytes head)
{
	size_t total = 0, code = 0, deep = 0, foreign = 0;
	struct lines lines = lines_of(head);
	for (struct text line, count, previous = {0}; lines_next(&lines, &line); previous = line) {
		line = text_trim(line);
		if (is_ignored(line))
			continue;
		bool counted = cut_count(&line, &count);
		if (!counted && lines.unterminated && (total || head.len == INPUT_HEAD_SIZE)) {
			if (!total) // a first line that is longer than the head
				return count_separators(line) > 100 && looks_like_code(line);
			break;
		}
		bool several = counted && count_separators(line);
		total++;
		code += counted && looks_like_code(line);
		deep += several;
		foreign += !counted || (!several && (text_equal(line, previous) || text_is(count, "0")));
	}
	return (code * 2 > total || (code && deep && !foreign)) && (!foreign || foreign < deep);
}

static uint64_t count_value(struct text count, bool fractional)
{
	uint64_t value;
	return text_take_scaled(&count, fractional ? FRACTION_DIGITS : 0, &value) ? value : NO_COUNT;
}

static bool has_fraction(struct text count)
{
	uint64_t millionths = count_value(count, true);
	return millionths != NO_COUNT && millionths % 1000000;
}

// What a count means shows only in the file as a whole.
static void survey(struct reader *reader, struct input *in)
{
	size_t total = 0, pairs = 0;
	bool first_fractional = false;
	struct lines lines = lines_of_input(in);
	for (struct text line, count; lines_next(&lines, &line);) {
		line = text_trim(line);
		if (is_ignored(line) || !cut_count(&line, &count))
			continue;
		reader->fractional |= has_fraction(count);
		if (pairs == total++ && cut_count(&line, &count)) {
			pairs++;
			first_fractional |= has_fraction(count);
		}
	}
	reader->differential = total > 1 && pairs == total;
	reader->fractional |= reader->differential && first_fractional;
	input_rewind(in);
}

static struct frame parse_frame(struct profile *profile, struct text written)
{
	// async-profiler marks interpreted and quickly compiled methods with _[0] and _[1].
	bool jit = text_ends(written, FOLDED_JIT_MARK) || text_ends(written, "_[0]") || text_ends(written, "_[1]");
	bool kernel = text_ends(written, FOLDED_KERNEL_MARK), inlined = text_ends(written, "_[i]");
	written.len -= jit || kernel || inlined ? strlen(FOLDED_KERNEL_MARK) : 0;
	struct module module = {.kernel = kernel};
	if (kernel || jit)
		module.path = profile_string(profile, kernel ? "[kernel.kallsyms]" : FOLDED_JIT_MODULE);

	SCOPED_VEC vec_char name = {0};
	while (written.len) {
		bool semicolon = text_eat(&written, FOLDED_SEMICOLON);
		vec_push(&name, semicolon ? ';' : *written.ptr);
		written = text_skip(written, !semicolon);
	}
	module_id module_of_name = profile_module(profile, module);
	return (struct frame){profile_named_frame(profile, (struct text){name.at, name.len}, module_of_name), inlined};
}

static struct frame frame_for(struct reader *reader, struct text written)
{
	string_id id = profile_intern(reader->profile, written);
	vec_extend(&reader->frame_of, (size_t)id + 1);
	if (!reader->frame_of.at[id].location)
		reader->frame_of.at[id] = parse_frame(reader->profile, written);
	return reader->frame_of.at[id];
}

// Inlined frames become part of the frame that called them, and take its module.
static location_id with_inlined(struct reader *reader, location_id host)
{
	struct profile *profile = reader->profile;
	struct location location = profile->locations.at[host];
	VEC_EACH(call, &reader->inlined) {
		struct function callee = profile->functions.at[call->function];
		callee.module = location.module;
		call->function = profile_function(profile, callee);
	}
	return profile_inlined_location(profile, location, reader->inlined.at, reader->inlined.len);
}

// Appends to `stacks`, and gives the depth.
static uint32_t gather_stack(struct reader *reader, struct text written)
{
	reader->frames.len = 0;
	while (written.len) {
		struct frame frame = frame_for(reader, text_cut(&written, ';'));
		vec_push(&reader->frames, frame);
	}
	size_t start = reader->stacks.len;
	for (size_t i = reader->frames.len; i--;) {
		location_id id = reader->frames.at[i].location;
		if (reader->frames.at[i].inlined && i) {
			vec_push(&reader->inlined, (struct inlined_call){reader->profile->locations.at[id].function});
		} else {
			vec_push(&reader->stacks, reader->inlined.len ? with_inlined(reader, id) : id);
			reader->inlined.len = 0;
		}
	}
	return (uint32_t)MIN(reader->stacks.len - start, UINT32_MAX);
}

static event_id event_count(const struct reader *reader)
{
	return reader->differential ? 2 : 1;
}

static void add_samples(const struct reader *reader, struct counted_stack line, stack_id stack)
{
	struct profile *profile = reader->profile;
	struct sample sample = SAMPLE_INIT;
	sample.stack = stack;
	if (text_is(text_cut(&line.frames, ';'), "(idle)"))
		sample.flags |= SAMPLE_IDLE;
	if (profile->modules.at[profile->locations.at[profile_leaf(profile, &sample)].module].kernel)
		sample.flags |= SAMPLE_KERNEL;
	for (sample.event = 0; sample.event < event_count(reader); sample.event++) {
		sample.weight = line.counts[sample.event];
		sample.count = reader->fractional ? 0 : sample.weight;
		if (sample.weight)
			profile_add_sample(profile, sample);
	}
}

static void add_waiting(struct reader *reader)
{
	uint32_t depths[STACKS_AT_ONCE] = {0};
	stack_id stacks[STACKS_AT_ONCE];
	size_t count = reader->waiting_count;
	reader->stacks.len = reader->waiting_count = 0;
	for (size_t i = 0; i < count; i++)
		depths[i] = gather_stack(reader, reader->waiting[i].frames);
	profile_stacks(reader->profile, reader->stacks.at, depths, count, stacks);
	for (size_t i = 0; i < count; i++)
		add_samples(reader, reader->waiting[i], stacks[i]);
}

static bool read_line(struct reader *reader, struct text line)
{
	struct counted_stack *next = &reader->waiting[reader->waiting_count];
	for (event_id event = 0; event < event_count(reader); event++) {
		struct text count;
		if (!cut_count(&line, &count) ||
		    (next->counts[event] = count_value(count, reader->fractional)) == NO_COUNT)
			return false;
	}
	if (memchr(line.ptr, '\0', line.len))
		return false;
	next->frames = line;
	const char *last_separator = memrchr(line.ptr, ';', line.len);
	if (last_separator) // the leaf is the likeliest to be new
		profile_expect_string(reader->profile, text_between(last_separator + 1, line.ptr + line.len));
	if (++reader->waiting_count == STACKS_AT_ONCE)
		add_waiting(reader);
	return true;
}

static void add_events(const struct reader *reader)
{
	struct profile *profile = reader->profile;
	struct event event = {
		.name = profile_string(profile, "samples"),
		.unit = profile_string(profile, reader->fractional ? "millionths" : "count"),
		.counts_samples = !reader->fractional,
	};
	profile->default_event = event.name;
	profile_add_event(profile, event);
	if (!reader->differential)
		return;
	event.name = profile_string(profile, "before");
	profile_add_event(profile, event);
	profile_note(profile, "every line has two counts, so the last is read as `samples`; use --event before for "
			      "the first");
}

static void reader_deinit(struct reader *reader)
{
	vec_free(&reader->frame_of);
	vec_free(&reader->frames);
	vec_free(&reader->inlined);
	vec_free(&reader->stacks);
}

static bool folded_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	struct input *in = &capture->inputs.at[0];
	if (!input_load(in, want, err))
		return false;
	SCOPED(reader_deinit) struct reader reader = {.profile = out};
	survey(&reader, in);
	add_events(&reader);
	out->has = WITH_STACKS;
	out->partial = in->cut;

	struct lines lines = lines_of_input(in);
	for (struct text line; lines_next(&lines, &line);) {
		line = text_trim(line);
		if (is_ignored(line) || (lines.unterminated && in->cut) || read_line(&reader, line))
			continue;
		if (!lines.unterminated || lines.number == 1)
			return fail_line(
				err, in, lines.number,
				"it is not a stack and a count, such as `main;parse 12`; correct or remove the line");
		if (!want->partial)
			return fail_line(err, in, lines.number,
					 "the file ends before this stack's count; " CURE_PARTIAL);
		out->partial = true;
	}
	add_waiting(&reader);
	if (!reader.fractional)
		out->sample_count = out->events.at[0].total.samples;
	if (!out->samples.rows.len)
		out->why_empty = profile_string(out, "no stack has a count above 0; fold a recording that has samples");
	return true;
}

const struct importer folded_importer = {
	.name = "folded",
	.summary = "folded stacks, as flame graph tools use them",
	.probe = folded_probe,
	.read = folded_read,
	.usual_names = "*.folded *.collapsed",
};
