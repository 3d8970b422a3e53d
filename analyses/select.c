#include "analyses/select.h"

#include "analyses/hotspots.h"
#include "analyses/pattern.h"
#include "analyses/rename.h"
#include "analyses/rewrite.h"
#include "model/units.h"

enum { MOST_SHOWN = 8 };

// Each set is NULL where its filter is not in use.
struct filters {
	struct profile *profile;
	const struct selection *selection;
	bool *processes, *threads, *modules, *cpus, *focus, *ignore, *hide;
	uint64_t from, to;
	struct arena arena;
};

unsigned selection_needs(const struct selection *s)
{
	return (s->processes.len || s->threads.len ? WITH_THREADS : 0U) | (s->cpus ? WITH_CPUS : 0U) |
	       (s->time ? WITH_TIMES : 0U) | (s->focus.len || s->ignore.len || s->hide.len ? WITH_STACKS : 0U);
}

// The largest groups under a key, to show what could have been chosen.
static const char *what_exists(struct filters *f, enum key key)
{
	SCOPED_VEC vec_event events = {0};
	struct error unused;
	if (!events_choose(f->profile, NULL, &events, &unused) || !events.len)
		return "nothing";
	SCOPED(hotspots_deinit) struct hotspots hotspots = hotspots_of(f->profile, KEYS_OF(key), events.at[0], false);
	SCOPED_VEC vec_u32 order = hotspots_order(&hotspots, ORDER_SELF);
	const char *list = "";
	for (size_t i = 0; i < MIN(order.len, MOST_SHOWN); i++)
		list = arena_printf(&f->arena, "%s%s%.60s", list, i ? ", " : "",
				    key_label(key, f->profile, hotspots.rows.at[order.at[i]].place, &f->arena));
	return order.len > MOST_SHOWN ? arena_printf(&f->arena, "%s and more (see top --by %s)", list, key_name(key))
				      : list;
}

static bool task_matches(struct pattern *pattern, const struct profile *profile, uint32_t number, string_id name)
{
	struct text digits = text_of(pattern->source);
	uint64_t wanted;
	if (text_take_decimal(&digits, &wanted) && !digits.len)
		return number == wanted;
	return name && pattern_matches(pattern, profile->strings.at[name]);
}

static bool entry_matches(struct pattern *pattern, const struct profile *profile, enum key key, uint32_t id)
{
	switch (key) {
	case KEY_PROCESS:
		return task_matches(pattern, profile, profile->processes.at[id].pid, profile->processes.at[id].name);
	case KEY_THREAD:
		return task_matches(pattern, profile, profile->threads.at[id].tid, profile->threads.at[id].name);
	case KEY_MODULE:
		// Only a pattern with a slash is meant for paths: `lib` should not match everything under /usr/lib.
		return id && pattern_matches(
				     pattern,
				     profile->strings.at[strchr(pattern->source, '/') ? profile->modules.at[id].path
										      : profile->modules.at[id].name]);
	default:
		return pattern_matches_function(pattern, profile, id);
	}
}

static bool build_set(struct filters *f, const char *option, const vec_string *sources, enum key key, size_t count,
		      bool **set, struct error *err)
{
	*set = sources->len ? arena_array(&f->arena, count, sizeof **set) : NULL;
	VEC_EACH(source, sources) {
		SCOPED(pattern_deinit) struct pattern pattern = {0};
		if (!pattern_init(&pattern, *source, err))
			return false;
		bool any = false;
		for (uint32_t id = 0; id < count; id++)
			if (entry_matches(&pattern, f->profile, key, id))
				any = (*set)[id] = true;
		if (!pattern_finished(&pattern, err))
			return false;
		if (any)
			continue;
		error_set(err, "%s %s matches no %s; there is %s", option, *source, key_name(key), what_exists(f, key));
		if (!selection_bears_miss(f->selection, *source, err))
			return false;
	}
	return true;
}

static bool parse_cpus(struct filters *f, const char *list, struct error *err)
{
	f->cpus = arena_array(&f->arena, (size_t)NO_CPU + 1, sizeof *f->cpus);
	struct text rest = text_of(list);
	do {
		struct text item = text_trim(text_cut(&rest, ','));
		uint64_t first = 0, last;
		bool ok = text_take_decimal(&item, &first);
		last = first;
		if (!ok || (text_eat(&item, "-") && !text_take_decimal(&item, &last)) || item.len || last < first)
			return fail(err, "--cpu %s is no list of CPUs; write one such as 0,2-3", list);
		for (uint64_t cpu = first; cpu <= MIN(last, LIMIT_CPUS); cpu++)
			f->cpus[cpu] = true;
	} while (rest.len);
	return true;
}

