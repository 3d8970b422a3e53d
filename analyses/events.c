#include "analyses/events.h"

#include "model/base/suggest.h"
#include "model/units.h"

enum { MOST_LISTED = 16 };

struct text event_base_name(struct text name)
{
	struct text rest = name, before_slash = text_cut(&rest, '/');
	if (text_find(rest, "/")) {
		// Either PMU/NAME,terms/ or NAME/terms/.
		struct text inside = text_cut(&rest, '/'), first = text_cut(&inside, ',');
		name = !first.len || text_find(first, "=") ? before_slash : first;
	}
	size_t end = name.len;
	while (end && strchr("ukhpPGHSDIWeb", name.ptr[end - 1]))
		end--;
	return end > 1 && name.ptr[end - 1] == ':' ? (struct text){name.ptr, end - 1} : name;
}

// A cost is never negative, so a formula's subtractions stop at 0.
static uint64_t clamped(struct profile *profile, __int128 value)
{
	if (value > UINT64_MAX)
		profile->fault = "a derived event does not fit in 64 bits; choose another";
	return value < 0 ? 0 : (uint64_t)value;
}

static void sum_arcs(struct profile *profile, const struct formula *formula, event_id sum)
{
	for (uint32_t arc = 0; arc < profile->arcs.len; arc++) {
		__int128 cost = 0;
		uint64_t samples = 0;
		VEC_EACH(term, &formula->terms) {
			struct tally part = profile_arc_cost(profile, arc, term->event);
			cost += (__int128)MAX(MIN(term->factor, INT32_MAX), INT32_MIN) * part.cost;
			samples += part.samples;
		}
		profile_charge_arc(profile, arc, sum, (struct tally){clamped(profile, cost), samples});
	}
}

// Additions come first, so that subtractions find the rows that they reduce.
static void sum_samples(struct profile *profile, const struct formula *formula, event_id sum)
{
	size_t count = profile->samples.rows.len;
	SCOPED(map_deinit) struct map row_of_place = {0};
	for (int sign = 1; sign >= -1; sign -= 2) {
		VEC_EACH(term, &formula->terms) {
			for (size_t i = 0; i < count && COMPARE(term->factor, 0) == sign; i++) {
				struct sample sample = profile->samples.rows.at[i];
				if (sample.event != term->event)
					continue;
				sample.event = sum;
				sample.weight = clamped(profile, (__int128)term->factor * sign * sample.weight);
				uint64_t *row = map_at(&row_of_place, pair_key(sample.stack, sample.thread));
				if (sign > 0) {
					size_t rows = profile->samples.rows.len;
					profile_add_sample(profile, sample);
					*row = *row || rows == profile->samples.rows.len ? *row : rows + 1;
				} else if (*row) {
					uint64_t *weight = &profile->samples.rows.at[*row - 1].weight;
					profile->events.at[sum].total.cost -= MIN(*weight, sample.weight);
					*weight -= MIN(*weight, sample.weight);
				}
			}
		}
	}
}

static event_id work_out(struct profile *profile, const struct formula *formula)
{
	const struct event *first = &profile->events.at[formula->terms.at[0].event];
	struct event event = {.name = formula->name,
			      .unit = first->unit,
			      .kind = first->kind,
			      .counts_samples = first->counts_samples,
			      .cpu_time = first->cpu_time,
			      .derived = true,
			      .restates = true};
	event_id sum = profile_add_event(profile, event);
	sum_samples(profile, formula, sum);
	sum_arcs(profile, formula, sum);
	return sum;
}

static bool find_by(struct profile *profile, struct text name, bool by_base, event_id *found)
{
	VEC_EACH(formula, &profile->formulas) {
		struct text own = profile->strings.at[formula->name];
		if (!formula->terms.len || !text_equal(by_base ? event_base_name(own) : own, name))
			continue;
		if (!profile_find_event(profile, own, found))
			*found = work_out(profile, formula);
		return true;
	}
	// Names can repeat: the first with cost is meant.
	bool any = false;
	for (event_id id = 0; id < profile->events.len; id++) {
		struct text own = profile->strings.at[profile->events.at[id].name];
		if (text_equal(by_base ? event_base_name(own) : own, name) &&
		    (!any || (!profile->events.at[*found].total.cost && profile->events.at[id].total.cost))) {
			*found = id;
			any = true;
		}
	}
	return any;
}

static bool find_named(struct profile *profile, struct text name, event_id *found)
{
	return find_by(profile, name, false, found) || find_by(profile, name, true, found);
}

static bool find_default(struct profile *profile, event_id *found)
{
	bool stated =
		profile->default_event && find_by(profile, profile->strings.at[profile->default_event], false, found);
	if (stated && (profile->events.at[*found].total.cost || profile->events.at[*found].kind == EVENT_EXACT))
		return true;
	bool any = stated;
	for (event_id id = 0; id < profile->events.len; id++) {
		const struct event *event = &profile->events.at[id];
		if (event->derived || (any && !event->total.cost))
			continue;
		*found = id;
		any = true;
		if (event->total.cost)
			break;
	}
	return any;
}

