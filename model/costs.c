// Stacks, samples and arcs: where costs arrive and fold.
#include "model/costs.h"

// The frames that are kept of a stack, and their hash.
struct stack_key {
	const location_id *frames;
	size_t depth;
	uint64_t hash;
};

static inline struct stack_key key_of_stack(struct profile *profile, const location_id *frames, size_t depth)
{
	static const location_id unknown = 0;
	if (depth > LIMIT_STACK_DEPTH) {
		profile->fault = "a stack is deeper than the limit of 1,048,576 frames; the file is probably damaged";
		depth = 0;
	}
	if (!depth)
		frames = &unknown;
	if (!depth || !(profile->needs & WITH_STACKS))
		depth = 1;
	return (struct stack_key){frames, depth, depth > 1 ? hash_bytes(frames, depth * sizeof *frames) : 0};
}

// The largest index of all, so it fills further than others before it doubles. Its slots hold hashes and are fetched
// ahead, which makes the longer probes cheap.
static inline struct index_search search_stacks(struct samples *samples, uint64_t hash)
{
	struct index *index = &samples->stack_index;
	if (index->used * 4 >= index->capacity * 3)
		index_grow(index);
	return (struct index_search){index, (uint32_t)hash & (index->capacity - 1), (uint32_t)hash};
}

static inline stack_id append_stack(struct samples *samples, const location_id *frames, size_t depth)
{
	if (samples->frames.len + depth > UINT32_MAX)
		mem_exhausted();
	vec_push(&samples->stacks, (struct stack){(uint32_t)samples->frames.len, (uint32_t)depth});
	vec_append(&samples->frames, frames, depth);
	return (stack_id)samples->stacks.len - 1;
}

static inline stack_id lone_stack(struct samples *samples, location_id frame)
{
	vec_extend(&samples->lone_stacks, (size_t)frame + 1);
	uint32_t *known = &samples->lone_stacks.at[frame];
	if (!*known)
		*known = append_stack(samples, &frame, 1) + 1;
	return *known - 1;
}

static inline stack_id intern_stack(struct samples *samples, const struct stack_key *key)
{
	if (key->depth == 1)
		return lone_stack(samples, *key->frames);
	struct index_search search = search_stacks(samples, key->hash);
	for (stack_id id; index_next(&search, &id);)
		if (samples_depth(samples, id) == key->depth &&
		    !memcmp(samples_frames(samples, id), key->frames, key->depth * sizeof *key->frames))
			return id;
	index_insert(&search, samples->stacks.len);
	return append_stack(samples, key->frames, key->depth);
}

void profile_shrink_samples(struct profile *profile)
{
	struct samples *samples = &profile->samples;
	index_deinit(&samples->stack_index);
	samples->stack_index_dropped = true;
	// The unused end of a huge page is resident too.
	samples->rows.at =
		mem_resize(samples->rows.at, samples->rows.cap = samples->rows.len, sizeof *samples->rows.at);
	samples->frames.at =
		mem_resize(samples->frames.at, samples->frames.cap = samples->frames.len, sizeof *samples->frames.at);
}

static void restore_stack_index(struct samples *samples)
{
	if (!samples->stack_index_dropped)
		return;
	samples->stack_index_dropped = false;
	for (stack_id id = 0; id < samples->stacks.len; id++) {
		if (samples_depth(samples, id) == 1)
			continue;
		uint64_t hash =
			hash_bytes(samples_frames(samples, id), samples_depth(samples, id) * sizeof(location_id));
		struct index_search search = search_stacks(samples, hash);
		for (stack_id other; index_next(&search, &other);)
			continue;
		index_insert(&search, id);
	}
}

stack_id profile_stack(struct profile *profile, const location_id *frames, size_t depth)
{
	restore_stack_index(&profile->samples);
	struct stack_key key = key_of_stack(profile, frames, depth);
	return intern_stack(&profile->samples, &key);
}

