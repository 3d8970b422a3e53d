// Turns map records into modules, and into mappings of a process or of the kernel.
#include "importers/perf/tasks.h"

#define KERNEL_NAME "[kernel.kallsyms]"

enum { PROTECTION_EXECUTE = 4, PROTECTION_SIMPLEPERF_JIT = 0x4000, KSYMBOL_REMOVED = 1 };

struct map_record {
	uint32_t pid, tid;
	uint64_t start, end, offset;
	string_id build_id;
	bool executable;
	bool absolute; // simpleperf: the file's symbols have run-time addresses
	struct text path;
};

static uint64_t end_of(uint64_t start, uint64_t length)
{
	return start + length < start ? UINT64_MAX : start + length;
}

static struct map_record parse_map(struct profile *profile, struct record *record)
{
	struct cursor *body = &record->body;
	struct map_record map = {.pid = cursor_u32(body), .executable = !(record->misc & MISC_MMAP_DATA)};
	map.tid = cursor_u32(body);
	map.start = cursor_u64(body);
	map.end = end_of(map.start, cursor_u64(body));
	map.offset = cursor_u64(body);
	if (record->type == RECORD_MMAP2) {
		const uint8_t *identity = cursor_take(body, 24); // the build id after its length, or device and inode
		if (identity && record->misc & MISC_MMAP_BUILD_ID)
			map.build_id = perf_intern_build_id(profile, identity + 4, identity[0]);
		uint32_t protection = cursor_u32(body);
		cursor_u32(body); // flags
		map.executable &= !protection || protection & (PROTECTION_EXECUTE | PROTECTION_SIMPLEPERF_JIT);
		map.absolute = protection & PROTECTION_SIMPLEPERF_JIT;
	}
	map.path = cursor_string(body);
	return map;
}

// simpleperf's symbols have link-time addresses, where a module counts from the start of its file or its map.
static void adopt_symbols(struct recording *recording, struct mapping mapping, const struct map_record *map)
{
	struct module *module = &recording->profile->modules.at[mapping.module];
	uint64_t index = map_get(&recording->embedded_by_path, module->path);
	struct embedded_file *file = index ? &recording->embedded.at[index - 1] : NULL;
	if (!file || !mapping.module)
		return;
	uint64_t shift = 0;
	if (file->kind == EMBEDDED_KERNEL_MODULE) {
		shift = file->its_offset == NO_ADDRESS ? -mapping.bias : file->its_offset - file->lowest_address;
	} else if (file->kind == EMBEDDED_ELF && !map->absolute) {
		if (!map->executable)
			return;
		shift = (file->its_offset == NO_ADDRESS ? map->offset : file->its_offset) - file->lowest_address;
	}
	VEC_EACH(symbol, &file->symbols)
		if (symbol->symbol)
			vec_push(&module->symbols,
				 (struct carried_symbol){symbol->address + shift, symbol->size, symbol->symbol});
	vec_free(&file->symbols);
}

static module_id add_module(struct tasks *tasks, struct module module, const struct map_record *map)
{
	if (!module.path)
		module.path = profile_intern(tasks->profile, map->path);
	if (map->build_id)
		module.identity = map->build_id;
	else if (!module.identity)
		module.identity = (string_id)map_get(&tasks->recording->build_id_by_path, module.path);
	return profile_module(tasks->profile, module);
}

static void change_space(struct tasks *tasks, struct code_space *space, struct mapping mapping)
{
	// Runtimes that generate code announce the same memory over and over.
	const struct mapping *old = address_space_find(&space->maps, mapping.start);
	if (old && old->end >= mapping.end && old->module == mapping.module && old->bias == mapping.bias &&
	    old->function == mapping.function)
		return;
	address_space_map(&space->maps, mapping);
	space->version = ++tasks->last_version;
}

// --- The kernel

// "/lib/modules/6.1/i2c-algo-bit.ko.xz" gives "[i2c_algo_bit]".
static string_id kernel_module_name(struct profile *profile, struct text path)
{
	struct text name = text_base_name(path);
	const char *suffix = text_find(name, ".ko");
	if (!suffix)
		return profile_intern(profile, name);
	SCOPED_FREE char *bracketed = mem_printf("[%.*s]", TEXT_ARG(text_between(name.ptr, suffix)));
	for (char *dash = bracketed; (dash = strchr(dash, '-'));)
		*dash = '_';
	return profile_string(profile, bracketed);
}

// The name ends in that of a symbol, whose run-time address is given in the place of the offset.
static module_id kernel_image(struct tasks *tasks, const struct map_record *map)
{
	struct profile *profile = tasks->profile;
	struct text anchor = map->path;
	bool anchored = text_eat(&anchor, KERNEL_NAME) && map->offset;
	struct module image = {
		.path = profile_string(profile, KERNEL_NAME),
		.identity = tasks->recording->kernel_build_id,
		.kind = MODULE_KERNEL,
		.kernel = true,
		.debug_path = tasks->recording->kernel_image_path,
		.anchor_symbol = anchored ? profile_intern(profile, anchor) : 0,
		.anchor = anchored ? map->offset : 0,
	};
	return tasks->kernel_module = add_module(tasks, image, map);
}

