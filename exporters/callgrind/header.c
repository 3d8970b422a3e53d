// Columns, and the header that each part repeats. Remarks carry what the format has no header for.
#include <ctype.h>

#include "exporters/callgrind/writer.h"
#include "model/callgrind.h"
#include "model/version.h"

enum { KCACHEGRIND_MOST_COLUMNS = 200 };

// Bytes that would not survive in a line, and `=`, which ends a fact's name, are spelled %XX.
static void put_escaped(struct output *out, struct text text)
{
	for (size_t i = 0; i < text.len; i++) {
		unsigned char c = (unsigned char)text.ptr[i];
		if (c < ' ' || c > '~' || c == '%' || c == '=' || (c == ' ' && (!i || i + 1 == text.len)))
			put_format(out, "%%%02X", c);
		else
			put_char(out, (char)c);
	}
}

static void begin_remark(struct writer *w, const char *key, char separator)
{
	put_string(w->out, "#: ");
	put_string(w->out, key);
	put_char(w->out, separator);
}

void callgrind_put_remark(struct writer *w, const char *key, string_id value)
{
	if (!value)
		return;
	begin_remark(w, key, ' ');
	put_escaped(w->out, w->profile->strings.at[value]);
	put_char(w->out, '\n');
}

void callgrind_put_number(struct writer *w, const char *key, uint64_t value)
{
	begin_remark(w, key, ' ');
	put_u64(w->out, value);
	put_char(w->out, '\n');
}

void callgrind_put_flag(struct writer *w, const char *key, bool is_set)
{
	if (is_set)
		begin_remark(w, key, '\n');
}

// A name of letters, digits and underscores that no other column or formula has.
static string_id identifier(struct profile *profile, struct map *taken, string_id name, const char *suffix)
{
	const char *text = profile_text(profile, name);
	SCOPED_FREE char *plain = mem_printf("%s%.200s%s", *text && !is_digit(*text) ? "" : "_", text, suffix);
	for (char *c = plain; *c; c++)
		if (!isalnum((unsigned char)*c))
			*c = '_';
	string_id first = profile_string(profile, plain), unique = first;
	while (map_get(taken, unique))
		unique = profile_printf(profile, "%s_%" PRIu64, plain, ++*map_at(taken, first));
	*map_at(taken, unique) = 1;
	return unique;
}

static bool each_sample_costs_one(const struct profile *profile, event_id event)
{
	if (profile->events.at[event].total.cost != profile->events.at[event].total.samples)
		return false;
	VEC_EACH(sample, &profile->samples.rows)
		if (sample->event == event && sample->weight != sample->count)
			return false;
	return true;
}

// Viewers start with the first column, so that is the chosen event. Sample counts follow all events.
void callgrind_choose_columns(struct writer *w)
{
	struct profile *profile = w->profile;
	SCOPED(map_deinit) struct map taken = {0};
	for (size_t i = 0; i < profile->events.len; i++) {
		event_id event = !i ? w->options->event : (event_id)(i - (i <= w->options->event));
		const struct event *of = &profile->events.at[event];
		vec_push(&w->columns,
			 (struct column){event, false, of->counts_samples && each_sample_costs_one(profile, event),
					 identifier(profile, &taken, of->name, "")});
	}
	for (size_t i = 0; i < profile->events.len; i++) {
		struct column cost = w->columns.at[i];
		if (profile->events.at[cost.event].counts_samples && !cost.is_both)
			vec_push(&w->columns, (struct column){cost.event, true, false,
							      identifier(profile, &taken, cost.name, "_samples")});
	}
	VEC_EACH(formula, &profile->formulas) {
		event_id event;
		bool has_column = profile_find_event(profile, profile->strings.at[formula->name], &event);
		vec_push(&w->formula_names, has_column ? 0 : identifier(profile, &taken, formula->name, ""));
	}
	if (w->columns.len > KCACHEGRIND_MOST_COLUMNS)
		profile_note(profile, "the file has %zu columns and KCachegrind reads %d; choose events with --event",
			     w->columns.len, KCACHEGRIND_MOST_COLUMNS);
}

static const char *printable_text(struct writer *w, string_id text)
{
	return profile_text(w->profile, callgrind_printable(w->profile, text));
}

static string_id cost_column_name(const struct writer *w, event_id event)
{
	return w->columns.at[event == w->options->event ? 0 : event + (event < w->options->event)].name;
}

static void put_event(struct writer *w, const struct column *column)
{
	static const char *const kinds[] = {
		[EVENT_SAMPLED] = "sampled", [EVENT_MEASURED] = "measured", [EVENT_EXACT] = "exact"};
	const struct event *event = &w->profile->events.at[column->event];
	if (column->is_samples || column->is_both)
		callgrind_put_remark(w, "samples-of", cost_column_name(w, column->event));
	if (!column->is_samples) {
		callgrind_put_remark(w, "name", event->name);
		callgrind_put_remark(w, "unit", event->unit);
		callgrind_put_remark(w, "description", event->description);
		callgrind_put_flag(w, kinds[event->kind], true);
		callgrind_put_flag(w, "counts-samples", event->counts_samples);
		callgrind_put_flag(w, "cpu-time", event->cpu_time);
		callgrind_put_flag(w, "derived", event->derived);
		callgrind_put_flag(w, "restates", event->restates);
	}
	const char *unit = column->is_samples ? "samples" : printable_text(w, event->unit);
	put_format(w->out, "event: %s : %s", printable_text(w, column->name), printable_text(w, event->name));
	if (strcmp(unit, "count") && !text_ends(w->profile->strings.at[event->name], column->is_samples ? unit : ")"))
		put_format(w->out, " (%s)", unit);
	put_char(w->out, '\n');
}