// Finding a stack and its row takes three loads, each of which waits for the one before and seldom hits a cache. Each
// pass here starts one of them for all the stacks, so that the waits overlap.
void profile_stacks(struct profile *profile, const location_id *frames, const uint32_t *depths, size_t count,
		    stack_id *stacks)
{
	struct samples *samples = &profile->samples;
	restore_stack_index(samples);
	struct stack_key keys[STACKS_AT_ONCE];
	if (!(profile->needs & WITH_STACKS)) {
		for (size_t i = 0; i < count; frames += depths[i++])
			stacks[i] = lone_stack(samples, *key_of_stack(profile, frames, depths[i]).frames);
		for (size_t i = 0; i < count; i++)
			profile_expect_sample(profile, stacks[i]);
		return;
	}
	for (size_t i = 0; i < count; frames += depths[i++]) {
		keys[i] = key_of_stack(profile, frames, depths[i]);
		size_t slot = search_stacks(samples, keys[i].hash).at;
		__builtin_prefetch(&samples->stack_index.slots[slot]);
	}
	for (size_t i = 0; i < count; i++) {
		struct index_search search = search_stacks(samples, keys[i].hash);
		stacks[i] = 0; // a guess so far
		index_next(&search, &stacks[i]);
		__builtin_prefetch(&samples->stacks.at[stacks[i]]);
	}
	for (size_t i = 0; i < count; i++) {
		const struct stack *guess = &samples->stacks.at[stacks[i]];
		__builtin_prefetch(samples->frames.at + guess->start);
		__builtin_prefetch(samples->frames.at + guess->start + guess->depth / 2);
		__builtin_prefetch(samples->frames.at + guess->start + guess->depth - 1);
		profile_expect_sample(profile, stacks[i]);
	}
	for (size_t i = 0; i < count; i++)
		stacks[i] = intern_stack(samples, &keys[i]);
}

location_id profile_idle_root(struct profile *profile)
{
	if (!profile->idle_root)
		profile->idle_root = profile_named_frame(profile, text_of("(idle)"), 0);
	return profile->idle_root;
}

static stack_id under_idle_root(struct profile *profile, stack_id stack)
{
	location_id root = profile_idle_root(profile);
	const location_id *frames = samples_frames(&profile->samples, stack);
	size_t depth = samples_depth(&profile->samples, stack);
	if (frames[depth - 1] == root)
		return stack;
	location_id shallow[128];
	SCOPED_FREE location_id *deep = depth < COUNT_OF(shallow) ? NULL : mem_alloc(depth + 1, sizeof *deep);
	location_id *rooted = memcpy(deep ? deep : shallow, frames, depth * sizeof *frames);
	rooted[depth] = root;
	return profile_stack(profile, rooted, depth + 1);
}

// Field by field: a wider load would have to wait for the narrow stores that have just filled the sample.
static inline bool fold_together(const struct sample *a, const struct sample *b)
{
	return !((a->stack ^ b->stack) | (a->thread ^ b->thread) | (a->labels ^ b->labels) | (a->flags ^ b->flags) |
		 (uint32_t)(a->event ^ b->event) | (uint32_t)(a->cpu ^ b->cpu));
}

static inline uint64_t fold_hash(const struct sample *sample)
{
	uint64_t rest = pair_key(sample->labels ^ sample->flags << 24, (uint32_t)sample->event << 16 | sample->cpu);
	return hash_u64(hash_u64(pair_key(sample->stack, sample->thread)) ^ rest);
}

// The row to add to; or NULL, after noting that the next row will be this sample's.
static inline struct sample *row_to_fold_into(struct samples *samples, const struct sample *sample)
{
	struct stack *stack = &samples->stacks.at[sample->stack];
	if (!stack->first_sample) {
		stack->first_sample = (uint32_t)samples->rows.len + 1;
		return NULL;
	}
	struct sample *first = &samples->rows.at[stack->first_sample - 1];
	if (fold_together(first, sample))
		return first;
	struct index_search search = index_search(&samples->row_index, fold_hash(sample));
	for (uint32_t row; index_next(&search, &row);)
		if (fold_together(&samples->rows.at[row], sample))
			return &samples->rows.at[row];
	index_insert(&search, samples->rows.len);
	return NULL;
}