bool parse_duration(struct text text, uint64_t *ns)
{
	static const struct {
		const char *suffix;
		int decimals;
	} units[] = {{"ns", 0}, {"us", 3}, {"ms", 6}, {"s", 9}, {"", 9}};
	size_t unit = 0;
	while (!text_ends(text, units[unit].suffix))
		unit++;
	text.len -= strlen(units[unit].suffix);
	text = text_trim(text);
	return text_take_scaled(&text, units[unit].decimals, ns) && !text.len;
}

// From the capture's start; after `@`, on the capture's own clock, as perf script prints it.
static bool parse_moment(const struct profile *profile, struct text text, uint64_t *time)
{
	if (!text.len)
		return true;
	uint64_t origin = text_eat(&text, "@") || profile->start == NO_TIME ? 0 : profile->start;
	return parse_duration(text, time) && !__builtin_add_overflow(*time, origin, time);
}

static bool parse_range(struct filters *f, const char *range, struct error *err)
{
	const char *dots = strstr(range, "..");
	if (dots && parse_moment(f->profile, text_between(range, dots), &f->from) &&
	    parse_moment(f->profile, text_of(dots + 2), &f->to) && f->from < f->to)
		return true;
	return fail(err, "--time %s is no range; write one such as 1.5..2, ..500ms or 2.., in seconds from the start",
		    range);
}

static bool build_filters(struct filters *f, struct error *err)
{
	const struct selection *s = f->selection;
	const struct profile *profile = f->profile;
	if (!profile_require(profile, selection_needs(s) & ~(unsigned)WITH_STACKS, err))
		return false;
	if (selection_needs(s) & profile->has & WITH_STACKS && profile->shape == SHAPE_GRAPH)
		return fail(err,
			    "--focus, --ignore and --hide need whole stacks, and this format records single calls; "
			    "use calls --function, or a capture of perf or ETW");
	size_t functions = profile->functions.len;
	return build_set(f, "--process", &s->processes, KEY_PROCESS, profile->processes.len, &f->processes, err) &&
	       build_set(f, "--thread", &s->threads, KEY_THREAD, profile->threads.len, &f->threads, err) &&
	       build_set(f, "--module", &s->modules, KEY_MODULE, profile->modules.len, &f->modules, err) &&
	       build_set(f, "--focus", &s->focus, KEY_FUNCTION, functions, &f->focus, err) &&
	       build_set(f, "--ignore", &s->ignore, KEY_FUNCTION, functions, &f->ignore, err) &&
	       build_set(f, "--hide", &s->hide, KEY_FUNCTION, functions, &f->hide, err) &&
	       (!s->cpus || parse_cpus(f, s->cpus, err)) && (!s->time || parse_range(f, s->time, err));
}

static bool keeps_thread(const struct filters *f, thread_id thread)
{
	return (!f->threads || f->threads[thread]) &&
	       (!f->processes || f->processes[f->profile->threads.at[thread].process]);
}

static bool keeps_cpu(const struct filters *f, uint16_t cpu)
{
	return !f->cpus || f->cpus[cpu];
}

static bool keeps_frames(const struct filters *f, const location_id *frames, size_t depth)
{
	const struct location *locations = f->profile->locations.at;
	bool focused = !f->focus;
	for (size_t i = 0; i < depth && (f->ignore || !focused); i++) {
		function_id function = locations[frames[i]].function;
		if (f->ignore && f->ignore[function])
			return false;
		focused = focused || f->focus[function];
	}
	return focused && (!f->modules || f->modules[locations[frames[0]].module]);
}

static void filter_samples(const struct filters *f)
{
	struct samples *samples = &f->profile->samples;
	size_t kept = 0;
	VEC_EACH(sample, &samples->rows)
		if (!(f->selection->no_idle && sample->flags & SAMPLE_IDLE) && keeps_thread(f, sample->thread) &&
		    keeps_cpu(f, sample->cpu) &&
		    (!f->selection->time || (sample->time >= f->from && sample->time < f->to)) &&
		    keeps_frames(f, samples_frames(samples, sample->stack), samples_depth(samples, sample->stack)))
			samples->rows.at[kept++] = *sample;
	if (kept < samples->rows.len)
		profile_rows_changed(f->profile, kept);
}

