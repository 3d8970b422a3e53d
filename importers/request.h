// What a command asks of the readers, beyond the needs that the profile carries.
#pragma once

#include "model/base/progress.h"
#include "model/base/vec.h"

struct request {
	const char *from; // an importer's name, or NULL to go by content
	const char *exe; // the profiled program, or NULL
	vec_string symbol_folders;
	vec_string symbol_servers; // URLs; the network is used for nothing else
	bool partial; // accept a cut or unfinished capture up to its last whole record
	unsigned jobs; // threads that may be used; 0 counts as 1
	struct progress *progress; // may be NULL
	_Atomic uint64_t *silent_servers; // bit N: server N gave no answer earlier in this run; may be NULL
	struct symbol_cache *symbol_cache; // shared by the captures of one run; may be NULL
};
