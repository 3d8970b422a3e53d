#include "analyses/compare/match.h"

#include <ctype.h>

#include "analyses/compare/stable_name.h"
#include "analyses/rename.h"
#include "model/graph.h"

struct known_file {
	const char *path;
	uint32_t next; // of the same base name; plus one
	uint32_t taken_by; // the last run that had it; plus one
};

struct matcher {
	bool exact, by_name_alone;
	VEC(struct known_file) files;
	struct map first_file; // by the hash of its base name; plus one
	struct map file_of_function; // a `const char *`, by the hash of its module and name
	vec_char buffer;
};

static bool has_modules(const struct profile *profile)
{
	return profile->modules.len > 1;
}

static uint64_t hash_of(const struct profile *profile, string_id id)
{
	return hash_bytes(profile->strings.at[id].ptr, profile->strings.at[id].len);
}

static void steady_modules(struct matcher *m, struct profile *profile)
{
	VEC_EACH(module, &profile->modules) {
		struct text name = stable_module_name(profile->strings.at[module->name], &m->buffer);
		bool from_windows = module->kind == MODULE_PE || strchr(profile_text(profile, module->path), '\\');
		for (size_t i = 0; i < name.len && from_windows; i++)
			m->buffer.at[i] = (char)tolower((uint8_t)name.ptr[i]);
		module->name = profile_intern(profile, name);
	}
}

// The costliest executable whose name the other run does not have; 0 if there is none.
static module_id lone_executable(struct run run, const struct profile *other)
{
	const struct profile *profile = run.profile;
	SCOPED(map_deinit) struct map in_other = {0};
	VEC_EACH(module, &other->modules)
		*map_at(&in_other, hash_of(other, module->name)) = 1;
	SCOPED_FREE uint64_t *costs = mem_zeroed(profile->modules.len, sizeof *costs);
	VEC_EACH(sample, &profile->samples.rows)
		if (sample->event == run.event)
			costs[profile->locations.at[profile_leaf(profile, sample)].module] += sample->weight;
	module_id best = 0;
	for (module_id id = 1; id < profile->modules.len; id++) {
		const struct module *module = &profile->modules.at[id];
		if (module->main && !map_get(&in_other, hash_of(profile, module->name)) &&
		    (!best || costs[id] > costs[best]))
			best = id;
	}
	return best;
}

// A task is called after its executable, cut to 15 bytes on Linux.
static void rename_task(const struct profile *profile, string_id *name, string_id old, string_id new)
{
	enum { LONGEST_TASK_NAME = 15 };
	struct text task = profile->strings.at[*name], executable = profile->strings.at[old];
	if (*name == old || (task.len == LONGEST_TASK_NAME && text_starts(executable, task.ptr)))
		*name = new;
}

static void pair_executables(struct run first, struct run run)
{
	module_id theirs = lone_executable(first, run.profile), ours = lone_executable(run, first.profile);
	if (!theirs || !ours)
		return;
	struct profile *profile = run.profile;
	string_id old = profile->modules.at[ours].name, standing = first.profile->modules.at[theirs].name;
	string_id new = profile_intern(profile, first.profile->strings.at[standing]);
	VEC_EACH(module, &profile->modules)
		module->name = module->name == old ? new : module->name;
	for (int side = 0; side < 2; side++) {
		struct profile *of = side ? first.profile : profile;
		VEC_EACH(process, &of->processes)
			rename_task(of, &process->name, side ? standing : old, side ? standing : new);
		VEC_EACH(thread, &of->threads)
			rename_task(of, &thread->name, side ? standing : old, side ? standing : new);
	}
}

static size_t shared_ending(const char *a, const char *b)
{
	size_t i = strlen(a), j = strlen(b), shared = 0;
	while (i && j && tolower((uint8_t)a[--i]) == tolower((uint8_t)b[--j]))
		shared++;
	return shared;
}

static uint64_t *files_named_like(struct matcher *m, const char *path)
{
	uint64_t hash = 0;
	for (const char *c = text_base_name(text_of(path)).ptr; *c; c++)
		hash = hash_u64(hash + (uint64_t)(strchr(path, '\\') ? tolower((uint8_t)*c) : *c));
	return map_at(&m->first_file, hash);
}

// Of the files that earlier runs had and this one has not used yet, the one that shares most of the path's end.
static string_id steady_file(struct matcher *m, struct profile *profile, string_id file, uint32_t run_number)
{
	enum { MOST_COMPARED = 2000 };
	const char *path = profile_text(profile, file);
	uint64_t *first = files_named_like(m, path);
	struct known_file *best = NULL;
	size_t compared = 0;
	for (uint64_t next = *first; next && compared++ < MOST_COMPARED; next = m->files.at[next - 1].next) {
		struct known_file *known = &m->files.at[next - 1];
		if (!best || shared_ending(path, known->path) > shared_ending(path, best->path))
			best = known;
	}
	if (best && best->taken_by != run_number) {
		best->taken_by = run_number;
		return profile_string(profile, best->path);
	}
	vec_push(&m->files, (struct known_file){path, (uint32_t)*first, run_number});
	*first = m->files.len;
	return file;
}

