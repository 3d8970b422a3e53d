// CPU profiles of gperftools, in words of the profiled machine: a header, stacks with counts, an end mark, and then
// the memory map as text. The variant for Java has numbers in place of addresses, and ends in a list of their names.
#include "importers/cursor.h"
#include "importers/importer.h"
#include "importers/pprof/java_frames.h"
#include "importers/pprof/maps.h"

struct words {
	struct cursor cursor;
	size_t size; // of one word
};

struct stack_record {
	uint64_t count, depth;
	struct words addresses; // leaf first
};

struct header {
	uint64_t period; // in microseconds
	bool java;
};

// What gives a stack's words their meaning.
struct code {
	struct address_space space;
	struct map java_frames;
};

static void code_deinit(struct code *code)
{
	address_space_deinit(&code->space);
	map_deinit(&code->java_frames);
}

static uint64_t next_word(struct words *words)
{
	return cursor_word(&words->cursor, words->size);
}

// The header is 0, 3, 0 or 1 for Java, the period, 0; only the right word size and byte order make it so.
static bool read_header(struct bytes bytes, struct words *words, struct header *header)
{
	for (unsigned layout = 0; layout < 4; layout++) {
		*words = (struct words){cursor_over(bytes), layout & 2 ? 4 : 8};
		words->cursor.big_endian = layout & 1;
		uint64_t word[5];
		for (size_t i = 0; i < COUNT_OF(word); i++)
			word[i] = next_word(words);
		*header = (struct header){word[3], word[2] == 1};
		if (!words->cursor.failed && !word[0] && word[1] == 3 && word[2] <= 1 && word[3] && !word[4])
			return true;
	}
	return false;
}

static bool cpu_probe(struct bytes head)
{
	struct words words;
	struct header header;
	return read_header(head, &words, &header);
}

// False at the end mark, which is 0, 1, 0, and at a record that is cut short, which fails the cursor.
static bool next_record(struct words *words, struct stack_record *record)
{
	record->count = next_word(words);
	record->depth = next_word(words);
	record->addresses = *words;
	const uint8_t *first = cursor_take_array(&words->cursor, record->depth, words->size);
	return first && (record->count || record->depth != 1 || memcmp(first, &(uint64_t){0}, words->size));
}

static stack_id stack_of(struct profile *profile, struct code *code, bool java, struct stack_record record,
			 vec_u32 *frames)
{
	uint64_t depth = profile->needs & WITH_STACKS ? record.depth : MIN(record.depth, 1), leaf = 0;
	frames->len = 0;
	for (uint64_t i = 0; i < depth; i++) {
		uint64_t address = next_word(&record.addresses);
		if (!i)
			leaf = address;
		if (java)
			vec_push(frames, (location_id)map_get(&code->java_frames, address));
		// Old versions took the leaf from the signal's context and again from the unwinder.
		else if (i != 1 || address != leaf)
			vec_push(frames, locate_address(&code->space, profile, address - (i > 0)));
	}
	return profile_stack(profile, frames->at, frames->len);
}

static bool add_samples(struct input *in, struct words words, struct header header, struct code *code,
			struct profile *out, struct error *err)
{
	struct event event = {.name = profile_string(out, "samples"), .counts_samples = true};
	event_id samples = profile_add_event(out, event);
	event.name = out->default_event = profile_string(out, "cpu");
	event.unit = profile_string(out, "ns");
	event.cpu_time = true;
	event_id cpu = profile_add_event(out, event);

	SCOPED_VEC vec_u32 frames = {0};
	size_t offset = words.cursor.pos;
	for (struct stack_record record; next_record(&words, &record); offset = words.cursor.pos) {
		struct sample sample = SAMPLE_INIT;
		sample.stack = stack_of(out, code, header.java, record, &frames);
		sample.event = samples;
		sample.weight = sample.count = record.count;
		profile_add_sample(out, sample);
		sample.event = cpu;
		if (__builtin_mul_overflow(record.count, header.period, &sample.weight) ||
		    __builtin_mul_overflow(sample.weight, 1000, &sample.weight))
			return fail_at(err, in, offset,
				       "%" PRIu64 " samples of %" PRIu64 " us are impossible; " CURE_DAMAGED,
				       record.count, header.period);
		profile_add_sample(out, sample);
		input_consumed(in, offset);
	}
	out->sample_count = out->events.at[samples].total.samples;
	return true;
}

static bool cpu_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	struct input *in = &capture->inputs.at[0];
	struct words words;
	struct header header;
	if (!input_load(in, want, err))
		return false;
	if (!read_header(in->data, &words, &header))
		return fail_at(err, in, 0, "it lacks the header of a gperftools CPU profile; check --from");

	struct words end = words;
	size_t offset = end.cursor.pos;
	for (struct stack_record record; next_record(&end, &record);)
		offset = end.cursor.pos;
	if (end.cursor.failed && !want->partial)
		return fail_at(err, in, offset,
			       "the profile has no end mark, as when the program is killed before "
			       "ProfilerStop; " CURE_PARTIAL);
	struct bytes map = {in->data.ptr + end.cursor.pos, cursor_left(&end.cursor)};
	size_t whole_map = map.len;
	while (map.len && map.ptr[map.len - 1] != '\n')
		map.len--;
	if (map.len < whole_map && !want->partial)
		return fail_at(err, in, end.cursor.pos + map.len, "the memory map is cut short; " CURE_PARTIAL);
	out->partial = in->cut || end.cursor.failed || map.len < whole_map;
	out->has = WITH_STACKS;

	SCOPED(code_deinit) struct code code = {0};
	if (header.java)
		read_java_frames(lines_of(map), out, &code.java_frames);
	else
		read_memory_map(lines_of(map), want, out, &code.space);
	if (!add_samples(in, words, header, &code, out, err))
		return false;
	if (!out->sample_count)
		out->why_empty = profile_string(out, "the program ended before the first sample; let it run longer, or "
						     "raise CPUPROFILE_FREQUENCY");
	return true;
}

const struct importer gperftools_cpu_importer = {
	.name = "gperftools-cpu",
	.summary = "gperftools CPU profiles",
	.probe = cpu_probe,
	.read = cpu_read,
};
