// Gives every unnamed location a function, and a file, line and inlined calls where those are needed.
//
// Each module with unnamed locations is one job. Jobs run in parallel: they read the profile and write only themselves.
#pragma once

#include "importers/request.h"
#include "model/profile.h"

// All strings of a result must outlive the job's function: put them in its arena. NULL is unknown.
struct inlined_name {
	const char *symbol, *name, *function_file; // of the inlined callee; as in struct code_name
	uint32_t function_line;
	const char *call_file; // where its caller calls it
	uint32_t call_line;
};

struct code_name {
	const char *symbol; // as the linker saw it; give neighbours the same pointer and it is handled once
	const char *name; // readable; if NULL, the symbol is demangled
	uint64_t entry; // where the function begins, as the module's addresses count; 0 if unknown
	const char *function_file; // WITH_FILES
	uint32_t function_line;
	const char *file; // WITH_LINES: of the innermost inlined code
	uint32_t line;
	const struct inlined_name *inlined; // WITH_INLINES: innermost first
	uint32_t inlined_count;
};

struct link_address {
	uint64_t exact;
	uint64_t as_caller; // of the call instruction that it lies in, if it does
};

struct naming_job {
	const struct profile *profile; // its `needs` say what to find
	const struct module *module;
	const struct request *want;
	const char *capture_path; // files are also sought beside it
	struct symbol_cache *cache; // the request's, or else one for this capture: for what several modules share
	struct folder_listings *listings; // shared by the jobs of one capture
	const uint64_t *addresses; // ascending
	size_t count;

	// Results. Code with neither name nor symbol shows as MODULE+0xENTRY, or by its own address if that is 0.
	struct code_name *names; // one for each address, zeroed at first
	struct link_address *link_addresses; // WITH_LINK_ADDRESSES: one for each address; NULL if they stay as they are
	const char *named_from; // the file that gave names
	const char *problem; // why names are missing, then "; " and the cure. Does not name the module
	bool refused; // a file was found, but belongs to another build: always worth a message
	struct arena arena;
};

// For each kind of module that has files to be found.
void elf_name_module(struct naming_job *job); // MODULE_ELF, MODULE_ELF_LINKED, MODULE_VDSO
void kernel_name_module(struct naming_job *job); // MODULE_KERNEL, MODULE_KERNEL_MODULE
void jit_name_module(struct naming_job *job);
void pe_name_module(struct naming_job *job);

void name_profile(struct profile *profile, const struct request *want, const char *capture_path);
