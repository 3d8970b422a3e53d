#include "analyses/cpus.h"

#include "analyses/events.h"

bool gives_utilisation(const struct profile *profile, event_id event)
{
	return profile->all_cpus && profile->events.at[event].cpu_time && !strcmp(event_unit(profile, event), "ns") &&
	       profile->duration && profile->duration != NO_TIME;
}

vec_u32 cpus_in_use(const struct profile *profile, event_id event)
{
	SCOPED_FREE bool *used = mem_zeroed((size_t)NO_CPU + 1, sizeof *used);
	VEC_EACH(sample, &profile->samples.rows)
		used[sample->cpu] |= sample->event == event;
	VEC_EACH(slice, &profile->slices)
		used[slice->cpu] = true;
	// An idle processor may take no samples at all.
	for (size_t cpu = 0;
	     profile->all_cpus && !profile->some_cpus_chosen && cpu < MIN(profile->cpu_count, LIMIT_CPUS); cpu++)
		used[cpu] = true;
	vec_u32 cpus = {0};
	for (uint32_t cpu = 0; cpu <= NO_CPU; cpu++)
		if (used[cpu])
			vec_push(&cpus, cpu);
	return cpus;
}

struct activity activity_compute(const struct profile *profile, event_id event, size_t bins)
{
	struct activity activity = {.cpus = cpus_in_use(profile, event), .start = NO_TIME};
	uint64_t last = 0;
	VEC_EACH(sample, &profile->samples.rows) {
		if (sample->event == event && sample->time != NO_TIME) {
			activity.start = MIN(activity.start, sample->time);
			last = MAX(last, sample->time);
		}
	}
	if (activity.start >= last)
		return activity;
	activity.bins = bins;
	activity.bin_ns = (last - activity.start) / bins + 1;
	activity.costs = mem_zeroed(activity.cpus.len * bins, sizeof *activity.costs);
	SCOPED_FREE uint32_t *row_of_cpu = mem_zeroed((size_t)NO_CPU + 1, sizeof *row_of_cpu);
	for (uint32_t row = 0; row < activity.cpus.len; row++)
		row_of_cpu[activity.cpus.at[row]] = row;
	VEC_EACH(sample, &profile->samples.rows) {
		if (sample->event != event || sample->time == NO_TIME || sample->flags & SAMPLE_IDLE)
			continue;
		uint64_t *cost = &activity.costs[row_of_cpu[sample->cpu] * bins +
						 (sample->time - activity.start) / activity.bin_ns];
		*cost += sample->weight;
		activity.full = MAX(activity.full, *cost);
	}
	activity.is_utilisation = gives_utilisation(profile, event);
	activity.full = activity.is_utilisation ? activity.bin_ns : activity.full;
	return activity;
}

void activity_deinit(struct activity *activity)
{
	vec_free(&activity->cpus);
	free(activity->costs);
}
