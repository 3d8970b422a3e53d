// Downloads from the symbol servers of a request into the user's cache. Safe in several threads and processes at once.
#pragma once

#include "importers/request.h"
#include "model/base/arena.h"

struct server_file {
	// Its path on a server and in the cache: {"buildid", ID, "debuginfo"} or {NAME, KEY, NAME}. A part may come
	// from a capture: one that is not a plain file name is never asked for.
	const char *parts[3];
	// Says whether a file is the one wanted; only such a file enters the cache. It may keep the file open, but the
	// path is temporary. It is not called again once it has given true.
	bool (*accept)(void *context, const char *path);
	void *context;
};

// Gives the file's path in the cache, after a download if it was not there. Else gives NULL and sets `problem` to the
// cause, "; " and the cure. Without servers in the request it gives NULL and does nothing. Strings are in the arena.
const char *server_fetch(const struct request *want, const struct server_file *file, struct arena *arena,
			 const char **problem);
