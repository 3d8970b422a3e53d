#include "importers/address_space.h"

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
	size_t low = 0, high = space->maps.len;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (space->maps.at[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct mapping *address_space_search(struct address_space *space, uint64_t address)
{
	size_t at = first_ending_after(space, address);
	if (at == space->maps.len || space->maps.at[at].start > address)
		return NULL;
	space->last_found = at;
	return &space->maps.at[at];
}

// Puts the mapping, or nothing, in the place of a range.
static void replace_range(struct address_space *space, uint64_t start, uint64_t end, const struct mapping *mapping)
{
	if (start >= end)
		return;
	size_t first = first_ending_after(space, start), last = first;
	while (last < space->maps.len && space->maps.at[last].start < end)
		last++;

	struct mapping pieces[3];
	size_t count = 0;
	if (first < last && space->maps.at[first].start < start) {
		pieces[count] = space->maps.at[first];
		pieces[count++].end = start;
	}
	if (mapping)
		pieces[count++] = *mapping;
	if (first < last && space->maps.at[last - 1].end > end) {
		pieces[count] = space->maps.at[last - 1];
		pieces[count++].start = end;
	}
	vec_reserve(&space->maps, COUNT_OF(pieces));
	memmove(space->maps.at + first + count, space->maps.at + last, (space->maps.len - last) * sizeof *pieces);
	memcpy(space->maps.at + first, pieces, count * sizeof *pieces);
	space->maps.len += count - (last - first);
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
	to->maps.len = 0;
	vec_append(&to->maps, from->maps.at, from->maps.len);
}

void address_space_deinit(struct address_space *space)
{
	vec_free(&space->maps);
}
