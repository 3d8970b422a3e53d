#include "model/base/hash.h"

enum { FIRST_CAPACITY = 16 };

void index_grow(struct index *index)
{
	size_t capacity = MAX(index->capacity * 2, FIRST_CAPACITY);
	struct index_slot *slots = mem_table(capacity, sizeof *slots);
	for (size_t i = 0; i < index->capacity; i++) {
		if (!index->slots[i].id_plus_one)
			continue;
		size_t at = index->slots[i].hash & (capacity - 1);
		while (slots[at].id_plus_one)
			at = (at + 1) & (capacity - 1);
		slots[at] = index->slots[i];
	}
	free(index->slots);
	index->slots = slots;
	index->capacity = capacity;
}

void index_deinit(struct index *index)
{
	free(index->slots);
	*index = (struct index){0};
}

void keyset_deinit(struct keyset *set)
{
	index_deinit(&set->index);
	vec_free(&set->keys);
}

// Removed keys are left behind here, so the table follows the number of live keys.
void map_grow(struct map *map)
{
	struct map grown = {.capacity = FIRST_CAPACITY, .value_of_zero = map->value_of_zero};
	for (size_t i = 0; i < map->capacity; i++)
		grown.used += map->slots[i].value != 0;
	while (grown.capacity < grown.used * 3)
		grown.capacity *= 2;
	grown.slots = mem_table(grown.capacity, sizeof *grown.slots);
	for (size_t i = 0; i < map->capacity; i++)
		if (map->slots[i].value)
			*map_probe(&grown, map->slots[i].key) = map->slots[i];
	free(map->slots);
	*map = grown;
}

void map_deinit(struct map *map)
{
	free(map->slots);
	*map = (struct map){0};
}
