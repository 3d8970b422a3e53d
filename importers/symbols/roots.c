#include "importers/symbols/roots.h"

enum role { UNJUDGED, ORDINARY, UNMAPPED, KERNEL, UNNAMED, START };

static bool starts_threads(const char *name)
{
	static const char *const prefixes[] = {
		"__libc_start_",          "__libc_init",         "_dl_start",     "__clone",
		"runtime.goexit",         "runtime.mstart",      "runtime.mcall", "runtime.morestack",
		"runtime.rt0_go",         "runtime.systemstack", "runtime.clone", "__start_thread",
		"libc_start_main_stage2",
	};
	static const char *const names[] = {"main",         "_start", "start", "start_thread",
					    "thread_start", "clone",  "clone3"};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (*name == *prefixes[i] && text_starts(text_of(name), prefixes[i]))
			return true;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

static enum role role_of(const struct profile *profile, location_id location)
{
	const struct function *function = profile_function_at(profile, location);
	if (profile->modules.at[function->module].kernel)
		return KERNEL;
	if (function->unnamed)
		return function->module ? UNNAMED : UNMAPPED;
	return starts_threads(profile_text(profile, function->name)) ? START : ORDINARY;
}

static inline enum role cached_role(const struct profile *profile, uint8_t *roles, location_id location)
{
	if (!roles[location])
		roles[location] = (uint8_t)role_of(profile, location);
	return roles[location];
}

// A walk that got some way and ends in code without a name, such as a stripped C library, gets the benefit of the
// doubt.
static bool is_whole(const struct profile *profile, uint8_t *roles, stack_id stack)
{
	const location_id *frames = samples_frames(&profile->samples, stack);
	size_t depth = samples_depth(&profile->samples, stack);
	bool outermost = true;
	for (size_t i = depth; i--;) {
		enum role role = cached_role(profile, roles, frames[i]);
		if (role == START)
			return true;
		if (role == KERNEL)
			return i == depth - 1;
		if (role == UNNAMED && outermost && i && cached_role(profile, roles, frames[i - 1]) != KERNEL)
			return true;
		outermost &= role == UNMAPPED;
	}
	return false;
}

void flag_broken_stacks(struct profile *profile)
{
	if (!profile->roots_unchecked || !(profile->needs & profile->has & WITH_STACKS))
		return;
	profile->roots_unchecked = false;
	SCOPED_FREE uint8_t *roles = mem_zeroed(profile->locations.len, 1);
	SCOPED_FREE bool *broken = mem_zeroed(profile->samples.stacks.len, sizeof *broken);
	for (stack_id stack = 1; stack < profile->samples.stacks.len; stack++)
		broken[stack] = !is_whole(profile, roles, stack);
	VEC_EACH(sample, &profile->samples.rows)
		if (broken[sample->stack] && !(sample->flags & SAMPLE_IDLE))
			sample->flags |= SAMPLE_BROKEN;
}
