#include "importers/symbols/elf_search.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <zlib.h>

#include "importers/cursor.h"
#include "importers/symbols/host.h"
#include "importers/symbols/places.h"
#include "importers/symbols/server.h"

struct finder {
	const struct elf_search *search;
	const char *path; // as recorded
	const char *id; // as recorded, or else that of the binary once it is found; may be empty
	struct elf_pair *pair;
};

// --- Judging a file

static int richness(const struct elf_file *file)
{
	return (elf_file_section(file, ".debug_info") ? 2 : 0) + (elf_file_section(file, ".symtab") ? 1 : 0);
}

static bool is_complete(const struct elf_pair *pair)
{
	return elf_pair_holder(pair, ".debug_info") && elf_pair_holder(pair, ".symtab");
}

// Takes over a file of the right build, and keeps it if it adds something.
static void keep(struct finder *finder, struct elf_file *file)
{
	struct elf_pair *pair = finder->pair;
	if (!pair->binary && file->has_code) {
		pair->binary = file;
		finder->id = file->build_id.hex;
	} else if (richness(file) > richness(pair->debug)) {
		elf_file_close(&pair->debug);
		pair->debug = file;
	} else {
		elf_file_close(&file);
	}
}

static void set_problem(struct elf_pair *pair, char *problem)
{
	free(pair->problem);
	pair->problem = problem;
}

static void refuse(struct finder *finder, const struct elf_file *file)
{
	if (finder->pair->refused)
		return;
	finder->pair->refused = true;
	set_problem(finder->pair,
		    mem_printf("%s is another build (build id %s, recorded %s) and was not used; "
			       "put the recorded build in a folder and give that with --symbols",
			       file->path, file->build_id.hex[0] ? file->build_id.hex : "none", finder->id));
}

static void try_binary(struct finder *finder, const char *path)
{
	struct elf_file *file = elf_file_open(path);
	if (!file) {
		if (errno != ENOENT && errno != ENOTDIR && errno != EISDIR && !finder->pair->problem)
			finder->pair->problem =
				mem_printf("%s: %s; give a folder with a good copy with --symbols", path,
					   errno == ENOEXEC || errno == EINVAL ? "not an ELF file" : strerror(errno));
	} else if (!*finder->id || build_id_matches(&file->build_id, finder->id)) {
		keep(finder, file);
	} else {
		refuse(finder, file);
		elf_file_close(&file);
	}
}

static void keep_if_same_build(struct finder *finder, struct elf_file *file)
{
	if (file && build_id_matches(&file->build_id, finder->id))
		keep(finder, file);
	else
		elf_file_close(&file);
}

// --- Servers

static bool has_build_id(void *id, const char *path)
{
	SCOPED(elf_file_close) struct elf_file *file = elf_file_open(path);
	return file && build_id_matches(&file->build_id, id);
}

// `kind` is debuginfod's word. Sets `problem` only if a server was asked and none had the file.
static struct elf_file *download(const struct request *want, const char *id, const char *kind, char **problem)
{
	SCOPED(arena_deinit) struct arena arena = {0};
	const struct server_file wanted = {{"buildid", id, kind}, has_build_id, (void *)id};
	const char *failure = NULL, *path = *id ? server_fetch(want, &wanted, &arena, &failure) : NULL;
	if (failure && !*problem)
		*problem = mem_printf("%s", failure);
	return path ? elf_file_open(path) : NULL;
}

static void ask_servers(struct finder *finder)
{
	const struct elf_search *search = finder->search;
	struct elf_pair *pair = finder->pair;
	// A kernel's debug file is the whole kernel.
	if (!pair->binary && search->module->kind != MODULE_KERNEL)
		keep_if_same_build(finder, download(search->want, finder->id, "executable", &pair->problem));
	if (search->profile->needs & WITH_SOURCE ? !is_complete(pair) : !elf_pair_holder(pair, ".symtab"))
		keep_if_same_build(finder, download(search->want, finder->id, "debuginfo", &pair->problem));
}

// --- The binary

// Without a build id to go by, --exe stands for the module of its name, or for the only program in the capture.
static bool is_meant_by_exe(const struct finder *finder)
{
	const struct elf_search *search = finder->search;
	if (text_equal(text_base_name(text_of(search->want->exe)), text_base_name(text_of(finder->path))))
		return true;
	if (!search->module->main)
		return false;
	VEC_EACH(module, &search->profile->modules)
		if (module->main && module->path != search->module->path)
			return false;
	return true;
}

