// Folded stacks: a line of `root;caller;leaf COST` for each stack, sorted.
#include "model/folded.h"

#include "analyses/unfold.h"
#include "exporters/escape.h"
#include "exporters/exporter.h"
#include "exporters/stack_order.h"

typedef VEC(struct text) vec_label;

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

static int by_text(const void *a, const void *b, void *profile)
{
	return strcmp(profile_text(profile, *(const string_id *)a), profile_text(profile, *(const string_id *)b));
}

// Numbers the distinct labels from 1, in sorted order, and gives each location's number. The caller frees.
static uint32_t *number_labels(struct profile *profile, vec_label *labels)
{
	SCOPED(output_deinit) struct output scratch;
	output_open_memory(&scratch);
	SCOPED_FREE string_id *of_function = mem_alloc(profile->functions.len, sizeof *of_function);
	SCOPED_VEC vec_u32 sorted = {0};
	for (function_id id = 0; id < profile->functions.len; id++) {
		of_function[id] = label_of(profile, &profile->functions.at[id], &scratch);
		vec_push(&sorted, of_function[id]);
	}
	vec_sort_with(&sorted, by_text, profile);

	SCOPED_FREE uint32_t *of_string = mem_zeroed(profile->strings.len, sizeof *of_string);
	vec_extend(labels, 1);
	VEC_EACH(label, &sorted) {
		if (of_string[*label])
			continue;
		of_string[*label] = (uint32_t)labels->len;
		vec_push(labels, profile->strings.at[*label]);
	}
	uint32_t *numbers = mem_alloc(profile->locations.len, sizeof *numbers);
	for (location_id id = 0; id < profile->locations.len; id++)
		numbers[id] = of_string[of_function[profile->locations.at[id].function]];
	return numbers;
}

static bool folded_write(struct profile *profile, const struct export_options *options, struct output *out,
			 struct error *err)
{
	const struct event *event = &profile->events.at[options->event];
	if (!event->total.cost)
		return fail(err, "the total of `%s` is 0, so there are no folded stacks; convert to callgrind instead",
			    profile_text(profile, event->name));
	unfold_graph(profile);
	SCOPED_VEC vec_label labels = {0};
	SCOPED_FREE uint32_t *numbers = number_labels(profile, &labels);
	SCOPED(stack_order_deinit) struct stack_order order = stack_order_of(profile, numbers);
	SCOPED_FREE uint64_t *costs = mem_zeroed(order.distinct.len, sizeof *costs);
	VEC_EACH(sample, &profile->samples.rows)
		costs[order.place[sample->stack]] += sample->event == options->event ? sample->weight : 0;

	for (size_t line = 0; line < order.distinct.len; line++) {
		stack_order_prefetch(&order, &profile->samples, line);
		if (!costs[line])
			continue;
		const location_id *frames = samples_frames(&profile->samples, order.distinct.at[line]);
		for (uint32_t i = samples_depth(&profile->samples, order.distinct.at[line]); i--;) {
			put_text(out, labels.at[numbers[frames[i]]]);
			put_char(out, i ? ';' : ' ');
		}
		put_u64(out, costs[line]);
		put_char(out, '\n');
	}
	if (profile->estimated)
		profile_note(profile, "the source has calls but no stacks, so the stacks written are estimates with "
				      "exact self costs");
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
