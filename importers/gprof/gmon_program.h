// The program that wrote a gmon.out: whether it really did, and what the file's coarse addresses mean in it.
#pragma once

#include "importers/gprof/gmon_records.h"
#include "importers/symbols/elf_search.h"
#include "importers/symbols/symbol_table.h"

struct code_range {
	uint64_t start, end;
};

// Ready when zeroed. The addresses that its functions take and give are link-time addresses.
struct gmon_program {
	struct elf_pair files;
	struct symbol_table symbols;
	VEC(struct code_range) code; // the executable sections
	uint64_t bias; // subtracted from the addresses in the file
};

// Opens the module's file, which --exe named.
bool gmon_program_open(struct gmon_program *program, const struct elf_search *search, struct error *err);
// Sets the bias. False if the records come from another program or another build.
bool gmon_program_match(struct gmon_program *program, const struct gmon *gmon);
void gmon_program_deinit(struct gmon_program *program);

bool gmon_program_has_code_at(const struct gmon_program *program, uint64_t address);
// Where the first symbol after the address begins, or UINT64_MAX.
uint64_t gmon_program_next_symbol(const struct gmon_program *program, uint64_t address);
// Padding never runs, so it stands for the last byte of the function before it. Any other address stays.
uint64_t gmon_program_skip_padding(const struct gmon_program *program, uint64_t address);
// An address inside the instruction that made an arc's calls, or as near to it as can be told.
uint64_t gmon_program_call_site(const struct gmon_program *program, uint64_t from, uint64_t to);
