// Folded stacks: a line of `root;caller;leaf COST` for each stack, sorted.
#include "model/folded.h"

#include "analyses/rewrite.h"
#include "exporters/escape.h"
#include "exporters/exporter.h"

// A function as it is written.
static string_id label_of(struct profile *profile, const struct function *function, struct output *scratch)
{
	const struct module *module = &profile->modules.at[function->module];
	scratch->used = 0;
	for (struct text rest = profile->strings.at[function->name]; rest.len;) {
		size_t before = rest.len;
		struct text part = text_cut(&rest, ';');
		put_plain(scratch, part);
		if (part.len < before)
			put_string(scratch, FOLDED_SEMICOLON);
	}
	if (module->kernel)
		put_string(scratch, FOLDED_KERNEL_MARK);
	else if (module->kind == MODULE_JIT || text_is(profile->strings.at[module->path], FOLDED_JIT_MODULE))
		put_string(scratch, FOLDED_JIT_MARK);
	return profile_intern(profile, (struct text){scratch->buffer, scratch->used});
}

// Leaves a frame for each label, so that stacks which would be written alike are one.
static void reduce_to_labels(struct profile *profile)
{
	SCOPED(output_deinit) struct output scratch;
	output_open_memory(&scratch);
	size_t functions = profile->functions.len, locations = profile->locations.len;
	SCOPED_FREE location_id *of_function = mem_alloc(functions, sizeof *of_function);
	for (function_id id = 0; id < functions; id++) {
		string_id label = label_of(profile, &profile->functions.at[id], &scratch);
		of_function[id] = profile_named_frame(profile, profile->strings.at[label], 0);
	}
	SCOPED(replacements_deinit) struct replacements labels = {0};
	vec_push(&labels.first, 0);
	for (location_id id = 0; id < locations; id++) {
		vec_push(&labels.frames, of_function[profile->locations.at[id].function]);
		vec_push(&labels.first, id + 1);
	}
	rewrite_stacks(profile, &labels, 0);
}

static struct text label_at(const struct profile *profile, location_id location)
{
	return profile->strings.at[profile_function_at(profile, location)->name];
}

static int by_labels_from_root(const void *a, const void *b, void *context)
{
	const struct profile *profile = context;
	const struct stack *x = &profile->samples.stacks.at[*(const stack_id *)a];
	const struct stack *y = &profile->samples.stacks.at[*(const stack_id *)b];
	for (uint32_t step = 1; step <= MIN(x->depth, y->depth); step++) {
		location_id in_x = profile->samples.frames.at[x->start + x->depth - step];
		location_id in_y = profile->samples.frames.at[y->start + y->depth - step];
		if (in_x != in_y)
			return strcmp(label_at(profile, in_x).ptr, label_at(profile, in_y).ptr);
	}
	return COMPARE(x->depth, y->depth);
}

static void put_line(struct output *out, const struct profile *profile, stack_id stack, uint64_t cost)
{
	const location_id *frames = samples_frames(&profile->samples, stack);
	for (uint32_t i = samples_depth(&profile->samples, stack); i--;) {
		put_text(out, label_at(profile, frames[i]));
		put_char(out, i ? ';' : ' ');
	}
	put_u64(out, cost);
	put_char(out, '\n');
}

static bool folded_write(struct profile *profile, const struct export_options *options, struct output *out,
			 __attribute__((unused)) struct error *err)
{
	reduce_to_labels(profile);
	SCOPED_FREE uint64_t *costs = mem_zeroed(profile->samples.stacks.len, sizeof *costs);
	VEC_EACH(sample, &profile->samples.rows)
		costs[sample->stack] += sample->event == options->event ? sample->weight : 0;
	SCOPED_VEC vec_u32 stacks = {0};
	for (stack_id id = 0; id < profile->samples.stacks.len; id++)
		if (costs[id])
			vec_push(&stacks, id);
	vec_sort_with(&stacks, by_labels_from_root, profile);
	VEC_EACH(stack, &stacks)
		put_line(out, profile, *stack, costs[*stack]);
	if (profile->partial)
		profile_note(profile,
			     "folded stacks cannot say that the capture is partial; keep a pprof file if that matters");
	return true;
}

static unsigned folded_needs(__attribute__((unused)) const struct export_options *options)
{
	return WITH_STACKS;
}

const struct exporter folded_exporter = {
	.name = "folded",
	.summary = "folded stacks, for flame graph tools and speedscope",
	.file_names = "*.folded *.collapsed",
	.extension = "folded",
	.needs = folded_needs,
	.write = folded_write,
};
