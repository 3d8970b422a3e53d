#include "importers/perf/frames.h"

#include "model/costs.h"

enum { FETCHED_CALLS = 12 }; // the innermost calls differ from sample to sample; the rest are in a near cache

// One sample's stack as it grows, from the leaf outwards.
struct walk {
	struct frame_finder *finder;
	const struct perf_sample *sample;
	struct code_space *process;
	vec_u32 *frames;
	struct found_frames found;
};

void frame_finder_init(struct frame_finder *finder, struct tasks *tasks, const char *capture_path)
{
	*finder = (struct frame_finder){tasks, .cache = mem_zeroed(1 << LOCATION_CACHE_BITS, sizeof *finder->cache)};
	user_stacks_init(&finder->user_stacks, tasks, capture_path);
}

void frame_finder_deinit(struct frame_finder *finder)
{
	user_stacks_deinit(&finder->user_stacks);
	free(finder->cache);
}

static inline struct cached_location *cache_slot(struct cached_location *cache, uint32_t version, uint64_t address)
{
	return &cache[(address + ((uint64_t)version << 20)) * 0x9E3779B97F4A7C15U >> (64 - LOCATION_CACHE_BITS)];
}

void perf_frames_settle(struct frame_finder *finder, vec_u32 *frames)
{
	struct profile *profile = finder->tasks->profile;
	for (const struct unsettled *one = finder->unsettled; one < finder->unsettled + finder->unsettled_count;
	     one++) {
		location_id location = frames->at[one->frame] = profile_address(profile, one->module, one->offset);
		if (one->version)
			*cache_slot(finder->cache, one->version, one->address) =
				(struct cached_location){one->address, one->version, location};
	}
	finder->unsettled_count = 0;
}

// Sets a frame, now or when the frames are settled. Looking addresses up later lets their waits for memory
// overlap. A version of 0 keeps the address out of the cache.
static void locate(struct frame_finder *finder, struct code_space *space, uint32_t version, uint64_t address,
		   vec_u32 *frames, size_t frame)
{
	struct tasks *tasks = finder->tasks;
	struct address_space *maps = &space->maps;
	if (space == &tasks->kernel && !address_space_find(maps, address))
		maps = &tasks->kernel_image;
	const struct mapping *map = address_space_find(maps, address);
	if (!map || map->function) {
		frames->at[frame] = address_space_locate(maps, tasks->profile, address);
		return;
	}
	if (finder->unsettled_count == COUNT_OF(finder->unsettled))
		perf_frames_settle(finder, frames);
	profile_expect_address(tasks->profile, map->module, address - map->bias);
	finder->unsettled[finder->unsettled_count++] =
		(struct unsettled){address, address - map->bias, frame, version, map->module};
}

// Unlike leaves, calls are few and come again soon.
static inline void locate_call(struct frame_finder *finder, struct code_space *space, uint32_t version,
			       uint64_t address, vec_u32 *frames, size_t frame)
{
	const struct cached_location *slot = cache_slot(finder->cache, version, address);
	if (__builtin_expect(slot->address == address && slot->version == version, true))
		frames->at[frame] = slot->location;
	else
		locate(finder, space, version, address, frames, frame);
}

// The mode chooses the address space. The addresses of guests and hypervisors mean nothing in the host's.
static void add_frame(struct walk *walk, enum cpu_mode mode, uint64_t address)
{
	struct tasks *tasks = walk->finder->tasks;
	vec_push(walk->frames, 0);
	if (mode == MODE_KERNEL || mode == MODE_USER) {
		struct code_space *space = mode == MODE_KERNEL ? &tasks->kernel : walk->process;
		locate(walk->finder, space, 0, address, walk->frames, walk->frames->len - 1);
	} else if (mode != MODE_UNKNOWN) {
		struct text name = text_of(mode == MODE_HYPERVISOR ? "[hypervisor]" : "[guest]");
		module_id module =
			profile_module(tasks->profile, (struct module){.path = profile_intern(tasks->profile, name)});
		vec_last(walk->frames) = profile_named_frame(tasks->profile, name, module);
	}
}

