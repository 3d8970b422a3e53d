#include "cli/batch_names.h"

#include <errno.h>
#include <sys/stat.h>

struct candidate {
	const char *path, *name;
};

static uint64_t *uses_of(struct map *uses, const char *name)
{
	return map_at(uses, hash_bytes(name, strlen(name)));
}

// The name with one more of the path's folders before it; the same if there is none.
static const char *widened(struct candidate candidate, struct arena *arena)
{
	struct text above = text_of(candidate.path);
	if (text_ends(above, candidate.name))
		above.len -= strlen(candidate.name);
	while (text_ends(above, "/"))
		above.len--;
	struct text folder = text_base_name(above);
	if (!folder.len || text_is(folder, ".") || text_is(folder, ".."))
		return candidate.name;
	return arena_printf(arena, "%.*s/%s", (int)folder.len, folder.ptr, candidate.name);
}

static bool widen_clashing(struct candidate *candidates, size_t count, struct arena *arena)
{
	SCOPED(map_deinit) struct map uses = {0};
	for (size_t i = 0; i < count; i++)
		++*uses_of(&uses, candidates[i].name);
	bool changed = false;
	for (size_t i = 0; i < count; i++) {
		const char *name =
			*uses_of(&uses, candidates[i].name) > 1 ? widened(candidates[i], arena) : candidates[i].name;
		changed |= name != candidates[i].name;
		candidates[i].name = name;
	}
	return changed;
}

vec_string batch_names(const struct captures *captures, struct arena *arena)
{
	enum { MOST_FOLDERS_ADDED = 16 };
	SCOPED_VEC VEC(struct candidate) candidates = {0};
	VEC_EACH(capture, &captures->found)
		vec_push(&candidates, (struct candidate){capture->name, capture->relative_name});
	VEC_EACH(rejected, &captures->rejected)
		vec_push(&candidates, (struct candidate){rejected->name, rejected->relative_name});
	VEC_EACH(candidate, &candidates)
		if (!candidate->name[strspn(candidate->name, "./")])
			candidate->name = "capture";
	for (int round = 0; round < MOST_FOLDERS_ADDED && widen_clashing(candidates.at, candidates.len, arena);)
		round++;

	SCOPED(map_deinit) struct map uses = {0};
	*uses_of(&uses, "summary") = 1;
	vec_string names = {0};
	VEC_EACH(candidate, &candidates) {
		const char *name = candidate->name;
		for (uint64_t used; (used = ++*uses_of(&uses, name)) > 1;)
			name = arena_printf(arena, "%s~%" PRIu64, name, used);
		vec_push(&names, name);
	}
	return names;
}

bool make_folders_for(const char *path, struct error *err)
{
	SCOPED_FREE char *folder = mem_printf("%s", path);
	for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(folder, 0777) && errno != EEXIST)
			return fail(err, "%s: cannot make the folder: %s; choose another with -o", folder,
				    strerror(errno));
	}
	return true;
}
