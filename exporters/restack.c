#include "exporters/restack.h"

void restack(struct profile *profile, const location_id *stand_ins)
{
	SCOPED(samples_deinit) struct samples old = profile_take_samples(profile);
	VEC_EACH(frame, &old.frames)
		*frame = stand_ins[*frame];
	SCOPED_FREE stack_id *stacks = mem_alloc(old.stacks.len, sizeof *stacks);
	for (stack_id id = 0; id < old.stacks.len; id++)
		stacks[id] = profile_stack(profile, samples_frames(&old, id), samples_depth(&old, id));
	VEC_EACH(sample, &old.rows) {
		sample->stack = stacks[sample->stack];
		profile_add_sample(profile, *sample);
	}
}