// Adds return addresses up to the next marker, and gives their number. This is the hottest loop of all.
static size_t add_callers(struct frame_finder *finder, struct code_space *space, struct words chain, bool big_endian,
			  vec_u32 *frames)
{
	// simpleperf has already moved its addresses into the call.
	uint64_t into_call = finder->tasks->recording->from_simpleperf ? 0 : 1;
	uint32_t version = space->version;
	// The outermost frame's return address is 0.
	size_t ending = chain.count && !load_u64(chain.at + 8 * (chain.count - 1), big_endian);
	size_t count = 0, first = frames->len;
	vec_reserve(frames, chain.count);
	for (size_t i = 0; i < MIN(chain.count, FETCHED_CALLS); i++)
		__builtin_prefetch(
			cache_slot(finder->cache, version, load_u64(chain.at + 8 * i, big_endian) - into_call));
	for (; count < chain.count - ending; count++) {
		uint64_t entry = load_u64(chain.at + 8 * count, big_endian);
		if (entry >= CONTEXT_FIRST)
			break;
		locate_call(finder, space, version, entry - into_call, frames, first + count);
	}
	frames->len += count;
	return count + ending == chain.count ? chain.count : count;
}

static struct words chain_from(const struct perf_sample *sample, size_t index)
{
	return (struct words){sample->chain.at + 8 * index, sample->chain.count - index};
}

static bool has_branch_stack(const struct perf_sample *sample)
{
	return sample->event->branch_type & BRANCH_CALL_STACK && sample->branches.count;
}

// Each entry's `from` is a call instruction itself.
static void add_branch_callers(struct walk *walk)
{
	const struct perf_sample *sample = walk->sample;
	for (size_t i = 0; i < sample->branches.count; i++) {
		uint64_t from = load_u64(sample->branches.at + i * BRANCH_ENTRY_SIZE, sample->big_endian);
		if (from)
			add_frame(walk, MODE_USER, from);
	}
}

static void add_missing_caller(struct walk *walk, uint64_t address, size_t next)
{
	const struct perf_sample *sample = walk->sample;
	uint64_t caller = user_stacks_missing_caller(&walk->finder->user_stacks, sample, walk->process, address);
	if (caller && (next == sample->chain.count || caller != perf_chain_entry(sample, next)))
		add_frame(walk, MODE_USER, caller - 1);
}

static enum cpu_mode mode_after(uint64_t marker)
{
	if (marker == CONTEXT_KERNEL || marker == CONTEXT_USER)
		return marker == CONTEXT_KERNEL ? MODE_KERNEL : MODE_USER;
	return marker == CONTEXT_HYPERVISOR ? MODE_HYPERVISOR : MODE_GUEST_KERNEL;
}

// Adds the entries from `at` to the next marker, and gives that marker's place. The first is an interrupted
// instruction; in the sample's own mode it repeats the leaf, less precisely.
static size_t add_part(struct walk *walk, enum cpu_mode mode, size_t at, bool is_first)
{
	const struct perf_sample *sample = walk->sample;
	// The processor can enter the kernel between a precise sample and the interrupt that takes its chain.
	bool entered_later = mode == MODE_KERNEL && sample->mode == MODE_USER;
	bool repeats_leaf = sample->ip != NO_ADDRESS && (mode == sample->mode || (is_first && mode > MODE_USER));
	uint64_t first = perf_chain_entry(sample, at++);
	if (!entered_later && !repeats_leaf)
		add_frame(walk, mode, first);
	if (mode == MODE_USER && has_branch_stack(sample)) {
		add_branch_callers(walk);
		return sample->chain.count;
	}
	if (mode == MODE_USER && sample->abi)
		add_missing_caller(walk, first, at);
	if (mode <= MODE_USER && !entered_later)
		return at + add_callers(walk->finder, mode == MODE_USER ? walk->process : &walk->finder->tasks->kernel,
					chain_from(sample, at), sample->big_endian, walk->frames);
	while (at < sample->chain.count && perf_chain_entry(sample, at) < CONTEXT_FIRST)
		at++;
	return at;
}

