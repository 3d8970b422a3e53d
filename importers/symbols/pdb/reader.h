// What the parts of the PDB reader share.
//
// A PDB calls each object file a module; here it is a unit. A `place` is an offset from the image base as the linker
// laid the image out, which differs from the address only if the image was rearranged afterwards.
#pragma once

#include "importers/symbols/pdb/msf.h"
#include "importers/symbols/pdb/pdb.h"
#include "model/base/sort.h"

enum { STREAM_INFO = 1, STREAM_TYPES = 2, STREAM_DEBUG_INFO = 3, STREAM_IDS = 4 };

#define NO_PLACE UINT32_MAX

struct unit {
	struct text name;
	struct msf_stream stream;
	uint32_t symbols_end, lines_start, lines_size; // in the stream
	bool exports_read; // into pdb.exported_ids
};

struct span {
	uint32_t start, size;
};

// The types or the ids: records that are known by their number.
struct numbered_records {
	struct msf_stream stream;
	uint32_t first, next_offset;
	vec_u32 offsets; // as far as any was needed
};

struct public_symbol {
	const char *name; // in the file
	uint16_t length;
	bool is_code;
};

struct pdb {
	struct msf msf;
	char identity[PE_IDENTITY_SIZE];
	bool is_x86;
	bool damaged; // sticky
	struct naming_job *job;
	uint64_t steps_left; // see pdb_spend
	struct arena arena;

	VEC(struct unit) units;
	VEC(struct span) sections;
	vec_keyed contributions; // by place; each value is a pair of a unit and a size
	struct cursor to_places, to_addresses; // OMAP tables
	struct msf_stream global_symbols;
	struct cursor strings;
	struct map kept_strings; // by offset

	VEC(struct public_symbol) publics;
	vec_keyed public_order; // by place
	bool publics_read;

	struct numbered_records types, ids;
	struct map inlinee_names; // by id
	struct map unit_by_name; // by hash; plus one
	struct map exported_ids; // by unit and local id
};

// An address to be named.
struct query {
	uint32_t place;
	struct code_name *name;
	uint32_t innermost; // of the inline frames found so far, plus one
};

struct queries {
	struct query *at; // by place
	size_t len;
};

// A run of a procedure's code.
struct piece {
	struct span span;
	uint32_t procedure; // the place of its entry
	uint32_t record; // where its symbol begins in the unit's stream
	struct text name; // empty in separated code
};

// The line information of one unit.
struct unit_lines {
	struct cursor files;
	VEC(struct cursor) tables, imports;
	vec_keyed table_order; // by place
	struct map inlinees; // by id: a pair of a file id plus one, and a line
};

struct source_line {
	uint32_t file, line; // a file id of the unit; line 0 is unknown
};

// layout.c
const char *pdb_read_layout(struct pdb *pdb);
uint32_t pdb_place(const struct pdb *pdb, uint16_t section, uint32_t offset);
uint32_t pdb_place_of_address(const struct pdb *pdb, uint64_t address);
uint32_t pdb_address_of_place(const struct pdb *pdb, uint32_t place); // 0 if it has none
const struct keyed *pdb_contribution_at(const struct pdb *pdb, uint32_t place);

// pdb.c
struct text pdb_string(const struct pdb *pdb, uint32_t offset);
// Ranges in a damaged file can overlap so that the work has no end. Past an allowance, this marks it and gives false.
bool pdb_spend(struct pdb *pdb, uint64_t steps);
struct queries pdb_queries_within(struct queries queries, uint64_t start, uint64_t end);

// procedures.c
void pdb_name_in_unit(struct pdb *pdb, const struct unit *unit, struct queries queries);

// publics.c
void pdb_name_procedure(struct pdb *pdb, uint32_t place, struct text name, struct code_name *out);

// lines.c
enum { PART_LINES = 0xF2, PART_FILES = 0xF4, PART_INLINEES = 0xF6, PART_IMPORTS = 0xF7, PART_EXPORTS = 0xF8 };
bool pdb_take_line_part(struct cursor *parts, uint32_t *kind, struct cursor *part);
void pdb_read_lines(struct pdb *pdb, const struct unit *unit, struct unit_lines *lines, struct arena *scratch);
void pdb_lines_deinit(struct unit_lines *lines);
const char *pdb_source_file(struct pdb *pdb, const struct unit_lines *lines, struct source_line at);
struct source_line pdb_first_line(struct pdb *pdb, const struct unit_lines *lines, uint32_t entry);
void pdb_set_lines(struct pdb *pdb, const struct unit_lines *lines, uint32_t entry, struct queries queries);

// inlines.c. The pieces are those of one procedure, its main one first; `queries` lie in `pieces[current]`.
void pdb_find_inlines(struct pdb *pdb, const struct unit *unit, const struct unit_lines *lines,
		      const struct piece *pieces, size_t piece_count, size_t current, struct queries queries);

// inlinees.c
const char *pdb_inlinee_name(struct pdb *pdb, const struct unit_lines *lines, uint32_t id);
