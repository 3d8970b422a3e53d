// Which module lies at which addresses, in one process or in the kernel, at one moment. Shared by all formats: replay
// the capture's maps and unmaps in time order.
#pragma once

#include "model/profile.h"

struct mapping {
	uint64_t start, end; // end is one past the last byte
	uint64_t bias; // subtracted from an address to give the module's own; may wrap
	module_id module;
	function_id function; // for code that the capture names as it maps it, such as a JIT method; else 0
};

// The mappings, sorted and disjoint, lie in small blocks that never change. A change therefore rewrites a block or two
// however many mappings there are, and a forked process shares its parent's blocks. Ready when zeroed.
struct address_space {
	VEC(struct mapping_block *) maps; // in blocks, none of them empty
	const struct mapping *last_found;
};

// Replaces whatever it overlaps; the rest of an older mapping stays.
void address_space_map(struct address_space *space, struct mapping mapping);
void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end);
void address_space_copy(struct address_space *to, const struct address_space *from);
void address_space_deinit(struct address_space *space);

const struct mapping *address_space_search(struct address_space *space, uint64_t address);

// The result is valid until the space changes.
static inline const struct mapping *address_space_find(struct address_space *space, uint64_t address)
{
	const struct mapping *last = space->last_found;
	return last && address - last->start < last->end - last->start ? last : address_space_search(space, address);
}

// The unknown location for an address in no mapping.
static inline location_id address_space_locate(struct address_space *space, struct profile *profile, uint64_t address)
{
	const struct mapping *map = address_space_find(space, address);
	if (!map)
		return 0;
	if (map->function)
		return profile_location(profile, map->function, 0, 0, address - map->bias);
	return profile_address(profile, map->module, address - map->bias);
}