static void put_formula(struct writer *w, const struct formula *formula, string_id name)
{
	callgrind_put_remark(w, "name", formula->name);
	put_format(w->out, "event: %s =", printable_text(w, name));
	VEC_EACH(term, &formula->terms) {
		uint64_t size = term->factor < 0 ? -(uint64_t)term->factor : (uint64_t)term->factor;
		const char *sign = term->factor < 0 ? " -" : term == formula->terms.at ? "" : " +";
		put_format(w->out, "%s %" PRIu64 " %s", sign, size,
			   printable_text(w, cost_column_name(w, term->event)));
	}
	put_format(w->out, " : %s\n", printable_text(w, formula->name));
}

static void put_facts(struct writer *w)
{
	const struct profile *profile = w->profile;
	VEC_EACH(fact, &profile->facts) {
		begin_remark(w, "fact", ' ');
		put_escaped(w->out, profile->strings.at[fact->name]);
		put_char(w->out, '=');
		put_escaped(w->out, profile->strings.at[fact->value]);
		put_char(w->out, '\n');
	}
}

static void put_file_header(struct writer *w)
{
	const struct profile *profile = w->profile;
	put_string(w->out, "# callgrind format\nversion: 1\ncreator: profkit " PROFKIT_VERSION "\n");
	callgrind_put_number(w, "format", CALLGRIND_REMARKS_VERSION);
	callgrind_put_number(w, "parts", w->part_count);
	callgrind_put_flag(w, "stacks", profile->has & WITH_STACKS);
	callgrind_put_flag(w, "states-inclusive", w->knows_inclusive);
	callgrind_put_flag(w, "calls", profile->has & WITH_CALLS);
	callgrind_put_flag(w, "partial", profile->partial);
	callgrind_put_flag(w, "estimated", profile->estimated);
	if (profile->sample_count != NO_COUNT)
		callgrind_put_number(w, "samples", profile->sample_count);
	if (profile->lost != NO_COUNT)
		callgrind_put_number(w, "lost", profile->lost);
	if (profile->duration != NO_TIME)
		callgrind_put_number(w, "duration", profile->duration);
	if (profile->cpu_count)
		callgrind_put_number(w, "cpus", profile->cpu_count);
	callgrind_put_remark(w, "default", profile->default_event);
	put_facts(w);
	if (profile->command)
		put_format(w->out, "cmd: %s\n", printable_text(w, profile->command));
}

// KCachegrind labels a part with its trigger.
static void put_thread(struct writer *w, thread_id id)
{
	struct thread thread = w->profile->threads.at[id];
	struct process process = w->profile->processes.at[thread.process];
	if (process.pid != NO_ID)
		put_format(w->out, "pid: %" PRIu32 "\n", process.pid);
	if (thread.tid != NO_ID)
		put_format(w->out, "thread: %" PRIu32 "\n", thread.tid);
	callgrind_put_remark(w, "process", process.name);
	callgrind_put_remark(w, "thread", thread.name);
	if (thread.name || process.name)
		put_format(w->out, "desc: Trigger: %s\n", printable_text(w, thread.name ? thread.name : process.name));
}

void callgrind_put_header(struct writer *w, uint32_t thread_or_cpu)
{
	const struct profile *profile = w->profile;
	if (w->part == 1)
		put_file_header(w);
	put_format(w->out, "\npart: %" PRIu32 "\n", w->part);
	if (w->options->split == SPLIT_THREAD)
		put_thread(w, thread_or_cpu);
	if (w->options->split == SPLIT_CPU && thread_or_cpu != NO_CPU) {
		callgrind_put_number(w, "cpu", thread_or_cpu);
		put_format(w->out, "desc: Trigger: CPU %" PRIu32 "\n", thread_or_cpu);
	}
	if (profile->partial)
		put_string(w->out, "desc: Partial: made from a cut or unfinished capture\n");
	if (!(profile->has & WITH_CALLS))
		put_string(
			w->out,
			"desc: Calls: not counted; a call's count is the number of samples that passed through it\n");
	put_string(w->out, w->options->instructions ? "positions: instr line\n" : "positions: line\n");
	VEC_EACH(column, &w->columns)
		put_event(w, column);
	for (size_t i = 0; i < profile->formulas.len; i++)
		if (w->formula_names.at[i])
			put_formula(w, &profile->formulas.at[i], w->formula_names.at[i]);
	put_string(w->out, "events:");
	VEC_EACH(column, &w->columns)
		put_format(w->out, " %s", printable_text(w, column->name));
	put_char(w->out, '\n');
}
