#include "analyses/rewrite.h"

void replacements_deinit(struct replacements *replacements)
{
	vec_free(&replacements->first);
	vec_free(&replacements->frames);
}

void rewrite_stacks(struct profile *profile, const struct replacements *replacements, location_id emptied)
{
	SCOPED(samples_deinit) struct samples old = profile_take_samples(profile);
	SCOPED_FREE stack_id *rewritten = mem_zeroed(old.stacks.len, sizeof *rewritten); // plus one
	SCOPED_VEC vec_u32 frames = {0};
	VEC_EACH(sample, &old.rows) {
		if (!rewritten[sample->stack]) {
			frames.len = 0;
			for (size_t i = 0; i < samples_depth(&old, sample->stack); i++) {
				const uint32_t *first = &replacements->first.at[samples_frames(&old, sample->stack)[i]];
				for (uint32_t k = first[0]; k < first[1]; k++)
					vec_push(&frames, replacements->frames.at[k]);
			}
			if (!frames.len)
				vec_push(&frames, emptied);
			rewritten[sample->stack] = profile_stack(profile, frames.at, frames.len) + 1;
		}
		sample->stack = rewritten[sample->stack] - 1;
		profile_add_sample(profile, *sample);
	}
}

// A function that is inlined in some places and called in others is one function. Those of one name in one module,
// which only their addresses tell apart, cannot be matched with an inlined copy and stay apart from it.
static struct map out_of_line_functions(const struct profile *profile)
{
	struct map by_name = {0};
	SCOPED_FREE bool *listed = mem_zeroed(profile->functions.len, sizeof *listed);
	VEC_EACH(location, &profile->locations) {
		const struct function *function = &profile->functions.at[location->function];
		if (listed[location->function])
			continue;
		listed[location->function] = true;
		uint64_t *known = map_at(&by_name, pair_key(function->module, function->name));
		*known = *known ? UINT64_MAX : location->function;
	}
	return by_name;
}

static function_id unified(const struct profile *profile, const struct map *by_name, function_id inlined)
{
	const struct function *copy = &profile->functions.at[inlined];
	uint64_t called = map_get(by_name, pair_key(copy->module, copy->name));
	if (!called || called == UINT64_MAX)
		return inlined;
	string_id file = profile->functions.at[called].file;
	return !file || !copy->file || file == copy->file ? (function_id)called : inlined;
}

void expand_inlined_calls(struct profile *profile)
{
	if (!profile->inlined.len || profile->shape != SHAPE_STACKS)
		return;
	SCOPED(map_deinit) struct map by_name = out_of_line_functions(profile);
	SCOPED(replacements_deinit) struct replacements expanded = {0};
	vec_push(&expanded.first, 0);
	for (location_id id = 0, count = (location_id)profile->locations.len; id < count; id++) {
		struct location at = profile->locations.at[id];
		for (uint32_t i = 0; i < at.inlined_count; i++) {
			struct inlined_call call = profile->inlined.at[at.first_inlined + i];
			function_id callee = unified(profile, &by_name, call.function);
			vec_push(&expanded.frames, profile_location(profile, callee, at.file, at.line, at.address));
			at.file = call.file;
			at.line = call.line;
		}
		vec_push(&expanded.frames,
			 at.inlined_count ? profile_location(profile, at.function, at.file, at.line, at.address) : id);
		vec_push(&expanded.first, (uint32_t)expanded.frames.len);
	}
	rewrite_stacks(profile, &expanded, 0);
}
