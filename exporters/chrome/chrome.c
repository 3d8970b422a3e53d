// Chrome trace JSON, for Perfetto, chrome://tracing, DevTools and speedscope.
#include "analyses/events.h"
#include "analyses/unfold.h"
#include "exporters/chrome/parts.h"
#include "model/units.h"

enum { INNERMOST_KEPT = 10 };
#define VIEWABLE_BYTES (UINT64_C(256) << 20) // half of the longest string that a browser can hold

// Puts the main event first and all times into ns. Of a sum and its terms only one side stays: they are the same
// samples.
static void choose_events(struct profile *profile, event_id main_event)
{
	SCOPED_FREE bool *summed = mem_zeroed(profile->events.len, sizeof *summed);
	const struct event *chosen = &profile->events.at[main_event];
	VEC_EACH(formula, &profile->formulas)
		VEC_EACH(term, &formula->terms)
			summed[term->event] |= chosen->restates && formula->name == chosen->name;
	SCOPED_VEC vec_event kept = {0};
	vec_push(&kept, main_event);
	for (size_t id = 0; id < profile->events.len; id++)
		if (id != main_event && !summed[id] && !profile->events.at[id].restates)
			vec_push(&kept, (event_id)id);
	if (main_event || kept.len < profile->events.len)
		events_keep(profile, &kept);
	for (size_t id = 0; id < profile->events.len; id++)
		event_to_ns(profile, (event_id)id);
}

// Keeps both ends of a stack that is too deep: the outer frames hold slices together, and the cost is in the leaf.
static stack_id shortened(struct profile *profile, stack_id stack)
{
	enum { OUTERMOST_KEPT = DEEPEST_NESTING - INNERMOST_KEPT - 1 };
	location_id kept[DEEPEST_NESTING];
	kept[INNERMOST_KEPT] = profile_named_frame(profile, text_of("(frames left out)"), 0);
	const location_id *frames = samples_frames(&profile->samples, stack);
	memcpy(kept, frames, INNERMOST_KEPT * sizeof *kept);
	memcpy(kept + INNERMOST_KEPT + 1, frames + samples_depth(&profile->samples, stack) - OUTERMOST_KEPT,
	       OUTERMOST_KEPT * sizeof *kept);
	return profile_stack(profile, kept, DEEPEST_NESTING);
}

static void shorten_deep_stacks(struct profile *profile)
{
	bool any = false;
	VEC_EACH(stack, &profile->samples.stacks)
		any |= stack->depth > DEEPEST_NESTING;
	for (size_t row = 0; any && row < profile->samples.rows.len; row++) {
		stack_id *stack = &profile->samples.rows.at[row].stack;
		if (samples_depth(&profile->samples, *stack) > DEEPEST_NESTING)
			*stack = shortened(profile, *stack);
	}
	if (any)
		profile_note(profile,
			     "viewers nest %d slices at most, so deeper stacks have \"(frames left out)\" above their "
			     "last %d; --hide takes out frames of your choice",
			     DEEPEST_NESTING, INNERMOST_KEPT);
}

static bool fits_in_time(const struct timeline *timeline, struct error *err)
{
	VEC_EACH(sample, &timeline->profile->samples.rows)
		if (sample->time != NO_TIME && timeline_elapsed(timeline, sample->time) == LATEST_NS)
			return fail(err, "its samples span more than 26 days, which viewers cannot show exactly; keep "
					 "a part with --time");
	return true;
}

// Leaves the samples that have no time.
static void draw_timed(struct timeline *timeline)
{
	struct profile *profile = timeline->profile;
	SCOPED_FREE struct pace *paces = mem_zeroed(profile->events.len + 1, sizeof *paces);
	draw_stacks(timeline, paces);
	draw_schedules(timeline);
	draw_markers(timeline);
	draw_processors(timeline, paces);
	size_t kept = 0;
	VEC_EACH(sample, &profile->samples.rows)
		if (sample->time == NO_TIME)
			profile->samples.rows.at[kept++] = *sample;
	profile_rows_changed(profile, kept);
}

// Works out from what was written which --min-duration would have been enough.
static void note_size(const struct timeline *timeline)
{
	uint64_t size = output_size(timeline->out), left = size;
	if (size <= VIEWABLE_BYTES)
		return;
	size_t bit = 0;
	while (left > VIEWABLE_BYTES && bit < COUNT_OF(timeline->bytes_by_length) - 1)
		left -= timeline->bytes_by_length[bit++];
	uint64_t microseconds = MAX((UINT64_C(1) << bit) / TICKS_PER_US, 1);
	SCOPED_FREE char *shorter =
		mem_printf(", or leave out short slices with --min-duration %" PRIu64 "us", microseconds);
	profile_note(timeline->profile,
		     "the trace is %s of JSON, and viewers in a browser may fail above %s; keep a part with --time "
		     "FROM..TO or --process%s (a name that ends in .gz saves disk space, but not the viewer's memory)",
		     figure_cost(size, "bytes").text, figure_cost(VIEWABLE_BYTES, "bytes").text,
		     left <= VIEWABLE_BYTES ? shorter : "");
}

static bool chrome_write(struct profile *profile, const struct export_options *options, struct output *out,
			 struct error *err)
{
	if (profile->events.len)
		choose_events(profile, options->event);
	unfold_graph(profile);
	shorten_deep_stacks(profile);

	SCOPED(timeline_deinit) struct timeline timeline;
	timeline_begin(&timeline, profile, options, out);
	if (!fits_in_time(&timeline, err))
		return false;
	if (profile->has & WITH_TIMES)
		draw_timed(&timeline);
	for (size_t event = 0; event < profile->events.len; event++)
		if (profile->events.at[event].total.cost)
			draw_synthetic(&timeline, (event_id)event, MAX(options->min_share, 0));
	if (!timeline.has_content)
		return fail(err, "%s",
			    options->min_duration || options->min_share > 0
				    ? "no slice is long enough; lower --min-duration or --min-share"
				    : "it has no cost that could be drawn as a slice; see its counts with profkit top");
	timeline_end(&timeline, options->title);
	if (profile->samples.rows.len)
		profile_note(profile, "costs without times are drawn in a synthetic layout: widths are costs, and the "
				      "order is not that of the run");
	note_size(&timeline);
	return true;
}

static unsigned chrome_needs(__attribute__((unused)) const struct export_options *options)
{
	return WITH_STACKS | WITH_THREADS | WITH_CPUS | WITH_TIMES | WITH_SCHEDULE | WITH_MARKERS | WITH_ALL_EVENTS;
}

const struct exporter chrome_exporter = {
	.name = "chrome",
	.summary = "a timeline in Chrome trace JSON, for Perfetto, DevTools and speedscope",
	.file_names = "*.json",
	.extension = "json",
	.needs = chrome_needs,
	.write = chrome_write,
};
