// Finds files by name in any letter case, as Windows does. Each folder is listed once. Safe to share between threads.
#pragma once

#include <pthread.h>

#include "model/base/arena.h"
#include "model/base/hash.h"

struct folder_listings {
	pthread_mutex_t lock;
	struct map by_path; // of a folder, by hash: a pointer to its listing
	struct arena arena;
};

#define FOLDER_LISTINGS_INIT ((struct folder_listings){.lock = PTHREAD_MUTEX_INITIALIZER})

void folder_listings_deinit(struct folder_listings *listings);

// Adds the path of everything below `folder` that the names, which end with NULL, lead to. Only what a folder lists is
// followed, so no name leads out of it. The paths last as long as the listings.
void folder_listings_find(struct folder_listings *listings, const char *folder, const char *const *names,
			  vec_string *paths);