static void map_kernel_code(struct tasks *tasks, const struct map_record *map)
{
	struct mapping mapping = {map->start, map->end};
	if (text_starts(map->path, "[kernel.kallsyms")) {
		mapping.module = kernel_image(tasks, map);
		mapping.end = map->end ? map->end : UINT64_MAX;
		address_space_map(&tasks->kernel_image, mapping);
		tasks->kernel.version = ++tasks->last_version;
	} else if (text_starts(map->path, "__entry_")) { // a second view of part of the image, at the "offset"
		mapping.module = tasks->kernel_module;
		mapping.bias = map->start - map->offset;
		change_space(tasks, &tasks->kernel, mapping);
	} else {
		struct module module = {
			.name = kernel_module_name(tasks->profile, map->path),
			.kind = MODULE_KERNEL_MODULE,
			.kernel = true,
			.anchor = map->start,
		};
		mapping.module = add_module(tasks, module, map);
		mapping.bias = map->start;
		change_space(tasks, &tasks->kernel, mapping);
	}
	adopt_symbols(tasks->recording, mapping, map);
}

// A BPF program or a trampoline. As in perf, each is a module of its own.
void perf_tasks_read_ksymbol(struct tasks *tasks, struct record *record)
{
	struct profile *profile = tasks->profile;
	struct cursor *body = &record->body;
	struct mapping mapping = {.start = cursor_u64(body)};
	mapping.end = end_of(mapping.start, cursor_u32(body));
	cursor_u16(body); // kind
	if (cursor_u16(body) & KSYMBOL_REMOVED) {
		address_space_unmap(&tasks->kernel.maps, mapping.start, mapping.end);
		tasks->kernel.version = ++tasks->last_version;
		return;
	}
	string_id name = profile_intern(profile, cursor_string(body));
	if (!name)
		return;
	mapping.bias = mapping.start;
	mapping.module = profile_module(profile, (struct module){.path = name, .kind = MODULE_NAMED, .kernel = true});
	mapping.function = profile_function(profile, (struct function){.module = mapping.module, .name = name});
	change_space(tasks, &tasks->kernel, mapping);
}

// --- Processes

// Memory that no file backs. .NET runs its generated code from a second view of a nameless file.
static bool is_anonymous(struct text path)
{
	static const char *const prefixes[] = {
		"//anon", "[heap]", "[stack", "[anon:", "/dev/zero", "/anon_hugepage", "/SYSV", "/memfd:doublemapper"};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (text_starts(path, prefixes[i]))
			return true;
	return false;
}

static module_id generated_code(struct tasks *tasks, uint32_t pid)
{
	string_id path = profile_printf(tasks->profile, "/tmp/perf-%d.map", (int32_t)pid);
	return profile_module(tasks->profile, (struct module){.path = path, .kind = MODULE_JIT});
}

static struct mapping user_mapping(struct tasks *tasks, const struct map_record *map)
{
	struct mapping mapping = {map->start, map->end, map->absolute ? 0 : map->start - map->offset};
	struct module module = {.kind = MODULE_ELF};
	// Android labels its memory, and has no perf maps.
	bool labelled = tasks->recording->from_simpleperf && text_starts(map->path, "[anon:");
	if (is_anonymous(map->path) && map->executable && !labelled)
		return (struct mapping){map->start, map->end, 0, generated_code(tasks, map->pid)};
	if (text_is(map->path, "[vdso]")) {
		module.kind = MODULE_VDSO;
		mapping.bias = map->start;
		// A 32-bit process has another image under the same name, which perf lists as [vdso32].
		if (map->end <= UINT32_MAX && tasks->recording->is_64_bit) {
			module.name = profile_intern(tasks->profile, map->path);
			module.path = profile_string(tasks->profile, "[vdso32]");
		}
	} else if (is_anonymous(map->path) || text_starts(map->path, "[") || map->absolute) {
		module.kind = MODULE_NAMED;
	}
	mapping.module = add_module(tasks, module, map);
	return mapping;
}

static void map_user_code(struct tasks *tasks, const struct map_record *map)
{
	struct profile *profile = tasks->profile;
	struct text name = text_base_name(map->path);
	// A runtime maps its jitdump file only so that the path is recorded.
	if (text_starts(name, "jit-") && text_ends(name, ".dump")) {
		module_id generated = generated_code(tasks, map->pid);
		profile->modules.at[generated].debug_path = profile_intern(profile, map->path);
		return;
	}
	struct mapping mapping = user_mapping(tasks, map);
	struct code_space *space = perf_tasks_space(tasks, perf_tasks_thread(tasks, map->pid, map->tid));
	change_space(tasks, space, mapping);
	adopt_symbols(tasks->recording, mapping, map);

	// The kernel maps the executable first, and of a running process's maps it has the lowest address.
	struct module *module = &profile->modules.at[mapping.module];
	if (!space->has_main && map->executable && module->kind == MODULE_ELF && !text_ends(name, ".so") &&
	    !text_find(name, ".so."))
		space->has_main = module->main = true;
}

void perf_tasks_read_mmap(struct tasks *tasks, struct record *record)
{
	struct map_record map = parse_map(tasks->profile, record);
	enum cpu_mode mode = record->misc & MISC_MODE;
	if (record->body.failed || mode > MODE_USER)
		return;
	if (mode == MODE_KERNEL)
		map_kernel_code(tasks, &map);
	else
		map_user_code(tasks, &map);
}

void perf_tasks_apply_build_ids(struct tasks *tasks)
{
	const struct recording *recording = tasks->recording;
	VEC_EACH(module, &tasks->profile->modules) {
		if (module->identity || module->kind == MODULE_JIT || !module->path)
			continue;
		module->identity = module->kind == MODULE_KERNEL
					   ? recording->kernel_build_id
					   : (string_id)map_get(&recording->build_id_by_path, module->path);
	}
}
