#include "importers/symbols/naming.h"

#include "importers/symbols/cache.h"
#include "importers/symbols/demangle.h"
#include "importers/symbols/pe_folders.h"
#include "model/base/parallel.h"
#include "model/base/sort.h"

static void (*const namers[])(struct naming_job *) = {
	[MODULE_ELF] = elf_name_module,
	[MODULE_ELF_LINKED] = elf_name_module,
	[MODULE_VDSO] = elf_name_module,
	[MODULE_KERNEL] = kernel_name_module,
	[MODULE_KERNEL_MODULE] = kernel_name_module,
	[MODULE_JIT] = jit_name_module,
	[MODULE_PE] = pe_name_module,
};

struct module_work {
	module_id module;
	vec_keyed locations; // by address
	struct naming_job job;
};

static bool is_named(const struct code_name *name)
{
	return name->symbol || name->name;
}

// Of carried symbols that overlap, the one that starts last wins.
static void use_carried_symbols(struct naming_job *job)
{
	SCOPED_VEC vec_keyed order = {0};
	for (size_t i = 0; i < job->module->symbols.len; i++)
		vec_push(&order, (struct keyed){job->module->symbols.at[i].address, i});
	sort_keyed(order.at, order.len);
	for (size_t i = 0, next = 0; i < job->count; i++) {
		while (next < order.len && order.at[next].key <= job->addresses[i])
			next++;
		if (!next || is_named(&job->names[i]))
			continue;
		const struct carried_symbol *symbol = &job->module->symbols.at[order.at[next - 1].value];
		if (job->addresses[i] - symbol->address >= symbol->size)
			continue;
		job->names[i].symbol = profile_text(job->profile, symbol->symbol);
		job->names[i].entry = symbol->address;
		job->named_from = job->named_from ? job->named_from : "the capture";
		job->problem = job->refused ? job->problem : NULL;
	}
}

static void demangle_names(struct naming_job *job)
{
	for (struct code_name *name = job->names; name < job->names + job->count; name++) {
		if (name->name || !name->symbol)
			continue;
		if (name > job->names && name->symbol == name[-1].symbol) {
			name->name = name[-1].name;
			continue;
		}
		SCOPED_FREE char *readable = demangle(name->symbol);
		name->name = readable ? arena_text(&job->arena, text_of(readable)) : name->symbol;
	}
}

static void run_job(void *context, size_t item)
{
	struct module_work *work = (struct module_work *)context + item;
	struct naming_job *job = &work->job;
	sort_keyed(work->locations.at, work->locations.len);
	job->count = work->locations.len;
	uint64_t *addresses = arena_array(&job->arena, job->count, sizeof *addresses);
	for (size_t i = 0; i < job->count; i++)
		addresses[i] = work->locations.at[i].key;
	job->addresses = addresses;
	job->names = arena_array(&job->arena, job->count, sizeof *job->names);
	if (namers[job->module->kind])
		namers[job->module->kind](job);
	use_carried_symbols(job);
	demangle_names(job);
	progress_add(job->want->progress, 1);
}

static string_id optional(struct profile *profile, const char *string)
{
	return string ? profile_string(profile, string) : 0;
}

static function_id function_for(struct profile *profile, module_id module, const struct naming_job *job, size_t index)
{
	const struct code_name *name = &job->names[index];
	uint64_t address = job->addresses[index];
	struct function function = {
		.entry = name->entry,
		.module = module,
		.name = optional(profile, name->name),
		.symbol = name->symbol == name->name ? 0 : optional(profile, name->symbol),
		.file = optional(profile, name->function_file),
		.line = name->function_line,
	};
	if (!function.name) {
		function.unnamed = true;
		function.entry = name->entry ? name->entry : address;
		function.name = profile_printf(profile, "%s+0x%" PRIx64,
					       profile_text(profile, profile->modules.at[module].name), function.entry);
	}
	if (job->link_addresses && function.entry)
		function.entry += job->link_addresses[index].exact - address;
	return profile_function(profile, function);
}

// What one module's results have become in the profile, by the addresses of their strings.
struct interned {
	struct profile *profile;
	module_id module;
	struct map strings, readable_names;
	struct map functions; // those with code of their own, by name and file
};

static string_id interned_string(struct interned *interned, const char *string)
{
	uint64_t *known = map_at(&interned->strings, (uintptr_t)string);
	if (!*known)
		*known = optional(interned->profile, string);
	return (string_id)*known;
}

static string_id inlined_function_name(struct interned *interned, const struct inlined_name *call)
{
	if (call->name || !call->symbol)
		return interned_string(interned, call->name ? call->name : "[inlined]");
	uint64_t *known = map_at(&interned->readable_names, (uintptr_t)call->symbol);
	if (!*known) {
		SCOPED_FREE char *readable = demangle(call->symbol);
		*known = profile_string(interned->profile, readable ? readable : call->symbol);
	}
	return (string_id)*known;
}

