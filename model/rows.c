// Editing samples in place.
#include "model/profile.h"

void profile_rows_changed(struct profile *profile, size_t count)
{
	struct samples *samples = &profile->samples;
	samples->rows.len = count;
	index_deinit(&samples->row_index);
	VEC_EACH(stack, &samples->stacks)
		stack->first_sample = 0;
	VEC_EACH(event, &profile->events)
		event->total = (struct tally){0};
	VEC_EACH(sample, &samples->rows) {
		profile->events.at[sample->event].total.cost += sample->weight;
		profile->events.at[sample->event].total.samples += sample->count;
	}
}