// A graph cannot say how much of a call's cost fell in some modules or was idle, so such a filter leaves it with
// call counts.
static void filter_arcs(const struct filters *f, bool drops_idle)
{
	struct profile *profile = f->profile;
	bool by_frames = f->modules || f->focus || f->ignore || drops_idle;
	size_t kept = 0;
	for (size_t i = 0; i < profile->arcs.len; i++) {
		struct arc arc = profile->arcs.at[i];
		if (!keeps_thread(f, arc.thread) || !keeps_cpu(f, arc.cpu) || !keeps_frames(f, &arc.callee, 1))
			continue;
		VEC_EACH(event, &profile->events) {
			vec_extend(&event->arcs, profile->arcs.len);
			event->arcs.at[kept] = event->arcs.at[i];
		}
		profile->arcs.at[kept++] = arc;
	}
	if (kept < profile->arcs.len)
		index_deinit(&profile->arc_index);
	profile->arcs.len = kept;
	VEC_EACH(event, &profile->events)
		event->arcs.len = by_frames ? 0 : MIN(event->arcs.len, kept);
	if (by_frames && profile->shape == SHAPE_GRAPH) {
		profile->has &= ~(unsigned)WITH_STACKS;
		profile->states_inclusive = false;
	}
}

static void filter_timeline(const struct filters *f)
{
	struct profile *profile = f->profile;
	size_t kept = 0;
	VEC_EACH(slice, &profile->slices) {
		slice->start = MAX(slice->start, f->from);
		slice->end = MIN(slice->end, f->to);
		if (slice->start <= slice->end && keeps_thread(f, slice->thread) && keeps_cpu(f, slice->cpu))
			profile->slices.at[kept++] = *slice;
	}
	profile->slices.len = kept;
	kept = 0;
	VEC_EACH(marker, &profile->markers)
		if (marker->time >= f->from && marker->time < f->to && keeps_thread(f, marker->thread))
			profile->markers.at[kept++] = *marker;
	profile->markers.len = kept;
	if (f->selection->time && profile->start != NO_TIME && profile->duration != NO_TIME) {
		uint64_t end = MIN(profile->start + profile->duration, f->to);
		profile->start = MIN(MAX(profile->start, f->from), end);
		profile->duration = end - profile->start;
	}
}

static void hide_frames(const struct filters *f)
{
	struct profile *profile = f->profile;
	SCOPED(replacements_deinit) struct replacements visible = {0};
	vec_push(&visible.first, 0);
	for (location_id id = 0; id < profile->locations.len; id++) {
		if (!f->hide[profile->locations.at[id].function])
			vec_push(&visible.frames, id);
		vec_push(&visible.first, (uint32_t)visible.frames.len);
	}
	rewrite_stacks(profile, &visible, profile_named_frame(profile, text_of("(hidden)"), 0));
}

static bool nothing_left(struct filters *f, const char *cpus, uint64_t duration, bool only_idle, struct error *err)
{
	if (f->selection->time && duration != NO_TIME)
		return fail(err,
			    "the selection leaves no sample; the capture lasts %s, and --time counts from its start",
			    figure_cost(duration, "ns").text);
	if (only_idle)
		return fail(err, "all of its samples are idle time; record while the workload runs");
	if (cpus)
		return fail(err, "the selection leaves no sample; there are samples on %s", cpus);
	return fail(err, "the selection leaves no sample; see what there is with top --by process,module");
}

static bool apply(struct filters *f, struct error *err)
{
	const struct selection *s = f->selection;
	struct profile *profile = f->profile;
	if (!build_filters(f, err))
		return false;
	bool narrows = f->processes || f->threads || f->modules || f->focus || f->ignore;
	if (narrows || f->cpus || s->time || s->no_idle) {
		const char *cpus = f->cpus ? what_exists(f, KEY_CPU) : NULL;
		uint64_t duration = profile->duration;
		size_t rows = profile->samples.rows.len;
		bool drops_idle = false;
		for (size_t i = 0; i < rows && s->no_idle && profile->shape == SHAPE_GRAPH; i++)
			drops_idle |= profile->samples.rows.at[i].flags & SAMPLE_IDLE;
		filter_samples(f);
		filter_arcs(f, drops_idle);
		filter_timeline(f);
		profile->all_cpus &= !narrows;
		profile->some_cpus_chosen = f->cpus;
		if (rows && !profile->samples.rows.len)
			return nothing_left(f, cpus, duration, !narrows && !cpus, err);
	}
	if (f->hide)
		hide_frames(f);
	return rename_functions(profile, s, err);
}

bool selection_apply(const struct selection *selection, struct profile *profile, struct error *err)
{
	struct filters filters = {.profile = profile, .selection = selection, .to = NO_TIME};
	bool ok = apply(&filters, err);
	arena_deinit(&filters.arena);
	return ok;
}