static void try_exe(struct finder *finder)
{
	const char *exe = finder->search->want->exe;
	if (is_meant_by_exe(finder))
		try_binary(finder, exe);
	else if (*finder->id)
		keep_if_same_build(finder, elf_file_open(exe));
}

// The vdso has no file, but this process has the same one if it runs on the same kernel.
static void try_own_vdso(struct finder *finder)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
		return;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	struct elf_file *file = elf_file_of_bytes("the running kernel", (struct bytes){(const uint8_t *)header, size});
	if (file && !*finder->id && is_from_this_host(finder->search->profile))
		keep(finder, file);
	else
		keep_if_same_build(finder, file);
}

// Without a build id, only the time tells that a program has been rebuilt since it was recorded.
static bool was_written_after_capture(const struct finder *finder, const char *path)
{
	const struct elf_search *search = finder->search;
	struct stat file, recorded, capture;
	if (*finder->id || search->module->kind != MODULE_ELF || !search->capture_path || stat(path, &file) ||
	    stat(finder->path, &recorded) || stat(search->capture_path, &capture))
		return false;
	// The time of a copy says nothing, and some archives keep only whole seconds.
	if (file.st_dev != recorded.st_dev || file.st_ino != recorded.st_ino || !S_ISREG(capture.st_mode))
		return false;
	if (file.st_mtim.tv_sec != capture.st_mtim.tv_sec || !capture.st_mtim.tv_nsec)
		return file.st_mtim.tv_sec > capture.st_mtim.tv_sec;
	return file.st_mtim.tv_nsec > capture.st_mtim.tv_nsec;
}

static void refuse_as_rebuilt(struct finder *finder)
{
	finder->pair->refused = true;
	set_problem(finder->pair,
		    mem_printf("%s is newer than the capture, which has no build id for it, and was not used; "
			       "record again, or give the folder of the recorded build with --symbols",
			       finder->path));
}

static void add_installed_kernels(struct places *places)
{
	struct utsname system;
	if (uname(&system))
		return;
	places_add(places, "/boot/vmlinux-%s", system.release);
	places_add(places, SYSTEM_DEBUG_FOLDER "/boot/vmlinux-%s", system.release);
	places_add(places, SYSTEM_DEBUG_FOLDER "/lib/modules/%s/vmlinux", system.release);
	places_add(places, "/lib/modules/%s/build/vmlinux", system.release);
}

static void find_binary(struct finder *finder)
{
	const struct elf_search *search = finder->search;
	enum module_kind kind = search->module->kind;
	if (search->want->exe)
		try_exe(finder);
	if (kind == MODULE_VDSO)
		try_own_vdso(finder);

	SCOPED(places_deinit) struct places places = {0};
	const char *path = kind == MODULE_KERNEL ? "vmlinux" : finder->path;
	bool is_file = *finder->path != '[' && kind != MODULE_KERNEL;
	if (kind == MODULE_ELF_LINKED)
		places_add(&places, "%s", path);
	// With nothing to check a file by, only a folder that the user named comes before the recorded path.
	places_add_copies(&places, search->want, *finder->id ? search->capture_path : NULL, path);
	size_t vouched_for = places.paths.len;
	if (is_file && (*finder->id || kind != MODULE_KERNEL_MODULE))
		places_add(&places, "%s", path);
	if (is_file && !*finder->id)
		places_add_copies(&places, search->want, search->capture_path, path);
	if (kind == MODULE_KERNEL && is_running_kernel(finder->id))
		add_installed_kernels(&places);
	places_add_cached(&places, search->want, finder->id, kind == MODULE_VDSO ? "vdso" : "elf");
	places_add_cached(&places, search->want, finder->id, "");
	for (size_t i = 0; i < places.paths.len && !finder->pair->binary; i++)
		if (i >= vouched_for && was_written_after_capture(finder, places.paths.at[i]))
			refuse_as_rebuilt(finder);
		else
			try_binary(finder, places.paths.at[i]);
}

// --- The debug file

struct debug_link {
	const char *name; // NULL if there is none
	uint32_t checksum;
};

