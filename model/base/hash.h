// Open-addressing tables. All are ready when zeroed. None can be listed in hash order, so no output depends on it.
#pragma once

#include "model/base/vec.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size);
}

static inline uint64_t hash_u64(uint64_t value)
{
	unsigned __int128 product = (unsigned __int128)(value ^ 0x2D358DCCAA6C78A5U) * 0x9E3779B97F4A7C15U;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// An index finds the ids of values that are stored elsewhere:
//
//	struct index_search search = index_search(&index, hash);
//	for (uint32_t id; index_next(&search, &id);)
//		if (is_equal(id))
//			return id;
//	index_insert(&search, new_id);
struct index {
	struct index_slot {
		uint32_t hash, id_plus_one;
	} * slots;
	size_t capacity, used;
};

struct index_search {
	struct index *index;
	size_t at;
	uint32_t hash;
};

void index_grow(struct index *index);
void index_deinit(struct index *index);

static inline struct index_search index_search(struct index *index, uint64_t hash)
{
	if (index->used * 2 >= index->capacity)
		index_grow(index);
	return (struct index_search){index, (uint32_t)hash & (index->capacity - 1), (uint32_t)hash};
}

static inline bool index_next(struct index_search *search, uint32_t *id)
{
	for (;;) {
		struct index_slot slot = search->index->slots[search->at];
		if (!slot.id_plus_one)
			return false;
		search->at = (search->at + 1) & (search->index->capacity - 1);
		if (slot.hash == search->hash) {
			*id = slot.id_plus_one - 1;
			return true;
		}
	}
}

// Only straight after index_next gave false.
static inline void index_insert(struct index_search *search, size_t id)
{
	if (id >= UINT32_MAX)
		mem_exhausted();
	search->index->slots[search->at] = (struct index_slot){search->hash, (uint32_t)id + 1};
	search->index->used++;
}

// Numbers keys of one size from 0, in order of arrival. Keys are compared as bytes, so they must have no padding.
struct keyset {
	struct index index;
	vec_char keys;
};

static inline size_t keyset_count(const struct keyset *set)
{
	return set->index.used;
}

static inline const void *keyset_key(const struct keyset *set, size_t id, size_t size)
{
	return set->keys.at + id * size;
}

// A new key's id equals the count before the call.
static inline uint32_t keyset_intern(struct keyset *set, const void *key, size_t size)
{
	struct index_search search = index_search(&set->index, hash_bytes(key, size));
	for (uint32_t id; index_next(&search, &id);)
		if (!memcmp(keyset_key(set, id, size), key, size))
			return id;
	vec_append(&set->keys, key, size);
	index_insert(&search, keyset_count(set));
	return (uint32_t)keyset_count(set) - 1;
}

void keyset_deinit(struct keyset *set);

// From any 64-bit key to a 64-bit value. An absent key has the value 0, and storing 0 removes a key.
struct map {
	struct map_slot {
		uint64_t key, value;
	} * slots;
	size_t capacity, used;
	uint64_t value_of_zero; // key 0 marks a free slot, so its value is kept apart
};

void map_grow(struct map *map);
void map_deinit(struct map *map);

static inline struct map_slot *map_probe(const struct map *map, uint64_t key)
{
	size_t at = hash_u64(key) & (map->capacity - 1);
	while (map->slots[at].key != key && map->slots[at].key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	if (!key)
		return map->value_of_zero;
	return map->capacity ? map_probe(map, key)->value : 0;
}

// Where the key's value is kept; valid until the next map_at.
static inline uint64_t *map_at(struct map *map, uint64_t key)
{
	if (!key)
		return &map->value_of_zero;
	if (map->used * 2 >= map->capacity)
		map_grow(map);
	struct map_slot *slot = map_probe(map, key);
	map->used += !slot->key;
	slot->key = key;
	return &slot->value;
}

static inline uint64_t pair_key(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}
