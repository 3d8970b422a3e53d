// Names the code of the kernel and its modules: from their ELF files if those are at hand, else from kallsyms.
//
// kallsyms is text, "ADDRESS TYPE NAME" on each line. The kernel's own lines come first, in order of address, so they
// are searched where they lie. Those of modules follow in no order, each with "\t[MODULE]" at its end.
#include "importers/input.h"
#include "importers/symbols/cache.h"
#include "importers/symbols/elf_search.h"
#include "importers/symbols/host.h"
#include "importers/symbols/places.h"
#include "importers/symbols/whole_file.h"
#include "model/base/sort.h"

#define RUNNING_KALLSYMS "/proc/kallsyms"

enum { PAGE_BYTES = 4096 };

struct kernel_symbol {
	uint64_t address;
	struct text name, line;
	bool is_code, in_module;
};

// The symbol on the line that holds this character.
static struct kernel_symbol symbol_around(struct text list, const char *at)
{
	const char *before = memrchr(list.ptr, '\n', (size_t)(at - list.ptr)), *end = list.ptr + list.len;
	const char *newline = memchr(at, '\n', (size_t)(end - at));
	struct kernel_symbol symbol = {
		.line = text_between(before ? before + 1 : list.ptr, newline ? newline + 1 : end)};
	struct text rest = symbol.line;
	while (text_ends(rest, "\n") || text_ends(rest, "\r"))
		rest.len--;
	if (!text_take_hex(&rest, &symbol.address))
		return symbol;
	struct text type = text_word(&rest);
	symbol.name = text_word(&rest);
	symbol.in_module = text_word(&rest).len;
	bool marks_end = text_is(symbol.name, "_etext") || text_is(symbol.name, "_einittext");
	symbol.is_code = type.len == 1 && strchr("TtWw", *type.ptr) && symbol.name.len && !marks_end;
	return symbol;
}

static const char *end_of(struct text text)
{
	return text.ptr + text.len;
}

