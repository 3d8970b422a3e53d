// Heap profiles of gperftools, and the same text from Go: a line of totals, a line for each stack, and the memory map.
//
//	heap profile: OBJECTS: BYTES [ALLOCATED_OBJECTS: ALLOCATED_BYTES] @ KIND
//	OBJECTS: BYTES [ALLOCATED_OBJECTS: ALLOCATED_BYTES] @ 0xADDRESS ...
#include <math.h>

#include "importers/importer.h"
#include "importers/pprof/maps.h"
#include "importers/pprof/prune.h"

#define HEADER "heap profile:"

// Sampled profiles begin each stack inside the allocator.
#define ALLOCATOR_FRAMES                                                                                           \
	"(tc_|do_)?(malloc|calloc|realloc|memalign|posix_memalign|p?valloc)(_pages|_small)?|tc_new\\w*|"           \
	"operator new(\\[\\])?|(void\\* )?tcmalloc::.*|(\\(anonymous namespace\\)::)(do_\\w*alloc\\w*|cpp_alloc)|" \
	"DoSampledAllocation|RecordGrowth|runtime\\.(malloc\\w*|new\\w*|make\\w*|grow\\w*)"

enum { OBJECTS, BYTES, ALLOCATED_OBJECTS, ALLOCATED_BYTES, FIGURES };

struct heap {
	struct profile *profile;
	uint64_t totals[FIGURES];
	uint64_t rate; // mean bytes between samples; 0 if every allocation is counted
	bool needs_map; // its writer always adds one
	bool has_allocated; // those figures say more than the first two
	event_id events[FIGURES];
	uint64_t listed_bytes;
	struct address_space space;
	vec_u32 frames;
};

static bool is_ignored(struct text line)
{
	return !line.len || *line.ptr == '#';
}

static bool next_line(struct lines *lines, struct text *line)
{
	while (lines_next(lines, line))
		if (!is_ignored(*line = text_trim(*line)))
			return true;
	return false;
}

// Leaves what follows the @.
static bool take_figures(struct text *line, uint64_t figures[FIGURES])
{
	static const char *const followers[FIGURES] = {":", "[", ":", "]"};
	for (size_t i = 0; i < FIGURES; i++) {
		*line = text_trim(*line);
		if (!text_take_decimal(line, &figures[i]))
			return false;
		*line = text_trim(*line);
		if (!text_eat(line, followers[i]))
			return false;
	}
	*line = text_trim(*line);
	return text_eat(line, "@");
}

static bool heap_probe(struct bytes head)
{
	struct lines lines = lines_of(head);
	struct text line;
	return next_line(&lines, &line) && text_starts(line, HEADER);
}

static bool read_header(struct heap *heap, struct text line)
{
	if (!text_eat(&line, HEADER) || !take_figures(&line, heap->totals))
		return false;
	line = text_trim(line);
	struct text kind = text_cut(&line, '/');
	for (size_t i = ALLOCATED_OBJECTS; i < FIGURES; i++)
		heap->has_allocated |= heap->totals[i] && heap->totals[i] != heap->totals[i - ALLOCATED_OBJECTS];
	heap->needs_map = !text_is(kind, "heap");
	if (text_is(kind, "heapprofile") || text_starts(kind, "growth") || text_starts(kind, "fragmentation"))
		return true;
	if (line.len && !text_take_decimal(&line, &heap->rate))
		return false;
	heap->rate /= text_is(kind, "heap") ? 2 : 1; // Go states twice its rate
	heap->rate = heap->rate > 1 ? heap->rate : 0;
	return text_is(kind, "heap") || text_is(kind, "heap_v2") || text_is(kind, "heapz_v2");
}

// Under pprof's names and in its order, which ends with the default.
static void add_events(struct heap *heap)
{
	static const char *const names[FIGURES] = {"inuse_objects", "inuse_space", "alloc_objects", "alloc_space"};
	struct profile *profile = heap->profile;
	for (size_t step = heap->has_allocated ? 0 : ALLOCATED_OBJECTS; step < FIGURES; step++) {
		size_t figure = (step + ALLOCATED_OBJECTS) % FIGURES;
		struct event event = {
			.name = profile_string(profile, names[figure] + (heap->has_allocated ? 0 : strlen("inuse_"))),
			.unit = profile_string(profile, figure % 2 ? "bytes" : "count"),
			.kind = heap->rate ? EVENT_SAMPLED : EVENT_EXACT,
		};
		heap->events[figure] = profile_add_event(profile, event);
		profile->default_event = event.name;
	}
}