static bool find_either(struct profile *profile, struct text item, event_id *found)
{
	if (find_named(profile, item, found))
		return true;
	for (size_t i = 0; i < item.len; i++)
		if (item.ptr[i] == '=' && (find_named(profile, (struct text){item.ptr, i}, found) ||
					   find_named(profile, text_skip(item, i + 1), found)))
			return true;
	return false;
}

static bool no_such_event(struct profile *profile, struct text name, struct error *err)
{
	struct suggestion suggestion = {.typed = name};
	VEC_EACH(event, &profile->events)
		suggestion_offer(&suggestion, profile_text(profile, event->name));
	VEC_EACH(formula, &profile->formulas)
		suggestion_offer(&suggestion, profile_text(profile, formula->name));
	const char *list = events_list(profile, &(vec_event){0}, &profile->arena);
	return fail(err, "there is no event %.*s%s; %s%s", TEXT_ARG(name), suggestion_phrase(&suggestion),
		    *list ? "choose from " : "no event has any cost", list);
}

bool events_choose(struct profile *profile, const char *names, vec_event *chosen, struct error *err)
{
	event_id event = 0;
	if (!names) {
		if (find_default(profile, &event))
			vec_push(chosen, event);
		return true;
	}
	struct text rest = text_of(names);
	do {
		// A name can hold commas itself, so take the longest run of items that is one.
		struct text item = rest;
		while (!find_named(profile, item, &event)) {
			const char *comma = item.len ? memrchr(item.ptr, ',', item.len) : NULL;
			if (!comma && !find_either(profile, item, &event))
				return no_such_event(profile, item, err);
			if (!comma)
				break;
			item = text_between(item.ptr, comma);
		}
		VEC_EACH(earlier, chosen)
			if (*earlier == event)
				return fail(err, "the event %s is chosen twice; name it once",
					    event_name(profile, event));
		vec_push(chosen, event);
		rest = text_skip(rest, item.len + 1);
	} while (rest.len);
	return true;
}

bool events_pair(struct profile *profile, const struct profile *other, event_id event, event_id *partner)
{
	struct text name = other->strings.at[other->events.at[event].name];
	if (find_by(profile, name, false, partner) || find_by(profile, event_base_name(name), true, partner)) {
		const char *unit = event_unit(profile, *partner), *other_unit = event_unit(other, event);
		return !strcmp(unit, other_unit) || (unit_in_ns(unit) && unit_in_ns(other_unit));
	}
	for (event_id id = 0; id < profile->events.len && other->events.at[event].cpu_time; id++) {
		if (profile->events.at[id].cpu_time && profile->events.at[id].total.cost) {
			*partner = id;
			return true;
		}
	}
	return false;
}

void event_to_ns(struct profile *profile, event_id id)
{
	__int128 factor = unit_in_ns(event_unit(profile, id));
	if (factor <= 1)
		return;
	struct event *event = &profile->events.at[id];
	event->unit = profile_string(profile, "ns");
	event->total.cost = clamped(profile, factor * event->total.cost);
	VEC_EACH(arc, &event->arcs)
		arc->cost = clamped(profile, factor * arc->cost);
	VEC_EACH(sample, &profile->samples.rows)
		sample->weight *= sample->event == id ? (uint64_t)factor : 1;
}

void events_keep(struct profile *profile, vec_event *chosen)
{
	SCOPED_FREE size_t *place = mem_zeroed(profile->events.len, sizeof *place); // plus one
	SCOPED_FREE struct event *kept = mem_alloc(chosen->len, sizeof *kept);
	for (size_t i = 0; i < chosen->len; i++) {
		kept[i] = profile->events.at[chosen->at[i]];
		kept[i].derived &= !kept[i].restates;
		kept[i].restates = false;
		place[chosen->at[i]] = i + 1;
		chosen->at[i] = (event_id)i;
	}
	for (size_t id = 0; id < profile->events.len; id++)
		if (!place[id])
			vec_free(&profile->events.at[id].arcs);
	profile->events.len = 0;
	vec_append(&profile->events, kept, chosen->len);
	VEC_EACH(formula, &profile->formulas)
		vec_free(&formula->terms);
	profile->formulas.len = 0;
	profile->default_event = chosen->len ? kept[0].name : 0;

	size_t count = 0;
	VEC_EACH(sample, &profile->samples.rows) {
		if (!place[sample->event])
			continue;
		sample->event = (event_id)(place[sample->event] - 1);
		profile->samples.rows.at[count++] = *sample;
	}
	profile_rows_changed(profile, count);
}

const char *events_list(const struct profile *profile, const vec_event *except, struct arena *arena)
{
	const char *list = "";
	for (size_t id = 0, listed = 0; id < profile->events.len; id++) {
		bool excepted = false;
		VEC_EACH(event, except)
			excepted |= *event == id;
		if (excepted || !profile->events.at[id].total.cost)
			continue;
		if (listed++ == MOST_LISTED)
			return arena_printf(arena, "%s and more (see profkit info)", list);
		list = arena_printf(arena, "%s%s%.80s", list, *list ? ", " : "", event_name(profile, (event_id)id));
	}
	return list;
}
