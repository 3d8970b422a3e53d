// Mapped files as pprof and gperftools describe them.
#pragma once

#include "importers/address_space.h"
#include "importers/lines.h"

struct mapped_file {
	uint64_t start, end, offset;
	string_id path, build_id;
	bool main;
};

struct mapping mapping_of_file(struct profile *profile, struct mapped_file file);
// Holds the addresses that lie in no mapping, so that they stay apart.
module_id unmapped_module(struct profile *profile);

// Reads the text that ends a gperftools profile, which is mostly a copy of /proc/PID/maps. If that has no mappings,
// addresses are taken for link-time addresses of --exe.
void read_memory_map(struct lines lines, const struct request *want, struct profile *profile,
		     struct address_space *space);
location_id locate_address(struct address_space *space, struct profile *profile, uint64_t address);
