#include "importers/pprof/labels.h"

#include <stdio.h>

enum role { ROLE_NONE, ROLE_PID, ROLE_PROCESS, ROLE_TID, ROLE_THREAD, ROLE_CPU };

// Ours, then those of perf_data_converter and of Datadog's profilers.
static const struct {
	const char *key;
	enum role role;
} roles[] = {
	{"pid", ROLE_PID},
	{"process", ROLE_PROCESS},
	{"tid", ROLE_TID},
	{"thread", ROLE_THREAD},
	{"cpu", ROLE_CPU},
	{"comm", ROLE_PROCESS},
	{"thread_comm", ROLE_THREAD},
	{"thread id", ROLE_TID},
	{"thread name", ROLE_THREAD},
};

struct task {
	uint32_t number, lifetime;
	string_id name;
	process_id process; // of a thread
};

void pprof_labels_add(struct pprof_labels *labels, struct cursor message)
{
	struct pprof_reader *reader = labels->reader;
	struct pprof_record record = pprof_record(reader, message);
	struct label label = {
		.key = pprof_string(reader, &record, PPROF_LABEL_KEY),
		.text = pprof_string(reader, &record, PPROF_LABEL_TEXT),
		.unit = pprof_string(reader, &record, PPROF_LABEL_UNIT),
		.number = (int64_t)pprof_field(&record, PPROF_LABEL_NUMBER),
		.lifetime = pprof_field(&record, PPROF_LABEL_LIFETIME),
	};
	vec_push(&labels->pending, label);
}

// A label whose value does not suit its key has no role.
static enum role role_of(const struct profile *profile, struct label *label)
{
	enum role role = ROLE_NONE;
	for (size_t i = 0; i < COUNT_OF(roles) && !role; i++)
		role = text_is(profile->strings.at[label->key], roles[i].key) ? roles[i].role : ROLE_NONE;
	if (role == ROLE_NONE || role == ROLE_PROCESS || role == ROLE_THREAD)
		return label->text ? role : ROLE_NONE;
	struct text digits = profile->strings.at[label->text];
	uint64_t number = (uint64_t)label->number;
	if (digits.len && (!text_take_decimal(&digits, &number) || digits.len))
		return ROLE_NONE;
	label->number = (int64_t)number;
	return number < (role == ROLE_CPU ? LIMIT_CPUS : NO_ID) ? role : ROLE_NONE;
}

static bool is_known(struct task task)
{
	return task.number != NO_ID || task.name || task.process;
}

static thread_id thread_for(struct pprof_labels *labels, struct task process, struct task thread)
{
	struct profile *profile = labels->reader->profile;
	if (is_known(process)) {
		thread.process = 1 + keyset_intern(&labels->processes, &process, sizeof process);
		if (thread.process == profile->processes.len)
			profile_add_process(profile, process.number, process.name);
	}
	if (!is_known(thread))
		return 0;
	thread_id id = 1 + keyset_intern(&labels->threads, &thread, sizeof thread);
	if (id == profile->threads.len)
		profile_add_thread(profile, thread.process, thread.number, thread.name);
	profile->has |= WITH_THREADS;
	return id;
}

static int by_key(const void *a, const void *b, void *profile)
{
	const struct label *x = a, *y = b;
	if (x->key != y->key)
		return strcmp(profile_text(profile, x->key), profile_text(profile, y->key));
	return x->text != y->text ? COMPARE(x->text, y->text) : COMPARE(x->number, y->number);
}

static void append_on_line(vec_char *text, const char *more)
{
	for (; *more; more++)
		vec_push(text, *more == '\n' ? (char)' ' : *more);
}

static string_id join_labels(struct pprof_labels *labels)
{
	struct profile *profile = labels->reader->profile;
	vec_char *text = &labels->text;
	text->len = 0;
	vec_sort_with(&labels->pending, by_key, profile);
	for (size_t i = 0; i < labels->pending.len && text->len <= LIMIT_NAME_BYTES; i++) {
		const struct label *label = &labels->pending.at[i];
		char number[24];
		snprintf(number, sizeof number, "%" PRId64, label->number);
		vec_append(text, "\n", i > 0);
		append_on_line(text, profile_text(profile, label->key));
		append_on_line(text, "=");
		append_on_line(text, label->text ? profile_text(profile, label->text) : number);
		if (label->unit && label->unit != label->key) {
			append_on_line(text, " ");
			append_on_line(text, profile_text(profile, label->unit));
		}
	}
	return profile_intern(profile, (struct text){text->at, text->len});
}

struct list_end {
	uint32_t before; // the list without this label, plus one
	string_id key, text, unit;
	int64_t number;
};

// Many samples have the same labels, and the strings can be long.
static string_id joined_labels(struct pprof_labels *labels)
{
	uint32_t list = 0;
	VEC_EACH(label, &labels->pending) {
		struct list_end end = {list, label->key, label->text, label->unit, label->number};
		list = 1 + keyset_intern(&labels->lists, &end, sizeof end);
	}
	uint64_t *joined = map_at(&labels->joined, list);
	if (!*joined)
		*joined = join_labels(labels);
	return (string_id)*joined;
}

void pprof_labels_apply(struct pprof_labels *labels, struct sample *sample)
{
	struct profile *profile = labels->reader->profile;
	struct task process = {.number = NO_ID}, thread = {.number = NO_ID};
	size_t others = 0;
	VEC_EACH(label, &labels->pending) {
		enum role role = role_of(profile, label);
		struct task *task = role == ROLE_PID || role == ROLE_PROCESS ? &process : &thread;
		if (role == ROLE_PID || role == ROLE_TID) {
			task->number = (uint32_t)label->number;
			task->lifetime = (uint32_t)label->lifetime;
		} else if (role == ROLE_PROCESS || role == ROLE_THREAD) {
			task->name = label->text;
		} else if (role == ROLE_CPU) {
			sample->cpu = (uint16_t)label->number;
			profile->has |= WITH_CPUS;
		} else {
			labels->pending.at[others++] = *label;
			profile->has |= WITH_LABELS;
		}
	}
	sample->thread = thread_for(labels, process, thread);
	labels->pending.len = others;
	if (others && profile->needs & WITH_LABELS && !profile->fault)
		sample->labels = joined_labels(labels);
	labels->pending.len = 0;
}

void pprof_labels_deinit(struct pprof_labels *labels)
{
	vec_free(&labels->pending);
	vec_free(&labels->text);
	keyset_deinit(&labels->lists);
	map_deinit(&labels->joined);
	keyset_deinit(&labels->processes);
	keyset_deinit(&labels->threads);
}
