#include "importers/symbols/places.h"

#include <sys/stat.h>

struct text path_folder(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? text_between(path, slash) : text_of(".");
}

void places_add_copies(struct places *places, const struct request *want, const char *capture, const char *path)
{
	const char *name = text_base_name(text_of(path)).ptr;
	VEC_EACH(folder, &want->symbol_folders) {
		if (name != path)
			places_add(places, "%s/%s", *folder, path + (*path == '/'));
		places_add(places, "%s/%s", *folder, name);
	}
	struct stat status;
	if (!capture || stat(capture, &status))
		return;
	if (S_ISDIR(status.st_mode))
		places_add(places, "%s/%s", capture, name);
	places_add(places, "%.*s/%s", PATH_ARG(path_folder(capture)), name);
}

static void add_by_id(struct places *places, const char *folder, const char *id, const char *suffix)
{
	size_t length = strlen(id);
	if (length < 3 || strspn(id, "0123456789abcdef") != length)
		return;
	places_add(places, "%s/.build-id/%.2s/%s%s", folder, id, id + 2, suffix);
	// Older versions of perf pad the shorter ids, of 16 and 8 bytes, with zeros.
	for (int digits = 32; digits >= 16; digits /= 2)
		if (length > (size_t)digits && strspn(id + digits, "0") == length - (size_t)digits)
			places_add(places, "%s/.build-id/%.2s/%.*s%s", folder, id, digits - 2, id + 2, suffix);
}

void places_add_cached(struct places *places, const struct request *want, const char *id, const char *name)
{
	const char *suffix = *name ? arena_printf(&places->arena, "/%s", name) : "";
	VEC_EACH(folder, &want->symbol_folders)
		add_by_id(places, *folder, id, suffix);
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	if (chosen || home)
		add_by_id(places, chosen ? chosen : arena_printf(&places->arena, "%s/.debug", home), id, suffix);
}

void places_deinit(struct places *places)
{
	vec_free(&places->paths);
	arena_deinit(&places->arena);
}

void places_add_debug_trees(struct places *places, const struct request *want, const char *id)
{
	VEC_EACH(folder, &want->symbol_folders) {
		add_by_id(places, *folder, id, ".debug");
		add_by_id(places, arena_printf(&places->arena, "%s" SYSTEM_DEBUG_FOLDER, *folder), id, ".debug");
	}
	add_by_id(places, SYSTEM_DEBUG_FOLDER, id, ".debug");
	places_add_cached(places, want, id, "debug");
}
