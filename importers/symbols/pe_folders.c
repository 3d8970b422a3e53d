#include "importers/symbols/pe_folders.h"

#include <dirent.h>
#include <strings.h>

#include "model/base/sort.h"

struct listing {
	size_t count;
	const char *names[]; // sorted without regard to case
};

static int by_name(const void *a, const void *b)
{
	const char *x = *(const char *const *)a, *y = *(const char *const *)b;
	return strcasecmp(x, y) ?: strcmp(x, y);
}

static const struct listing *list(const char *path, struct arena *arena)
{
	SCOPED_VEC vec_string names = {0};
	DIR *folder = opendir(path);
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			vec_push(&names, arena_text(arena, text_of(entry->d_name)));
	if (folder)
		closedir(folder);
	vec_sort(&names, by_name);
	struct listing *listing = arena_array(arena, 1, sizeof *listing + names.len * sizeof *names.at);
	VEC_EACH(name, &names)
		listing->names[listing->count++] = *name;
	return listing;
}

static void add_matches(struct folder_listings *listings, const char *folder, const char *name, vec_string *paths)
{
	uint64_t *kept = map_at(&listings->by_path, hash_bytes(folder, strlen(folder)));
	if (!*kept)
		*kept = (uintptr_t)list(folder, &listings->arena);
	const struct listing *listing = (const struct listing *)(uintptr_t)*kept;
	size_t low = COUNT_LEADING(i, listing->count, strcasecmp(listing->names[i], name) < 0);
	const char *separator = text_ends(text_of(folder), "/") ? "" : "/";
	for (; low < listing->count && !strcasecmp(listing->names[low], name); low++)
		vec_push(paths, arena_printf(&listings->arena, "%s%s%s", folder, separator, listing->names[low]));
}

void folder_listings_find(struct folder_listings *listings, const char *folder, const char *const *names,
			  vec_string *paths)
{
	SCOPED_VEC vec_string reached = {0};
	vec_push(&reached, folder);
	size_t level = 0; // where the deepest paths begin
	pthread_mutex_lock(&listings->lock);
	for (; *names; names++)
		for (size_t end = reached.len; level < end; level++)
			add_matches(listings, reached.at[level], *names, &reached);
	pthread_mutex_unlock(&listings->lock);
	vec_append(paths, reached.at + level, reached.len - level);
}

void folder_listings_deinit(struct folder_listings *listings)
{
	pthread_mutex_destroy(&listings->lock);
	map_deinit(&listings->by_path);
	arena_deinit(&listings->arena);
}
