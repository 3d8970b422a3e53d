#include "analyses/sources.h"

#include <ctype.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/base/file.h"
#include "model/limits.h"

static const char *real_path(struct arena *arena, const char *path)
{
	SCOPED_FREE char *real = realpath(path, NULL);
	return real ? arena_text(arena, text_of(real)) : NULL;
}

// The root of the file system is no project: from there, nothing is allowed.
static const char *work_tree(struct arena *arena)
{
	const char *current = real_path(arena, ".");
	if (!current || !current[1])
		return NULL;
	for (char *folder = arena_text(arena, text_of(current)); *folder; *strrchr(folder, '/') = '\0')
		if (!access(arena_printf(arena, "%s/.git", folder), F_OK))
			return folder;
	return current;
}

void source_finder_init(struct source_finder *sources, const vec_string *folders)
{
	*sources = (struct source_finder){0};
	VEC_EACH(folder, folders)
		vec_push(&sources->folders, real_path(&sources->arena, *folder));
	vec_push(&sources->folders, work_tree(&sources->arena));
}

void source_finder_deinit(struct source_finder *sources)
{
	vec_free(&sources->folders);
	vec_free(&sources->files);
	map_deinit(&sources->first_by_name);
	map_deinit(&sources->known);
	arena_deinit(&sources->arena);
}

static bool is_allowed(const struct source_finder *sources, const char *real)
{
	VEC_EACH(folder, &sources->folders) {
		struct text rest = text_of(real);
		if (*folder && text_eat(&rest, (*folder)[1] ? *folder : "") && text_starts(rest, "/") &&
		    !text_find(rest, "/."))
			return true;
	}
	return false;
}

// Windows paths match whatever their case and their kind of slash.
static char folded(char c)
{
	return c == '\\' ? '/' : (char)tolower((uint8_t)c);
}

static uint64_t name_hash(const char *path)
{
	uint64_t hash = 0;
	for (const char *c = text_base_name(text_of(path)).ptr; *c; c++)
		hash = hash_u64(hash + (uint8_t)folded(*c));
	return hash;
}

static void list_files(struct source_finder *sources)
{
	sources->listed = true;
	for (size_t i = 0; i + 1 < sources->folders.len; i++) {
		char *roots[] = {(char *)sources->folders.at[i], NULL};
		FTS *tree = roots[0] ? fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL) : NULL;
		for (FTSENT *entry; tree && (entry = fts_read(tree));) {
			if (entry->fts_level && entry->fts_name[0] == '.') {
				fts_set(tree, entry, FTS_SKIP);
			} else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP) {
				uint64_t *first = map_at(&sources->first_by_name, name_hash(entry->fts_path));
				vec_push(&sources->files,
					 (struct listed_file){arena_text(&sources->arena, text_of(entry->fts_path)),
							      (uint32_t)*first});
				*first = sources->files.len;
			}
		}
		if (tree)
			fts_close(tree);
	}
}

// Two for each whole part that the paths share at their ends, and one more if those are spelled alike.
static size_t likeness(const char *recorded, const char *path)
{
	size_t a = strlen(recorded), b = strlen(path), parts = 0;
	bool same_case = true, same_so_far = true;
	for (; a && b && folded(recorded[a - 1]) == folded(path[b - 1]); a--, b--) {
		same_so_far &= recorded[a - 1] == path[b - 1] || path[b - 1] == '/';
		if (b > 1 && path[b - 2] == '/' && (a == 1 || folded(recorded[a - 2]) == '/')) {
			parts++;
			same_case = same_so_far;
		}
	}
	return parts ? parts * 2 + same_case : 0;
}

static const char *search(struct source_finder *sources, const char *recorded, const char **problem)
{
	if (!sources->listed)
		list_files(sources);
	const char *best = NULL, *rival = NULL;
	size_t best_likeness = 0;
	for (uint64_t next = map_get(&sources->first_by_name, name_hash(recorded)); next;
	     next = sources->files.at[next - 1].next) {
		const char *real = real_path(&sources->arena, sources->files.at[next - 1].path);
		size_t like =
			real && is_allowed(sources, real) ? likeness(recorded, sources->files.at[next - 1].path) : 0;
		if (like && like == best_likeness && strcmp(real, best))
			rival = real;
		if (like > best_likeness) {
			best = real;
			best_likeness = like;
			rival = NULL;
		}
	}
	if (rival)
		*problem = "several files in the --source folders fit it equally; name a folder further down";
	return rival ? NULL : best;
}

static bool read_lines(struct source_finder *sources, struct source *source)
{
	SCOPED(file_close) int fd = file_open_regular(source->path);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) || status.st_size > LIMIT_SOURCE_BYTES)
		return false;
	char *bytes = arena_array(&sources->arena, (size_t)status.st_size, 1);
	if (read(fd, bytes, (size_t)status.st_size) != status.st_size)
		return false;
	struct text all = {bytes, (size_t)status.st_size};
	text_eat(&all, "\xEF\xBB\xBF");
	for (struct text rest = all; rest.len; text_cut(&rest, '\n'))
		source->line_count++;
	struct text *lines = arena_array(&sources->arena, source->line_count, sizeof *lines);
	for (size_t i = 0; i < source->line_count; i++) {
		lines[i] = text_cut(&all, '\n');
		lines[i].len -= text_ends(lines[i], "\r");
	}
	source->lines = lines;
	source->modified = status.st_mtime;
	return true;
}

const struct source *find_source(struct source_finder *sources, const char *recorded_path)
{
	uint64_t *known = map_at(&sources->known, hash_bytes(recorded_path, strlen(recorded_path)));
	if (*known)
		return (const struct source *)(uintptr_t)*known;
	struct source *source = arena_array(&sources->arena, 1, sizeof *source);
	*known = (uintptr_t)source;

	const char *real = real_path(&sources->arena, recorded_path);
	source->problem = real ? "it lies outside the work tree, or is hidden; allow its folder with --source"
			       : "it was not found; give its folder with --source";
	source->path = real && is_allowed(sources, real) ? real : search(sources, recorded_path, &source->problem);
	if (source->path && !read_lines(sources, source))
		*source = (struct source){
			.problem = "it is unreadable, or no regular file of at most 64 MiB; check the file"};
	else if (source->path)
		source->problem = NULL;
	return source;
}
