#include "importers/address_space.h"

#include "model/base/sort.h"

enum { MOST_IN_BLOCK = 64 };

struct mapping_block {
	uint64_t end; // of its last mapping
	size_t users, count;
	struct mapping maps[];
};

static size_t first_block_ending_after(const struct address_space *space, uint64_t address)
{
	return COUNT_LEADING(i, space->maps.len, space->maps.at[i]->end <= address);
}

const struct mapping *address_space_search(struct address_space *space, uint64_t address)
{
	size_t at = first_block_ending_after(space, address);
	if (at == space->maps.len)
		return NULL;
	const struct mapping *map = space->maps.at[at]->maps;
	for (size_t count = space->maps.at[at]->count; count > 1; count -= count / 2)
		map += map[count / 2 - 1].end <= address ? count / 2 : 0;
	return map->start <= address ? space->last_found = map : NULL;
}

static struct mapping_block *block_create(const struct mapping *maps, size_t count)
{
	struct mapping_block *block = mem_alloc(1, sizeof *block + count * sizeof *maps);
	*block = (struct mapping_block){.end = maps[count - 1].end, .users = 1, .count = count};
	memcpy(block->maps, maps, count * sizeof *maps);
	return block;
}

static void release_blocks(struct address_space *space, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		if (!--space->maps.at[i]->users)
			free(space->maps.at[i]);
	space->last_found = NULL;
}

// Puts the mappings, spread evenly over new blocks, in the place of a range of blocks.
static void replace_blocks(struct address_space *space, size_t first, size_t end, const struct mapping *maps,
			   size_t count)
{
	size_t added = (count + MOST_IN_BLOCK - 1) / MOST_IN_BLOCK, removed = end - first;
	release_blocks(space, first, end);
	if (added != removed) {
		vec_reserve(&space->maps, added);
		memmove(space->maps.at + first + added, space->maps.at + end,
			(space->maps.len - end) * sizeof *space->maps.at);
		space->maps.len += added - removed;
	}
	for (size_t i = 0; i < added; i++) {
		size_t from = count * i / added, to = count * (i + 1) / added;
		space->maps.at[first + i] = block_create(maps + from, to - from);
	}
}

// Puts the mapping, or nothing, in the place of a range.
static void replace_range(struct address_space *space, uint64_t start, uint64_t end, const struct mapping *mapping)
{
	if (start >= end)
		return;
	if (!space->maps.len) {
		replace_blocks(space, 0, 0, mapping, mapping ? 1 : 0);
		return;
	}
	size_t first = first_block_ending_after(space, start), last = first_block_ending_after(space, end - 1);
	first = MIN(first, space->maps.len - 1);
	last = MIN(last, space->maps.len - 1);
	const struct mapping_block *head = space->maps.at[first], *tail = space->maps.at[last];

	struct mapping kept[2 * MOST_IN_BLOCK + 1];
	size_t count = 0;
	for (const struct mapping *map = head->maps; map < head->maps + head->count && map->start < start; map++) {
		kept[count] = *map;
		kept[count++].end = MIN(map->end, start);
	}
	if (mapping)
		kept[count++] = *mapping;
	for (const struct mapping *map = tail->maps; map < tail->maps + tail->count; map++) {
		if (map->end <= end)
			continue;
		kept[count] = *map;
		kept[count++].start = MAX(map->start, end);
	}
	replace_blocks(space, first, last + 1, kept, count);
}

void address_space_map(struct address_space *space, struct mapping mapping)
{
	replace_range(space, mapping.start, mapping.end, &mapping);
}

void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end)
{
	replace_range(space, start, end, NULL);
}

void address_space_copy(struct address_space *to, const struct address_space *from)
{
	if (to == from)
		return;
	address_space_deinit(to);
	vec_append(&to->maps, from->maps.at, from->maps.len);
	VEC_EACH(block, &to->maps)
		(*block)->users++;
}

void address_space_deinit(struct address_space *space)
{
	release_blocks(space, 0, space->maps.len);
	vec_free(&space->maps);
}
