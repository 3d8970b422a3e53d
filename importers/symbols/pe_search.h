// Where the PDB and the image of a Windows module are sought.
#pragma once

#include "importers/input.h"
#include "importers/symbols/naming.h"

struct pe_search {
	struct naming_job *job;
	const char *name; // of the file
	const char *key; // its folder in a symbol store; NULL if that is not known
	// Gives NULL if the file is the one wanted, else a flaw such as "is not a PDB". It may keep pointers into the
	// bytes of the one wanted.
	const char *(*judge)(void *context, struct bytes file);
	void *context;

	// Results; strings last as long as the job.
	const char *found; // a path
	const char *rejected; // the first file of that name that was not the one, with its flaw
	const char *server_problem;
	struct input file;
};

// In the capture, beside it, under --symbols, then under the folders of _NT_SYMBOL_PATH.
bool pe_search_locally(struct pe_search *search);
bool pe_search_servers(struct pe_search *search);
// Tries one file, whatever its name.
bool pe_search_path(struct pe_search *search, const char *path);
void pe_search_deinit(struct pe_search *search);