// Gives the last symbol at or below the address, which among aliases is perf's choice, and sets where it ends.
static struct kernel_symbol search_list(struct text list, uint64_t address, uint64_t *end)
{
	struct kernel_symbol found = {0};
	*end = 0;
	for (struct text rest = list; rest.len;) {
		struct kernel_symbol middle = symbol_around(rest, rest.ptr + rest.len / 2);
		// Blank lines and ARM's mapping symbols belong to what precedes them.
		const char *after = end_of(middle.line);
		while ((!middle.name.len || *middle.name.ptr == '$') && middle.line.ptr > rest.ptr)
			middle = symbol_around(rest, middle.line.ptr - 1);
		if (middle.in_module || middle.address > address) {
			*end = middle.in_module ? 0 : middle.address;
			rest = text_between(rest.ptr, middle.line.ptr);
		} else {
			found = middle.name.len && *middle.name.ptr != '$' ? middle : found;
			rest = text_between(after, end_of(rest));
		}
	}
	if (!*end) // nothing says where the last symbol ends; this is perf's guess
		*end = (found.address + 2 * PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
	return found;
}

// `shift` takes the job's addresses to those of the list.
static void name_from_list(struct naming_job *job, struct text list, uint64_t shift)
{
	struct code_name current = {0};
	uint64_t start = 0, end = 0;
	for (size_t i = 0; i < job->count; i++) {
		uint64_t address = job->addresses[i] + shift;
		if (address < start || address >= end) {
			struct kernel_symbol symbol = search_list(list, address, &end);
			start = symbol.address;
			current = (struct code_name){0};
			if (symbol.is_code && address < end)
				current = (struct code_name){arena_text(&job->arena, symbol.name),
							     .entry = start - shift};
		}
		if (!job->names[i].symbol)
			job->names[i] = current;
	}
}

// The address of one of the kernel's own symbols; 0 if it is missing or hidden.
static uint64_t address_of(struct text list, const char *name)
{
	for (const char *at = list.ptr; (at = text_find(text_between(at, end_of(list)), name));) {
		struct kernel_symbol symbol = symbol_around(list, at);
		if (text_is(symbol.name, name))
			return symbol.address;
		at = end_of(symbol.line);
	}
	return 0;
}

// A module's code begins on a page of its own, so its symbols serve wherever it was loaded.
static void name_module_from_list(struct naming_job *job, struct text list)
{
	const char *tag = arena_printf(&job->arena, "\t%s", profile_text(job->profile, job->module->name));
	SCOPED_VEC vec_keyed order = {0};
	uint64_t code_start = UINT64_MAX;
	for (const char *at = list.ptr; (at = text_find(text_between(at, end_of(list)), tag));) {
		struct kernel_symbol symbol = symbol_around(list, at);
		vec_push(&order, (struct keyed){symbol.address, (uint64_t)(at - list.ptr)});
		code_start = symbol.is_code ? MIN(code_start, symbol.address) : code_start;
		at = end_of(symbol.line);
	}
	sort_keyed(order.at, order.len);
	SCOPED_VEC vec_char sorted = {0};
	VEC_EACH(item, &order) {
		const char *tag_start = list.ptr + item->value, *line = symbol_around(list, tag_start).line.ptr;
		vec_append(&sorted, line, (size_t)(tag_start - line));
		vec_push(&sorted, '\n');
	}
	if (code_start != UINT64_MAX)
		name_from_list(job, (struct text){sorted.at, sorted.len}, code_start / PAGE_BYTES * PAGE_BYTES);
}

static void destroy_list(void *list)
{
	whole_file_deinit(list);
	free(list);
}

// With `same_boot_only`, the list is one that nothing else ties to the capture.
static bool try_list(struct naming_job *job, const struct module *kernel, const char *path, bool same_boot_only)
{
	SCOPED(symbol_cache_give_back) struct cached *cached = symbol_cache_borrow(job->cache, path);
	if (!cached->value) {
		struct whole_file file;
		if (!whole_file_read(path, &file))
			return false;
		*cached = (struct cached){mem_alloc(1, sizeof file), destroy_list, file.contents.len};
		memcpy(cached->value, &file, sizeof file);
	}
	struct text list = bytes_as_text(((struct whole_file *)cached->value)->contents);
	uint64_t anchor =
		address_of(list, kernel->anchor_symbol ? profile_text(job->profile, kernel->anchor_symbol) : "_stext");
	if (!anchor) {
		job->problem = arena_printf(&job->arena,
					    "%s shows no addresses; read or copy " RUNNING_KALLSYMS " as root", path);
		return false;
	}
	if (same_boot_only && anchor != kernel->anchor)
		return false;
	if (job->module == kernel)
		name_from_list(job, list, kernel->anchor ? anchor - kernel->anchor : 0);
	else
		name_module_from_list(job, list);
	job->named_from = job->named_from ? job->named_from : arena_text(&job->arena, text_of(path));
	return true;
}

// A module can be rebuilt and loaded again under the same kernel.
static bool is_running(struct naming_job *job, const struct module *kernel)
{
	if (!is_running_kernel(profile_text(job->profile, kernel->identity)))
		return false;
	struct text name = text_of(profile_text(job->profile, job->module->name));
	if (job->module == kernel || !job->module->identity || name.len < 2)
		return true;
	const char *notes =
		arena_printf(&job->arena, "/sys/module/%.*s/notes/.note.gnu.build-id", (int)name.len - 2, name.ptr + 1);
	return notes_have_build_id(notes, profile_text(job->profile, job->module->identity));
}

static bool name_from_kallsyms(struct naming_job *job, const struct module *kernel)
{
	SCOPED(places_deinit) struct places places = {0};
	if (job->capture_path)
		places_add(&places, "%s/kcore_dir/kallsyms", job->capture_path);
	places_add_copies(&places, job->want, NULL, RUNNING_KALLSYMS);
	// The kernel takes ten times as long to write its list as a copy takes to read, but a copy may lack a module.
	bool running = is_running(job, kernel);
	if (running && job->module != kernel)
		places_add(&places, RUNNING_KALLSYMS);
	places_add_cached(&places, job->want, profile_text(job->profile, kernel->identity), "kallsyms");
	if (running)
		places_add(&places, RUNNING_KALLSYMS);
	size_t trusted_count = places.paths.len;
	places_add_copies(&places, job->want, job->capture_path, "kallsyms");
	if (!kernel->identity && is_from_this_host(job->profile)) // perf records no build ids with -z or into a pipe
		places_add(&places, RUNNING_KALLSYMS);
	for (size_t i = 0; i < places.paths.len; i++)
		if (try_list(job, kernel, places.paths.at[i], i >= trusted_count))
			return true;
	return false;
}

static size_t count_named(const struct naming_job *job)
{
	size_t count = 0;
	for (size_t i = 0; i < job->count; i++)
		count += job->names[i].symbol != NULL;
	return count;
}

static const struct module *kernel_of(const struct naming_job *job)
{
	if (job->module->kind == MODULE_KERNEL)
		return job->module;
	VEC_EACH(module, &job->profile->modules)
		if (module->kind == MODULE_KERNEL)
			return module;
	return NULL;
}

void kernel_name_module(struct naming_job *job)
{
	elf_name_module(job);
	const struct module *kernel = kernel_of(job);
	size_t named = count_named(job);
	if (!kernel || named == job->count || (named && job->module == kernel))
		return;
	if (job->module == kernel && !job->refused)
		job->problem = arena_printf(&job->arena,
					    "%s; put its vmlinux or a copy of its " RUNNING_KALLSYMS
					    " in a folder and give that with --symbols",
					    kernel->identity ? "the recorded kernel is not the one that runs here"
							     : "the capture does not say which kernel ran");
	const char *problem = job->problem;
	if (!name_from_kallsyms(job, kernel))
		return;
	bool gained = count_named(job) > named;
	job->problem = gained || job->module == kernel ? NULL : problem;
	job->refused &= job->problem != NULL;
}
