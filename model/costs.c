// Stacks, samples and arcs: where costs arrive and fold.
#include "model/costs.h"

stack_id profile_stack(struct profile *profile, const location_id *frames, size_t depth)
{
	static const location_id unknown = 0;
	struct samples *samples = &profile->samples;
	if (depth > LIMIT_STACK_DEPTH) {
		profile->fault = "a stack is deeper than the limit of 1,048,576 frames; the file is probably damaged";
		depth = 0;
	}
	if (!depth)
		frames = &unknown;
	if (!depth || !(profile->needs & WITH_STACKS))
		depth = 1;

	size_t size = depth * sizeof *frames;
	struct index_search search = index_search(&samples->stack_index, hash_bytes(frames, size));
	for (stack_id id; index_next(&search, &id);)
		if (samples_depth(samples, id) == depth && !memcmp(samples_frames(samples, id), frames, size))
			return id;
	if (samples->frames.len + depth > UINT32_MAX)
		mem_exhausted();
	index_insert(&search, samples->stacks.len);
	vec_push(&samples->stacks, (struct stack){.start = (uint32_t)samples->frames.len, .depth = (uint32_t)depth});
	vec_append(&samples->frames, frames, depth);
	return (stack_id)samples->stacks.len - 1;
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

// Samples fold when they are equal from `stack` to `flags`.
#define FOLD_KEY_SIZE (offsetof(struct sample, flags) + sizeof(uint32_t) - offsetof(struct sample, stack))

static const void *fold_key(const struct sample *sample)
{
	return (const char *)sample + offsetof(struct sample, stack);
}

// The row to add to; or NULL, after noting that the next row will be this sample's.
static struct sample *row_to_fold_into(struct samples *samples, const struct sample *sample)
{
	struct stack *stack = &samples->stacks.at[sample->stack];
	if (!stack->first_sample) {
		stack->first_sample = (uint32_t)samples->rows.len + 1;
		return NULL;
	}
	struct sample *first = &samples->rows.at[stack->first_sample - 1];
	if (!memcmp(fold_key(first), fold_key(sample), FOLD_KEY_SIZE))
		return first;
	struct index_search search = index_search(&samples->row_index, hash_bytes(fold_key(sample), FOLD_KEY_SIZE));
	for (uint32_t row; index_next(&search, &row);)
		if (!memcmp(fold_key(&samples->rows.at[row]), fold_key(sample), FOLD_KEY_SIZE))
			return &samples->rows.at[row];
	index_insert(&search, samples->rows.len);
	return NULL;
}

void profile_add_sample(struct profile *profile, struct sample sample)
{
	// Every figure of a report is a part of this total, so no other sum of samples can overflow.
	struct tally *total = &profile->events.at[sample.event].total;
	profile_sum(profile, &total->cost, sample.weight);
	profile_sum(profile, &total->samples, sample.count);

	unsigned needs = profile->needs;
	sample.time = needs & WITH_TIMES ? sample.time : NO_TIME;
	sample.thread = needs & WITH_THREADS ? sample.thread : 0;
	sample.labels = needs & WITH_LABELS ? sample.labels : 0;
	sample.cpu = needs & WITH_CPUS && sample.cpu < LIMIT_CPUS ? sample.cpu : NO_CPU;
	if (sample.flags & SAMPLE_IDLE && needs & WITH_STACKS && profile->shape == SHAPE_STACKS)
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
	index_deinit(&samples->row_index);
	index_deinit(&samples->stack_index);
}

uint32_t profile_add_arc(struct profile *profile, struct arc arc)
{
	const size_t identity = offsetof(struct arc, cpu) + sizeof arc.cpu;
	arc.thread = profile->needs & WITH_THREADS ? arc.thread : 0;
	arc.cpu = profile->needs & WITH_CPUS ? arc.cpu : NO_CPU;
	struct index_search search = index_search(&profile->arc_index, hash_bytes(&arc, identity));
	for (uint32_t id; index_next(&search, &id);) {
		if (!memcmp(&profile->arcs.at[id], &arc, identity)) {
			profile_sum(profile, &profile->arcs.at[id].calls, arc.calls);
			return id;
		}
	}
	index_insert(&search, profile->arcs.len);
	vec_push(&profile->arcs, arc);
	return (uint32_t)profile->arcs.len - 1;
}

void profile_charge_arc(struct profile *profile, uint32_t arc, event_id event, struct tally tally)
{
	struct event *of = &profile->events.at[event];
	vec_extend(&of->arcs, (size_t)arc + 1);
	profile_sum(profile, &of->arcs.at[arc].cost, tally.cost);
	profile_sum(profile, &of->arcs.at[arc].samples, tally.samples);
}