// A function that is inlined in some places and called in others is one function.
static void add_inlined_call(struct interned *interned, const struct inlined_name *call)
{
	struct function callee = {
		.module = interned->module,
		.name = inlined_function_name(interned, call),
		.symbol = interned_string(interned, call->symbol),
		.file = interned_string(interned, call->function_file),
		.line = call->function_line,
	};
	function_id function = (function_id)map_get(&interned->functions, pair_key(callee.name, callee.file));
	if (!function)
		function = profile_function(interned->profile, callee);
	string_id file = interned_string(interned, call->call_file);
	vec_push(&interned->profile->inlined, (struct inlined_call){function, file, call->call_line});
}

static void apply_functions(struct interned *interned, const struct module_work *work)
{
	struct profile *profile = interned->profile;
	const struct naming_job *job = &work->job;
	function_id function = 0;
	for (size_t i = 0; i < job->count; i++) {
		const struct code_name *name = &job->names[i];
		if (!i || !name->name || name->name != name[-1].name || name->entry != name[-1].entry) {
			function = function_for(profile, work->module, job, i);
			const struct function *added = &profile->functions.at[function];
			if (profile->needs & WITH_INLINES)
				*map_at(&interned->functions, pair_key(added->name, added->file)) = function;
		}
		profile->locations.at[work->locations.at[i].value].function = function;
	}
}

static void apply_lines(struct interned *interned, const struct module_work *work)
{
	struct profile *profile = interned->profile;
	for (size_t i = 0; i < work->job.count; i++) {
		const struct code_name *name = &work->job.names[i];
		struct location *location = &profile->locations.at[work->locations.at[i].value];
		location->file = interned_string(interned, name->file);
		location->line = name->line;
		location->first_inlined = (uint32_t)profile->inlined.len;
		location->inlined_count = name->inlined_count;
		for (size_t k = 0; k < name->inlined_count; k++)
			add_inlined_call(interned, &name->inlined[k]);
	}
}

static void apply(struct profile *profile, const struct module_work *work)
{
	struct interned interned = {profile, work->module};
	apply_functions(&interned, work);
	apply_lines(&interned, work);
	map_deinit(&interned.strings);
	map_deinit(&interned.readable_names);
	map_deinit(&interned.functions);

	const struct naming_job *job = &work->job;
	struct module *module = &profile->modules.at[work->module];
	module->named_from = optional(profile, job->named_from);
	if (job->problem || job->named_from) // else what the importer found stands
		module->problem = optional(profile, job->problem);
	if (job->refused && job->problem)
		profile_note(profile, "%s: %s", profile_text(profile, module->name), job->problem);
}

// A place that was never sampled itself is a caller's.
static void apply_link_addresses(struct profile *profile, const struct module_work *works, size_t count)
{
	SCOPED_FREE bool *sampled = mem_zeroed(profile->locations.len, sizeof *sampled);
	VEC_EACH(sample, &profile->samples.rows)
		sampled[profile_leaf(profile, sample)] = true;
	for (size_t module = 0; module < count; module++) {
		const struct module_work *work = &works[module];
		for (size_t i = 0; work->job.link_addresses && i < work->job.count; i++) {
			struct link_address address = work->job.link_addresses[i];
			size_t id = work->locations.at[i].value;
			profile->locations.at[id].address = sampled[id] ? address.exact : address.as_caller;
		}
	}
}

// The kernel is slow to list its symbols, however few are wanted.
static size_t effort(const struct module_work *work)
{
	return work->job.module->kind == MODULE_KERNEL ? SIZE_MAX : work->locations.len;
}

static int busiest_first(const void *a, const void *b)
{
	const struct module_work *x = a, *y = b;
	return effort(x) != effort(y) ? COMPARE(effort(y), effort(x)) : COMPARE(x->module, y->module);
}

void name_profile(struct profile *profile, const struct request *want, const char *capture_path)
{
	struct symbol_cache *cache = want->symbol_cache ? want->symbol_cache : symbol_cache_create(SIZE_MAX);
	SCOPED(folder_listings_deinit) struct folder_listings listings = FOLDER_LISTINGS_INIT;
	SCOPED_VEC VEC(struct module_work) works = {0};
	SCOPED_FREE uint32_t *work_of = mem_zeroed(profile->modules.len, sizeof *work_of); // plus one
	for (location_id id = 0; id < profile->locations.len; id++) {
		const struct location *location = &profile->locations.at[id];
		if (location->function || !location->module)
			continue;
		if (!work_of[location->module]) {
			struct naming_job job = {profile,        &profile->modules.at[location->module],
						 want,           .capture_path = capture_path,
						 .cache = cache, .listings = &listings};
			vec_push(&works, (struct module_work){.module = location->module, .job = job});
			work_of[location->module] = (uint32_t)works.len;
		}
		vec_push(&works.at[work_of[location->module] - 1].locations, (struct keyed){location->address, id});
	}
	vec_sort(&works, busiest_first);
	progress_begin(want->progress, "naming", works.len);
	parallel_for(want->jobs, works.len, run_job, works.at);
	if (cache != want->symbol_cache)
		symbol_cache_destroy(cache);
	if (profile->needs & WITH_LINK_ADDRESSES)
		apply_link_addresses(profile, works.at, works.len);
	VEC_EACH(work, &works) {
		apply(profile, work);
		vec_free(&work->locations);
		arena_deinit(&work->job.arena);
	}
}