static void steady_files(struct matcher *m, struct profile *profile, uint32_t run_number)
{
	size_t strings = profile->strings.len;
	SCOPED_FREE string_id *steady = mem_zeroed(strings, sizeof *steady);
	for (size_t i = 0; i < profile->functions.len + profile->locations.len; i++) {
		string_id *file = i < profile->functions.len ? &profile->functions.at[i].file
							     : &profile->locations.at[i - profile->functions.len].file;
		if (*file && !steady[*file])
			steady[*file] = steady_file(m, profile, *file, run_number);
		*file = steady[*file];
	}
}

static string_id steady_name(struct matcher *m, struct profile *profile, const struct function *function)
{
	struct text name = profile->strings.at[function->name];
	if (m->exact)
		return function->name;
	if (function->unnamed || text_starts(name, "0x"))
		return profile->functions.at[0].name; // addresses do not last from build to build
	struct text stable = stable_function_name(name, &m->buffer);
	return stable.len == name.len ? function->name : profile_intern(profile, stable);
}

// All that f'2 costs is already in the inclusive cost of f, which it is about to join.
static void drop_recursion_levels(struct profile *profile)
{
	if (profile->shape != SHAPE_GRAPH || !(profile->has & WITH_STACKS))
		return;
	graph_state_inclusive(profile);
	for (size_t i = 0; i < profile->arcs.len; i++) {
		const struct arc *arc = &profile->arcs.at[i];
		if (arc->site ||
		    !is_recursion_level(profile->strings.at[profile_function_at(profile, arc->callee)->name]))
			continue;
		VEC_EACH(event, &profile->events)
			if (i < event->arcs.len)
				event->arcs.at[i] = (struct tally){0};
	}
}

// A function is its module and its name. Where there are no modules, as in scripting languages, its file stands in.
static void steady_functions(struct matcher *m, struct profile *profile)
{
	size_t count = profile->functions.len;
	SCOPED_FREE function_id *target = mem_zeroed(count, sizeof *target);
	SCOPED(map_deinit) struct map by_identity = {0};
	for (function_id id = 1; id < count; id++) {
		struct function old = profile->functions.at[id];
		struct function new = {.module = m->by_name_alone ? 0 : old.module,
				       .name = steady_name(m, profile, &old),
				       .line = old.line};
		new.unnamed = new.name == old.name ? old.unnamed : new.name == profile->functions.at[0].name;
		new.symbol = new.name == old.name ? old.symbol : 0;
		string_id scope = new.module ? profile->modules.at[new.module].name : m->by_name_alone ? 0 : old.file;
		uint64_t identity = hash_u64(hash_of(profile, scope)) ^ hash_of(profile, new.name);
		if (!map_get(&by_identity, identity)) {
			uint64_t *file = map_at(&m->file_of_function, identity);
			*file = *file ? *file : (uintptr_t)profile_text(profile, old.file);
			new.file = profile_string(profile, (const char *)(uintptr_t)*file);
			*map_at(&by_identity, identity) = profile_function(profile, new) + 1;
		}
		target[id] = (function_id)map_get(&by_identity, identity) - 1;
	}
	redirect_functions(profile, target, count);
}

void match_runs(const struct run *runs, size_t count, bool exact)
{
	struct matcher m = {.exact = exact};
	bool any_graph = false;
	for (size_t i = 0; i < count; i++) {
		any_graph |= runs[i].profile->shape == SHAPE_GRAPH;
		m.by_name_alone |= has_modules(runs[i].profile) != has_modules(runs[0].profile);
		if (!exact)
			steady_modules(&m, runs[i].profile);
	}
	for (uint32_t i = 0; i < count; i++) {
		struct profile *profile = runs[i].profile;
		if (!exact && i)
			pair_executables(runs[0], runs[i]);
		// A graph only bounds the inclusive cost of functions that are joined. Both sides must err alike.
		if (any_graph)
			graph_from_stacks(profile, CHARGE_OUTERMOST);
		if (!exact) {
			steady_files(&m, profile, i + 1);
			drop_recursion_levels(profile);
		}
		steady_functions(&m, profile);
		VEC_EACH(process, &profile->processes)
			process->pid = NO_ID;
		VEC_EACH(thread, &profile->threads)
			thread->tid = thread->name ? NO_ID : thread->tid;
	}
	vec_free(&m.files);
	vec_free(&m.buffer);
	map_deinit(&m.first_file);
	map_deinit(&m.file_of_function);
}
