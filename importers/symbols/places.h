// Where the files of a Linux module may lie.
#pragma once

#include "importers/request.h"
#include "model/base/arena.h"
#include "model/base/text.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

// Paths to try, in order. Ready when zeroed.
struct places {
	vec_string paths;
	struct arena arena;
};

#define places_add(places, ...) vec_push(&(places)->paths, arena_printf(&(places)->arena, __VA_ARGS__))
// The file's base name, in each --symbols folder and beside the capture (if not NULL), and its whole path under each
// folder.
void places_add_copies(struct places *places, const struct request *want, const char *capture, const char *path);
// What perf's build-id cache holds under a name such as "elf" or "kallsyms". A --symbols folder may be such a cache.
void places_add_cached(struct places *places, const struct request *want, const char *id, const char *name);
// Where a separate debug file with this build id may be installed.
void places_add_debug_trees(struct places *places, const struct request *want, const char *id);
void places_deinit(struct places *places);

struct text path_folder(const char *path); // "." if it names none
#define PATH_ARG(text) (int)(text).len, (text).ptr