static struct debug_link read_debug_link(struct elf_file *file)
{
	struct cursor c = cursor_over(elf_file_contents(file, elf_file_section(file, ".gnu_debuglink")));
	c.big_endian = file && file->big_endian;
	struct text name = cursor_string(&c);
	cursor_take(&c, -c.pos & 3);
	uint32_t checksum = cursor_u32(&c);
	return (struct debug_link){c.failed ? NULL : name.ptr, checksum};
}

static void add_linked_places(struct places *places, const struct finder *finder, const char *name)
{
	struct text found = path_folder(finder->pair->binary->path), recorded = path_folder(finder->path);
	places_add(places, "%.*s/%s", PATH_ARG(found), name);
	places_add(places, "%.*s/.debug/%s", PATH_ARG(found), name);
	const char *installed = arena_printf(&places->arena, SYSTEM_DEBUG_FOLDER "%.*s/%s", PATH_ARG(recorded), name);
	places_add_copies(places, finder->search->want, finder->search->capture_path, installed);
	places_add(places, "%s", installed);
}

static void find_debug_file(struct finder *finder)
{
	const struct elf_search *search = finder->search;
	struct debug_link link = read_debug_link(finder->pair->binary);
	SCOPED(places_deinit) struct places places = {0};
	places_add_debug_trees(&places, search->want, finder->id);
	if (link.name)
		add_linked_places(&places, finder, link.name);
	if (*finder->id) {
		places_add_copies(&places, search->want, search->capture_path,
				  arena_printf(&places.arena, "%s.debug", finder->path));
		places_add(&places, "%s.debug", finder->path);
		places_add(&places, SYSTEM_DEBUG_FOLDER "%s.debug", finder->path);
		places_add(&places, SYSTEM_DEBUG_FOLDER "%s", finder->path);
		// Other copies of the binary may not be stripped.
		places_add_copies(&places, search->want, search->capture_path, finder->path);
		places_add(&places, "%s", finder->path);
		places_add_cached(&places, search->want, finder->id, "elf");
	}
	VEC_EACH(place, &places.paths) {
		struct elf_file *file = is_complete(finder->pair) ? NULL : elf_file_open(*place);
		if (!file)
			continue;
		if (*finder->id ? build_id_matches(&file->build_id, finder->id)
				: crc32_z(0, file->image.ptr, file->image.len) == link.checksum)
			keep(finder, file);
		else
			elf_file_close(&file);
	}
}

bool elf_pair_find(const struct elf_search *search, struct elf_pair *pair)
{
	*pair = (struct elf_pair){0};
	struct finder finder = {search, profile_text(search->profile, search->module->path),
				profile_text(search->profile, search->module->identity), pair};
	find_binary(&finder);
	if (!is_complete(pair))
		find_debug_file(&finder);
	ask_servers(&finder);
	if (elf_pair_layout(pair)) {
		set_problem(pair, NULL);
		pair->refused = false;
		return true;
	}
	if (!pair->problem)
		pair->problem =
			mem_printf("%s was not found; put it in a folder and give that with --symbols", finder.path);
	return false;
}

void elf_pair_deinit(struct elf_pair *pair)
{
	elf_file_close(&pair->binary);
	elf_file_close(&pair->debug);
	set_problem(pair, NULL);
}

struct elf_file *elf_find_supplement(const struct elf_search *search, struct elf_file *file)
{
	struct cursor c = cursor_over(elf_file_contents(file, elf_file_section(file, ".gnu_debugaltlink")));
	const char *path = cursor_string(&c).ptr;
	if (!cursor_left(&c))
		return NULL;
	struct build_id id = build_id_of_bytes((struct bytes){c.file + c.pos, cursor_left(&c)});

	SCOPED(places_deinit) struct places places = {0};
	SCOPED_FREE char *real_path = realpath(file->path, NULL);
	places_add(&places, "%.*s/%s", PATH_ARG(*path == '/' || !real_path ? text_of("") : path_folder(real_path)),
		   path);
	places_add_copies(&places, search->want, search->capture_path, path);
	places_add_debug_trees(&places, search->want, id.hex);
	VEC_EACH(place, &places.paths) {
		struct elf_file *supplement = elf_file_open(*place);
		if (supplement && build_id_matches(&supplement->build_id, id.hex))
			return supplement;
		elf_file_close(&supplement);
	}
	SCOPED_FREE char *problem = NULL;
	return download(search->want, id.hex, "debuginfo", &problem);
}