// A block of s bytes is sampled with the probability 1 - exp(-s / rate).
static bool unsample(uint64_t rate, uint64_t *objects, uint64_t *bytes)
{
	if (!rate)
		return true;
	double size = *objects ? (double)*bytes / (double)*objects : 0;
	double scale = size > 0 ? 1 / (1 - exp(-size / (double)rate)) : 0;
	if (!((double)MAX(*objects, *bytes) * scale < 0x1p63))
		return false;
	*objects = (uint64_t)((double)*objects * scale);
	*bytes = (uint64_t)((double)*bytes * scale);
	return true;
}

static bool read_stack(struct heap *heap, struct text line)
{
	uint64_t figures[FIGURES], address;
	if (!take_figures(&line, figures))
		return false;
	heap->listed_bytes += figures[BYTES];
	heap->frames.len = 0;
	for (struct text word; (word = text_word(&line)).len;) {
		if (!text_take_hex(&word, &address) || word.len)
			return false;
		vec_push(&heap->frames, locate_address(&heap->space, heap->profile, address - 1));
	}
	if (!unsample(heap->rate, &figures[OBJECTS], &figures[BYTES]) ||
	    !unsample(heap->rate, &figures[ALLOCATED_OBJECTS], &figures[ALLOCATED_BYTES]))
		return false;
	struct sample sample = SAMPLE_INIT;
	sample.count = 0;
	sample.stack = profile_stack(heap->profile, heap->frames.at, heap->frames.len);
	for (size_t i = 0; i < (heap->has_allocated ? FIGURES : ALLOCATED_OBJECTS); i++) {
		sample.event = heap->events[i];
		sample.weight = figures[i];
		if (sample.weight)
			profile_add_sample(heap->profile, sample);
	}
	return true;
}

static bool starts_map(struct text line)
{
	return text_is(line, "MAPPED_LIBRARIES:") || text_is(line, "--- Memory map: ---");
}

static bool find_map(struct lines *lines)
{
	for (struct text line; next_line(lines, &line);)
		if (starts_map(line))
			return true;
	return false;
}

static bool read_stacks(struct heap *heap, struct lines lines, const struct request *want, struct error *err)
{
	struct lines map = lines;
	map.in = NULL;
	bool has_map = find_map(&map), cut = !has_map && heap->needs_map;
	read_memory_map(map, want, heap->profile, &heap->space);
	for (struct text line; next_line(&lines, &line) && !starts_map(line);)
		if (!(cut && lines.unterminated) && !read_stack(heap, line))
			return fail_line(err, lines.in, lines.number,
					 "it is not `OBJECTS: BYTES [OBJECTS: BYTES] @ ADDRESSES`; " CURE_DAMAGED);
	bool incomplete = heap->listed_bytes < heap->totals[BYTES];
	cut |= incomplete && !has_map;
	if (cut && !want->partial)
		return fail_line(err, lines.in, lines.number, "the file ends before its memory map; " CURE_PARTIAL);
	if (incomplete && has_map)
		profile_count_skipped(heap->profile, "bytes in use whose stacks the profiler left out",
				      heap->totals[BYTES] - heap->listed_bytes);
	heap->profile->partial = cut || lines.in->cut;
	return true;
}

static void heap_deinit(struct heap *heap)
{
	address_space_deinit(&heap->space);
	vec_free(&heap->frames);
}

static bool heap_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	struct input *in = &capture->inputs.at[0];
	if (!input_load(in, want, err))
		return false;
	SCOPED(heap_deinit) struct heap heap = {.profile = out};
	struct lines lines = lines_of_input(in);
	struct text line;
	if (!next_line(&lines, &line) || !read_header(&heap, line))
		return fail_line(err, in, lines.number,
				 "it is not the first line of a heap profile of a known kind; " CURE_DAMAGED);
	add_events(&heap);
	unsigned needs = out->needs;
	out->needs |= WITH_STACKS;
	out->has = WITH_STACKS;
	if (!read_stacks(&heap, lines, want, err))
		return false;
	prune_frames(out, needs, (struct pruning){ALLOCATOR_FRAMES, "", want, capture->name});
	if (!out->samples.rows.len)
		out->why_empty = profile_string(out, "it lists no allocation; set HEAPPROFILE, or "
						     "TCMALLOC_SAMPLE_PARAMETER for a sampled profile");
	return true;
}

const struct importer gperftools_heap_importer = {
	.name = "gperftools-heap",
	.summary = "gperftools heap and growth profiles",
	.probe = heap_probe,
	.read = heap_read,
	.usual_names = "*.[0-9][0-9][0-9][0-9].heap",
};
