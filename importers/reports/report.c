#include "importers/reports/report.h"

#include <ctype.h>

bool report_open(struct report *report, struct capture *capture, const struct request *want, struct profile *out,
		 struct error *err)
{
	*report = (struct report){.in = &capture->inputs.at[0], .want = want, .profile = out, .err = err};
	if (!input_load(report->in, want, err))
		return false;
	report->frames_left = LIMIT_TREE_FRAMES_ALLOWANCE + report->in->data.len * LIMIT_TREE_FRAMES_PER_BYTE;
	return true;
}

bool report_cut(struct report *report, size_t line, const char *where)
{
	if (!report->want->partial)
		return report_fail(report, line, "the file ends %s; " CURE_PARTIAL, where);
	report->profile->partial = true;
	return true;
}

bool report_spend_frames(struct report *report, size_t line, size_t count)
{
	if (count > report->frames_left || count > LIMIT_STACK_DEPTH)
		return report_fail(report, line, "the stacks are too deep for a file of this size; " CURE_DAMAGED);
	report->frames_left -= count;
	return true;
}

event_id report_event(struct profile *profile, struct text name, const char *unit, enum event_kind kind)
{
	struct event event = {
		.name = profile_intern(profile, name), .unit = profile_string(profile, unit), .kind = kind};
	return profile_add_event(profile, event);
}

event_id report_time_event(struct profile *profile, enum event_kind kind, const char *description)
{
	event_id id = report_event(profile, text_of("cpu"), "ns", kind);
	profile->events.at[id].description = profile_string(profile, description);
	profile->events.at[id].cpu_time = true;
	return id;
}

module_id report_module(struct profile *profile, struct text path, bool windows)
{
	size_t known = profile->modules.len;
	module_id id = profile_module(profile, (struct module){.path = profile_intern(profile, path)});
	if (id < known || !windows)
		return id;
	SCOPED_FREE char *name = mem_printf("%s", profile_text(profile, profile->modules.at[id].name));
	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	profile->modules.at[id].name = profile_string(profile, name);
	return id;
}

struct text windows_take_module(struct text *frame)
{
	struct text function = *frame;
	struct text path = text_cut(&function, '!');
	struct text name = text_base_name(path);
	if (!name.len || path.len == frame->len || text_ends(name, "operator"))
		return (struct text){0};
	for (size_t i = 0; i < name.len; i++)
		if (strchr(":<>,=", name.ptr[i]))
			return (struct text){0};
	*frame = function;
	return path;
}

location_id windows_frame(struct profile *profile, struct text frame)
{
	struct text name = frame;
	struct text path = windows_take_module(&name);
	if (text_is(path, "?") || text_is(path, "\"Unknown\"") || text_is(path, "Unknown"))
		return 0;
	module_id module = report_module(profile, path, true);
	if (!module || !(text_is(name, "?") || text_starts(name, "0x")))
		return profile_named_frame(profile, name, module);
	const char *module_name = profile_text(profile, profile->modules.at[module].name);
	struct function unnamed = {
		.module = module,
		.name = profile_printf(profile, "%s!%.*s", module_name, TEXT_ARG(name)),
		.unnamed = true,
	};
	return profile_location(profile, profile_function(profile, unnamed), 0, 0, NO_ADDRESS);
}

bool windows_split_id(struct text text, struct text *name, uint32_t *id)
{
	const char *open = text_ends(text, ")") ? memrchr(text.ptr, '(', text.len) : NULL;
	if (!open)
		return false;
	struct text inside = text_between(open + 1, text.ptr + text.len - 1);
	if (!text_eat(&inside, "PID:"))
		text_eat(&inside, "TID:");
	inside = text_trim(inside);
	uint64_t number = NO_ID;
	if (!text_is(inside, "-1") && (!text_take_decimal(&inside, &number) || inside.len || number > NO_ID))
		return false;
	*name = text_trim(text_between(text.ptr, open));
	*id = (uint32_t)number;
	return true;
}

void numbered_add(struct numbered *numbered, uint64_t number, size_t value)
{
	enum { SLACK = 1 << 16 }; // the array grows with the count, not with a number that the file chose
	if (value > UINT32_MAX)
		mem_exhausted();
	if (number > 2 * numbered->count++ + SLACK) {
		*map_at(&numbered->large, number) = value;
		return;
	}
	vec_extend(&numbered->small, number + 1);
	numbered->small.at[number] = (uint32_t)value;
}

void numbered_deinit(struct numbered *numbered)
{
	vec_free(&numbered->small);
	map_deinit(&numbered->large);
}

process_id tasks_process(struct tasks *tasks, struct profile *profile, uint32_t pid, struct text name)
{
	string_id interned = profile_intern(profile, name);
	uint64_t *known = map_at(&tasks->processes, pair_key(pid, interned));
	if (!*known)
		*known = profile_add_process(profile, pid, interned);
	return (process_id)*known;
}

thread_id tasks_thread(struct tasks *tasks, struct profile *profile, process_id process, uint32_t tid)
{
	uint64_t *known = map_at(&tasks->threads, pair_key(process, tid));
	if (!*known)
		*known = profile_add_thread(profile, process, tid, 0);
	profile->has |= WITH_THREADS;
	return (thread_id)*known;
}

void tasks_forget_process(struct tasks *tasks, struct profile *profile, uint32_t pid, struct text name)
{
	*map_at(&tasks->processes, pair_key(pid, profile_intern(profile, name))) = 0;
}

void tasks_forget_thread(struct tasks *tasks, process_id process, uint32_t tid)
{
	*map_at(&tasks->threads, pair_key(process, tid)) = 0;
}

void tasks_deinit(struct tasks *tasks)
{
	map_deinit(&tasks->processes);
	map_deinit(&tasks->threads);
}
