// A profile's lifetime, its strings, its events and what it says about the capture.
#include "model/profile.h"

void profile_init(struct profile *profile, unsigned needs)
{
	*profile = (struct profile){
		.needs = needs,
		.sample_count = NO_COUNT,
		.lost = NO_COUNT,
		.start = NO_TIME,
		.duration = NO_TIME,
	};
	vec_push(&profile->strings, text_of(""));
	vec_extend(&profile->modules, 1);
	profile_function(profile, (struct function){.name = profile_string(profile, "[unknown]"), .unnamed = true});
	profile_location(profile, 0, 0, 0, NO_ADDRESS);
	profile_add_thread(profile, profile_add_process(profile, NO_ID, 0), NO_ID, 0);
	profile_stack(profile, NULL, 0);
}

void profile_deinit(struct profile *profile)
{
	VEC_EACH(module, &profile->modules)
		vec_free(&module->symbols);
	VEC_EACH(event, &profile->events)
		vec_free(&event->arcs);
	VEC_EACH(formula, &profile->formulas)
		vec_free(&formula->terms);
	VEC_EACH(attachment, &profile->attachments)
		free(attachment->bytes);
	void *tables[] = {
		profile->strings.at,  profile->modules.at,     profile->functions.at, profile->locations.at,
		profile->inlined.at,  profile->processes.at,   profile->threads.at,   profile->events.at,
		profile->formulas.at, profile->arcs.at,        profile->slices.at,    profile->markers.at,
		profile->facts.at,    profile->processors.at,  profile->details.at,   profile->skipped.at,
		profile->notes.at,    profile->attachments.at,
	};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		free(tables[i]);
	samples_deinit(&profile->samples);
	index_deinit(&profile->string_index);
	index_deinit(&profile->module_index);
	index_deinit(&profile->function_index);
	index_deinit(&profile->location_index);
	index_deinit(&profile->arc_index);
	map_deinit(&profile->address_index);
	vec_free(&profile->first_function);
	vec_free(&profile->first_location);
	arena_deinit(&profile->arena);
	*profile = (struct profile){0};
}

bool profile_require(const struct profile *profile, unsigned aspects, struct error *err)
{
	static const struct {
		enum aspect aspect;
		const char *lack;
	} lacks[] = {
		{WITH_STACKS,
		 "callers were not recorded; record with perf record -g, or with stacks on in wpr or xperf"},
		{WITH_THREADS, "processes and threads were not recorded; use a capture of perf or ETW"},
		{WITH_CPUS, "the CPU was not recorded; record with perf record --sample-cpu (or -a), or with ETW"},
		{WITH_TIMES, "times were not recorded; use a capture of perf or ETW"},
		{WITH_LABELS, "it has no labels; only pprof files carry them"},
	};
	// A summary can state inclusive costs and still name no caller.
	unsigned has = profile->has;
	bool names_a_caller = profile->shape == SHAPE_STACKS || !profile->states_inclusive;
	VEC_EACH(arc, &profile->arcs)
		names_a_caller |= arc->site != 0;
	has &= names_a_caller ? ~0U : ~(unsigned)WITH_STACKS;
	for (size_t i = 0; i < COUNT_OF(lacks); i++)
		if (aspects & ~has & lacks[i].aspect)
			return fail(err, "%s", lacks[i].lack);
	return true;
}

string_id profile_intern(struct profile *profile, struct text text)
{
	if (!text.len || !*text.ptr)
		return 0;
	text.len = strnlen(text.ptr, text.len);
	if (text.len > LIMIT_NAME_BYTES) {
		profile->fault = "a name is longer than the limit of 1 MiB; the file is probably damaged";
		return 0;
	}
	struct index_search search = index_search(&profile->string_index, hash_bytes(text.ptr, text.len));
	for (string_id id; index_next(&search, &id);)
		if (text_equal(profile->strings.at[id], text))
			return id;
	index_insert(&search, profile->strings.len);
	vec_push(&profile->strings, (struct text){arena_text(&profile->arena, text), text.len});
	return (string_id)profile->strings.len - 1;
}

PRINTF_LIKE(2, 0) static string_id intern_formatted(struct profile *profile, const char *format, va_list args)
{
	SCOPED_FREE char *text = mem_vprintf(format, args);
	return profile_string(profile, text);
}

string_id profile_printf(struct profile *profile, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	string_id id = intern_formatted(profile, format, args);
	va_end(args);
	return id;
}

process_id profile_add_process(struct profile *profile, uint32_t pid, string_id name)
{
	vec_push(&profile->processes, (struct process){pid, name});
	return (process_id)profile->processes.len - 1;
}

thread_id profile_add_thread(struct profile *profile, process_id process, uint32_t tid, string_id name)
{
	vec_push(&profile->threads, (struct thread){tid, process, name});
	return (thread_id)profile->threads.len - 1;
}

event_id profile_add_event(struct profile *profile, struct event event)
{
	if (profile->events.len >= LIMIT_EVENTS) {
		profile->fault = "it has more than the limit of 4096 events; record fewer";
		return 0;
	}
	if (!event.unit)
		event.unit = profile_string(profile, "count");
	vec_push(&profile->events, event);
	return (event_id)(profile->events.len - 1);
}

bool profile_find_event(const struct profile *profile, struct text name, event_id *found)
{
	for (size_t id = 0; id < profile->events.len; id++) {
		if (text_equal(profile->strings.at[profile->events.at[id].name], name)) {
			*found = (event_id)id;
			return true;
		}
	}
	return false;
}

static void count_under(vec_counter *counters, string_id name, uint64_t count)
{
	VEC_EACH(counter, counters) {
		if (counter->name == name) {
			counter->value += count;
			return;
		}
	}
	vec_push(counters, (struct counter){name, count});
}

void profile_count_detail(struct profile *profile, const char *name, uint64_t count)
{
	count_under(&profile->details, profile_string(profile, name), count);
}

void profile_count_skipped(struct profile *profile, const char *reason, uint64_t count)
{
	if (count)
		count_under(&profile->skipped, profile_string(profile, reason), count);
}

void profile_set_fact(struct profile *profile, const char *name, struct text value)
{
	struct fact new_fact = {profile_string(profile, name), profile_intern(profile, value)};
	if (!new_fact.value)
		return;
	VEC_EACH(fact, &profile->facts) {
		if (fact->name == new_fact.name) {
			*fact = new_fact;
			return;
		}
	}
	vec_push(&profile->facts, new_fact);
}

void profile_note(struct profile *profile, const char *format, ...)
{
	size_t known_strings = profile->strings.len;
	va_list args;
	va_start(args, format);
	string_id text = intern_formatted(profile, format, args);
	va_end(args);
	for (size_t i = 0; text < known_strings && i < profile->notes.len; i++)
		if (profile->notes.at[i] == text)
			return;
	vec_push(&profile->notes, text);
}
