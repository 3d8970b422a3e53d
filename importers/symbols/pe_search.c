#include "importers/symbols/pe_search.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <libgen.h>
#include <strings.h>

#include "importers/spool.h"
#include "importers/symbols/pe_folders.h"
#include "importers/symbols/server.h"
#include "model/base/file.h"

// --- Judging files

static bool reject(struct pe_search *search, const char *path, const char *flaw)
{
	if (!search->rejected)
		search->rejected = arena_printf(&search->job->arena, "%s %s", path, flaw);
	return false;
}

// Stores may keep a file in a cabinet of its own, under a name whose last letter is `_`.
static const char *cabinet_name(struct pe_search *search)
{
	return arena_printf(&search->job->arena, "%.*s_", (int)strlen(search->name) - 1, search->name);
}

static bool unpack_cabinet(struct input *file)
{
	struct archive *cabinet = archive_read_new();
	archive_read_support_format_cab(cabinet);
	struct archive_entry *member;
	bool readable = archive_read_open_memory(cabinet, file->data.ptr, file->data.len) == ARCHIVE_OK &&
			archive_read_next_header(cabinet, &member) >= ARCHIVE_WARN;
	struct error err;
	SCOPED(spool_deinit) struct spool spool = {0};
	char chunk[32 << 10];
	for (la_ssize_t size; readable && (size = archive_read_data(cabinet, chunk, sizeof chunk));)
		readable = size > 0 && spool.size < limit_expanded_size(file->data.len) &&
			   spool_write(&spool, chunk, (size_t)size, &err);
	archive_read_free(cabinet);
	return readable && spool_finish(&spool, file, &err);
}

// Gives NULL, with the file kept open, if it is the one wanted.
static const char *flaw_of(struct pe_search *search, const char *path)
{
	struct error err;
	input_deinit(&search->file);
	search->file = input_at(path);
	if (!input_load(&search->file, &(struct request){0}, &err))
		return "cannot be read";
	if (text_starts(bytes_as_text(search->file.data), "MSCF") && !unpack_cabinet(&search->file))
		return "is a damaged cabinet";
	return search->judge(search->context, search->file.data);
}

static bool settle(struct pe_search *search, const char *path, const char *flaw)
{
	if (flaw)
		return reject(search, path, flaw);
	search->found = path;
	return true;
}

bool pe_search_path(struct pe_search *search, const char *path)
{
	SCOPED(file_close) int fd = file_open_regular(path);
	if (fd < 0)
		return errno == EACCES && reject(search, path, "cannot be read");
	return settle(search, path, flaw_of(search, path));
}

// --- Places

static bool equal_without_case(struct text text, const char *string)
{
	return text.len == strlen(string) && !strncasecmp(text.ptr, string, text.len);
}

static bool search_attachments(struct pe_search *search)
{
	const struct profile *profile = search->job->profile;
	VEC_EACH(attachment, &profile->attachments) {
		const char *path = profile_text(profile, attachment->path);
		struct text name = text_base_name(text_of(path));
		if (!equal_without_case(name, search->name))
			continue;
		const char *flaw = search->judge(search->context, (struct bytes){attachment->bytes, attachment->size});
		// An archive laid out as a store may hold namesakes, each for a module of its own.
		bool in_store = strcasestr(path, search->name) != name.ptr;
		if (!(flaw && in_store) &&
		    settle(search, arena_printf(&search->job->arena, "%s in the capture", path), flaw))
			return true;
	}
	return false;
}

static bool search_folder(struct pe_search *search, const char *folder)
{
	struct naming_job *job = search->job;
	const char *name = search->name, *key = search->key ?: "", *cabinet = cabinet_name(search);
	const char *extension = strrchr(profile_text(job->profile, job->module->name), '.') ?: ".";
	const char first_letters[] = {name[0], name[1], '\0'};
	const char *const layouts[][5] = {
		{name, key, name},
		{name, key, cabinet},
		{first_letters, name, key, name}, // a store with index2.txt
		{first_letters, name, key, cabinet},
		{name},
		{extension + 1, name}, // dll/app.pdb, as debuggers allow
	};
	SCOPED_VEC vec_string paths = {0};
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		folder_listings_find(job->listings, folder, layouts[i], &paths);
	VEC_EACH(path, &paths)
		if (pe_search_path(search, *path))
			return true;
	return false;
}

static const char *folder_of(const char *path, struct arena *arena)
{
	return dirname(arena_text(arena, text_of(path)));
}

// WPR writes the PDBs of precompiled .NET code to TRACE.etl.NGENPDB, and PerfView unpacks them into `symbols`.
static void add_capture_folders(struct naming_job *job, vec_string *folders)
{
	if (!job->capture_path || !strcmp(job->capture_path, "-"))
		return;
	const char *folder = folder_of(job->capture_path, &job->arena);
	const char *precompiled =
		arena_printf(&job->arena, "%s.NGENPDB", text_base_name(text_of(job->capture_path)).ptr);
	vec_push(folders, folder);
	folder_listings_find(job->listings, folder, (const char *[]){precompiled, NULL}, folders);
	folder_listings_find(job->listings, folder, (const char *[]){"symbols", NULL}, folders);
}

// The path looks like /pdbs;cache*/tmp/cache;srv*/store*https://host/symbols. Its servers are never asked.
static void add_environment_folders(struct naming_job *job, vec_string *folders)
{
	for (struct text entries = text_of(getenv("_NT_SYMBOL_PATH") ?: ""); entries.len;) {
		struct text entry = text_cut(&entries, ';');
		if (text_find(entry, "*"))
			text_cut(&entry, '*'); // srv, symsrv or cache
		while (entry.len) {
			struct text folder = text_trim(text_cut(&entry, '*'));
			if (folder.len && !text_find(folder, "://"))
				vec_push(folders, arena_text(&job->arena, folder));
		}
	}
}

bool pe_search_locally(struct pe_search *search)
{
	struct naming_job *job = search->job;
	if (!*search->name)
		return false;
	if (search_attachments(search))
		return true;
	SCOPED_VEC vec_string folders = {0};
	add_capture_folders(job, &folders);
	if (job->want->exe)
		vec_push(&folders, folder_of(job->want->exe, &job->arena));
	vec_append(&folders, job->want->symbol_folders.at, job->want->symbol_folders.len);
	add_environment_folders(job, &folders);
	VEC_EACH(folder, &folders)
		if (search_folder(search, *folder))
			return true;
	return false;
}

static bool accept_download(void *context, const char *path)
{
	return !flaw_of(context, path);
}

bool pe_search_servers(struct pe_search *search)
{
	struct naming_job *job = search->job;
	if (!search->key || !*search->name)
		return false;
	const char *const names[] = {search->name, cabinet_name(search)};
	for (size_t i = 0; i < COUNT_OF(names) && !search->found; i++) {
		struct server_file file = {{search->name, search->key, names[i]}, accept_download, search};
		const char *problem = NULL;
		search->found = server_fetch(job->want, &file, &job->arena, &problem);
		search->server_problem = search->server_problem ?: problem;
	}
	return search->found;
}

void pe_search_deinit(struct pe_search *search)
{
	input_deinit(&search->file);
}
