// From stacks to a graph. Slices of the samples are tallied apart, each on a thread, and then added in order.
#include "model/base/parallel.h"
#include "model/graph.h"

enum { FEWEST_ROWS_PER_SLICE = 20000 };

#define NO_CALLER UINT32_MAX

// One call site calling one function, within one event, thread and CPU.
struct passage {
	location_id site; // or NO_CALLER
	function_id callee;
	uint64_t context;
	struct tally outermost; // of the samples in which it enters the callee's outermost frame
	struct tally inner; // of the other samples that have it
	uint32_t seen; // the last sample that had it
};

// A site mostly has the callee that it had before, which saves the look-up.
struct site {
	function_id function;
	uint32_t passage;
};

struct tallier {
	VEC(struct passage) passages; // the first is never a match
	struct index index;
};

struct reduction {
	struct profile *profile;
	struct samples samples;
	size_t slices;
	struct tallier *talliers;
};

static uint64_t context_of(const struct sample *sample)
{
	return pair_key(sample->thread, (uint32_t)sample->cpu << 16 | sample->event);
}

static uint32_t find_passage(struct tallier *t, location_id site, function_id callee, uint64_t context)
{
	struct index_search search = index_search(&t->index, hash_u64(pair_key(site, callee) ^ hash_u64(context)));
	for (uint32_t id; index_next(&search, &id);) {
		const struct passage *known = &t->passages.at[id];
		if (known->site == site && known->callee == callee && known->context == context)
			return id;
	}
	index_insert(&search, t->passages.len);
	vec_push(&t->passages, (struct passage){site, callee, context});
	return (uint32_t)t->passages.len - 1;
}

// No check for overflow: every sum is a part of the event's total.
static inline void add_tally(struct tally *sum, struct tally more)
{
	sum->cost += more.cost;
	sum->samples += more.samples;
}

static void tally_slice(const struct reduction *r, size_t slice)
{
	const struct profile *profile = r->profile;
	struct tallier t = {0};
	vec_push(&t.passages, (struct passage){.callee = NO_CALLER});
	SCOPED_FREE struct site *sites = mem_alloc(profile->locations.len, sizeof *sites);
	SCOPED_FREE uint32_t *function_seen = mem_zeroed(profile->functions.len, sizeof *function_seen);
	for (size_t i = 0; i < profile->locations.len; i++)
		sites[i] = (struct site){profile->locations.at[i].function};

	size_t rows = r->samples.rows.len;
	for (size_t row = rows * slice / r->slices; row < rows * (slice + 1) / r->slices; row++) {
		const struct sample *sample = &r->samples.rows.at[row];
		const location_id *frames = samples_frames(&r->samples, sample->stack);
		const struct tally tally = {sample->weight, sample->count};
		const uint64_t context = context_of(sample);
		const uint32_t number = (uint32_t)row + 1;
		location_id from = NO_CALLER;
		uint32_t no_passage = 0, *last = &no_passage;
		for (size_t i = samples_depth(&r->samples, sample->stack); i--;) {
			struct site *site = &sites[frames[i]];
			struct passage *passage = &t.passages.at[*last];
			if (passage->callee != site->function || passage->context != context) {
				*last = find_passage(&t, from, site->function, context);
				passage = &t.passages.at[*last];
			}
			if (passage->seen != number)
				add_tally(function_seen[site->function] != number ? &passage->outermost
										  : &passage->inner,
					  tally);
			passage->seen = function_seen[site->function] = number;
			from = frames[i];
			last = &site->passage;
		}
	}
	index_deinit(&t.index);
	r->talliers[slice] = t;
}

// Touches only the profile's samples and totals, which the slices leave alone.
static void add_self_costs(const struct reduction *r)
{
	struct profile *profile = r->profile;
	SCOPED_FREE uint32_t *held_for = mem_zeroed(profile->locations.len, sizeof *held_for); // plus one
	SCOPED_VEC vec_sample held = {0};
	VEC_EACH(sample, &r->samples.rows) {
		location_id leaf = *samples_frames(&r->samples, sample->stack);
		struct sample *self = held_for[leaf] ? &held.at[held_for[leaf] - 1] : NULL;
		if (self && context_of(self) == context_of(sample) && self->flags == sample->flags &&
		    self->labels == sample->labels) {
			self->weight += sample->weight;
			self->count += sample->count;
			continue;
		}
		struct sample fresh = *sample;
		fresh.stack = self ? self->stack : profile_stack(profile, &leaf, 1);
		fresh.time = NO_TIME;
		if (self) {
			profile_add_sample(profile, fresh);
		} else {
			vec_push(&held, fresh);
			held_for[leaf] = (uint32_t)held.len;
		}
	}
	VEC_EACH(self, &held)
		profile_add_sample(profile, *self);
}

static void run_part(void *context, size_t part)
{
	const struct reduction *r = context;
	if (part < r->slices)
		tally_slice(r, part);
	else
		add_self_costs(r);
}

// What saves look-ups for a callee.
struct target {
	location_id entry;
	uint32_t total_arc; // plus one
	uint64_t context;
};

static void add_passage(struct profile *profile, const struct passage *passage, enum charge charge,
			struct target *target)
{
	event_id event = (event_id)passage->context;
	target->entry = target->entry ? target->entry : graph_entry(profile, passage->callee);
	struct arc arc = {0, target->entry, (thread_id)(passage->context >> 32), (uint16_t)(passage->context >> 16)};
	if (!target->total_arc || target->context != passage->context)
		*target = (struct target){target->entry, profile_add_arc(profile, arc) + 1, passage->context};
	profile_charge_arc(profile, target->total_arc - 1, event, passage->outermost);
	if (passage->site == NO_CALLER)
		return;

	struct tally all = passage->outermost;
	add_tally(&all, passage->inner);
	arc.site = passage->site ? passage->site : graph_unknown_site(profile);
	arc.calls = profile->has & WITH_CALLS ? 0 : all.samples;
	profile_charge_arc(profile, profile_add_arc(profile, arc), event,
			   charge == CHARGE_EVERY_ARC ? all : passage->outermost);
}

void graph_from_stacks(struct profile *profile, enum charge charge)
{
	if (profile->shape == SHAPE_GRAPH)
		return;
	profile->shape = SHAPE_GRAPH;
	profile->states_inclusive = true;
	struct reduction r = {profile, profile_take_samples(profile)};
	r.slices = MAX(MIN(profile->jobs, r.samples.rows.len / FEWEST_ROWS_PER_SLICE), 1);
	SCOPED_FREE struct tallier *talliers = r.talliers = mem_alloc(r.slices, sizeof *talliers);
	parallel_for((unsigned)r.slices + (r.slices > 1), r.slices + 1, run_part, &r);
	samples_deinit(&r.samples);

	SCOPED_FREE struct target *targets = mem_zeroed(profile->functions.len, sizeof *targets);
	for (struct tallier *t = talliers; t < talliers + r.slices; t++) {
		for (size_t i = 1; i < t->passages.len; i++)
			add_passage(profile, &t->passages.at[i], charge, &targets[t->passages.at[i].callee]);
		vec_free(&t->passages);
	}
}