// True if the chain has user frames.
static bool add_chain(struct walk *walk)
{
	const struct perf_sample *sample = walk->sample;
	enum cpu_mode mode = MODE_USER;
	size_t entries = 0, user_entries = 0;
	for (size_t at = 0; at < sample->chain.count;) {
		uint64_t entry = perf_chain_entry(sample, at);
		if (entry == CONTEXT_USER_DEFERRED && at + 1 < sample->chain.count) {
			walk->found =
				(struct found_frames){.deferred = true, .cookie = perf_chain_entry(sample, at + 1)};
			return true;
		}
		if (entry >= CONTEXT_FIRST) {
			mode = mode_after(entry);
			at++;
			continue;
		}
		size_t count = add_part(walk, mode, at, !entries) - at;
		at += count;
		entries += count;
		user_entries += mode == MODE_USER ? count : 0;
	}
	if (entries == sample->event->deepest_chain && !has_branch_stack(sample) &&
	    !walk->finder->tasks->recording->from_simpleperf)
		walk->found.flags = SAMPLE_TRUNCATED | SAMPLE_BROKEN;
	return user_entries;
}

static void add_unwound(struct walk *walk, struct user_stack stack)
{
	walk->finder->dumps++;
	bool repeats_leaf = walk->sample->mode == MODE_USER && walk->sample->ip != NO_ADDRESS;
	vec_reserve(walk->frames, stack.count);
	for (size_t i = repeats_leaf; i < stack.count; i++)
		locate_call(walk->finder, walk->process, walk->process->version, stack.addresses[i], walk->frames,
			    walk->frames->len++);
	if (stack.end != UNWOUND)
		walk->found.flags |= SAMPLE_BROKEN | (stack.end == UNWIND_TRUNCATED ? SAMPLE_TRUNCATED : 0);
}

struct found_frames perf_frames_of_sample(struct frame_finder *finder, const struct perf_sample *sample,
					  thread_id thread, vec_u32 *frames)
{
	struct walk walk = {finder, sample, perf_tasks_space(finder->tasks, thread), frames};
	size_t start = frames->len;
	bool with_stacks = finder->tasks->profile->needs & WITH_STACKS, has_user_frames = false;
	if (sample->ip != NO_ADDRESS)
		add_frame(&walk, sample->mode, sample->ip);
	if (with_stacks || sample->ip == NO_ADDRESS)
		has_user_frames = add_chain(&walk);
	if (with_stacks && perf_sample_has_user_stack(sample)) {
		struct user_stack stack = user_stacks_take(&finder->user_stacks);
		if (!has_user_frames)
			add_unwound(&walk, stack);
	} else if (with_stacks && !has_user_frames && has_branch_stack(sample) && sample->mode == MODE_USER) {
		add_branch_callers(&walk);
		has_user_frames = true;
	}
	finder->chains += has_user_frames;
	if (frames->len == start)
		vec_push(frames, 0);
	return walk.found;
}

void perf_frames_of_deferred(struct frame_finder *finder, struct cursor chain, thread_id thread, vec_u32 *frames)
{
	struct code_space *process = perf_tasks_space(finder->tasks, thread);
	const uint8_t *first = cursor_take(&chain, 8);
	if (!first)
		return;
	add_frame(&(struct walk){finder, .process = process, .frames = frames}, MODE_USER,
		  load_u64(first, chain.big_endian));
	add_callers(finder, process, (struct words){first + 8, cursor_left(&chain) / 8}, chain.big_endian, frames);
	perf_frames_settle(finder, frames);
}