static inline void drop_unneeded(unsigned needs, struct sample *sample)
{
	sample->time = needs & WITH_TIMES ? sample->time : NO_TIME;
	sample->thread = needs & WITH_THREADS ? sample->thread : 0;
	sample->labels = needs & WITH_LABELS ? sample->labels : 0;
	sample->cpu = needs & WITH_CPUS && sample->cpu < LIMIT_CPUS ? sample->cpu : NO_CPU;
}

void profile_expect_row(const struct profile *profile, struct sample sample)
{
	const struct index *index = &profile->samples.row_index;
	drop_unneeded(profile->needs, &sample);
	__builtin_prefetch(&index->slots[(uint32_t)fold_hash(&sample) & (index->capacity - 1)]);
}

void profile_add_sample(struct profile *profile, struct sample sample)
{
	// Every figure of a report is a part of this total, so no other sum of samples can overflow.
	struct tally *total = &profile->events.at[sample.event].total;
	profile_sum(profile, &total->cost, sample.weight);
	profile_sum(profile, &total->samples, sample.count);

	drop_unneeded(profile->needs, &sample);
	if (sample.flags & SAMPLE_IDLE && profile->needs & WITH_STACKS && profile->shape == SHAPE_STACKS)
		sample.stack = under_idle_root(profile, sample.stack);

	struct sample *row = sample.time == NO_TIME ? row_to_fold_into(&profile->samples, &sample) : NULL;
	if (row) {
		row->weight += sample.weight;
		row->count += sample.count;
	} else {
		vec_push(&profile->samples.rows, sample);
	}
}

void profile_add_cost(struct profile *profile, location_id location, thread_id thread, event_id event,
		      struct tally tally)
{
	struct sample sample = SAMPLE_INIT;
	sample.stack = profile_stack(profile, &location, 1);
	sample.thread = thread;
	sample.event = event;
	sample.weight = tally.cost;
	sample.count = tally.samples;
	profile_add_sample(profile, sample);
}

struct samples profile_take_samples(struct profile *profile)
{
	struct samples taken = profile->samples;
	index_deinit(&taken.row_index);
	index_deinit(&taken.stack_index);
	vec_free(&taken.lone_stacks);
	profile->samples = (struct samples){0};
	profile_stack(profile, NULL, 0);
	VEC_EACH(event, &profile->events)
		event->total = (struct tally){0};
	return taken;
}

void samples_deinit(struct samples *samples)
{
	vec_free(&samples->rows);
	vec_free(&samples->stacks);
	vec_free(&samples->frames);
	vec_free(&samples->lone_stacks);
	index_deinit(&samples->row_index);
	index_deinit(&samples->stack_index);
}

static struct arc as_needed(const struct profile *profile, struct arc arc)
{
	arc.thread = profile->needs & WITH_THREADS ? arc.thread : 0;
	arc.cpu = profile->needs & WITH_CPUS ? arc.cpu : NO_CPU;
	return arc;
}

uint32_t profile_append_arc(struct profile *profile, struct arc arc)
{
	if (profile->arcs.len >= UINT32_MAX)
		mem_exhausted();
	vec_push(&profile->arcs, as_needed(profile, arc));
	return (uint32_t)profile->arcs.len - 1;
}

uint32_t profile_add_arc(struct profile *profile, struct arc arc)
{
	arc = as_needed(profile, arc);
	uint64_t hash = hash_u64(hash_u64(pair_key(arc.site, arc.callee)) ^ pair_key(arc.thread, arc.cpu));
	struct index_search search = index_search(&profile->arc_index, hash);
	for (uint32_t id; index_next(&search, &id);) {
		struct arc *known = &profile->arcs.at[id];
		if (known->site == arc.site && known->callee == arc.callee && known->thread == arc.thread &&
		    known->cpu == arc.cpu) {
			profile_sum(profile, &known->calls, arc.calls);
			return id;
		}
	}
	index_insert(&search, profile->arcs.len);
	return profile_append_arc(profile, arc);
}

void profile_charge_arc(struct profile *profile, uint32_t arc, event_id event, struct tally tally)
{
	struct event *of = &profile->events.at[event];
	vec_extend(&of->arcs, (size_t)arc + 1);
	profile_sum(profile, &of->arcs.at[arc].cost, tally.cost);
	profile_sum(profile, &of->arcs.at[arc].samples, tally.samples);
}
