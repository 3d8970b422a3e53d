#include "importers/symbols/cache.h"

#include <pthread.h>

#include "model/base/vec.h"

enum { MOST_ENTRIES = 1024 }; // bounds the mapped files, and the time that a search takes

struct entry {
	struct cached cached; // first, so that a pointer to it is one to the entry
	struct symbol_cache *cache;
	char *key;
	size_t counted_bytes;
	bool lent;
};

struct symbol_cache {
	pthread_mutex_t lock;
	pthread_cond_t returned;
	VEC(struct entry *) entries; // the longest unused first
	size_t bytes, most_bytes;
};

struct symbol_cache *symbol_cache_create(size_t most_bytes)
{
	struct symbol_cache *cache = mem_zeroed(1, sizeof *cache);
	pthread_mutex_init(&cache->lock, NULL);
	pthread_cond_init(&cache->returned, NULL);
	cache->most_bytes = most_bytes;
	return cache;
}

static void destroy_entry(struct entry *entry)
{
	if (entry->cached.value)
		entry->cached.destroy(entry->cached.value);
	free(entry->key);
	free(entry);
}

void symbol_cache_destroy(struct symbol_cache *cache)
{
	if (!cache)
		return;
	VEC_EACH(entry, &cache->entries)
		destroy_entry(*entry);
	vec_free(&cache->entries);
	pthread_cond_destroy(&cache->returned);
	pthread_mutex_destroy(&cache->lock);
	free(cache);
}

static struct entry *create_entry(struct symbol_cache *cache, const char *key)
{
	struct entry *entry = mem_zeroed(1, sizeof *entry);
	entry->cache = cache;
	entry->key = mem_printf("%s", key);
	return entry;
}

// Finds or adds the entry, and moves it to the end.
static struct entry *touch(struct symbol_cache *cache, const char *key)
{
	size_t at = 0;
	while (at < cache->entries.len && strcmp(cache->entries.at[at]->key, key) != 0)
		at++;
	if (at == cache->entries.len)
		vec_push(&cache->entries, create_entry(cache, key));
	struct entry *entry = cache->entries.at[at];
	memmove(cache->entries.at + at, cache->entries.at + at + 1, (cache->entries.len - at - 1) * sizeof entry);
	return vec_last(&cache->entries) = entry;
}

struct cached *symbol_cache_borrow(struct symbol_cache *cache, const char *key)
{
	if (!cache)
		return &create_entry(NULL, key)->cached;
	pthread_mutex_lock(&cache->lock);
	struct entry *entry;
	while ((entry = touch(cache, key))->lent)
		pthread_cond_wait(&cache->returned, &cache->lock);
	entry->lent = true;
	pthread_mutex_unlock(&cache->lock);
	return &entry->cached;
}

static void trim(struct symbol_cache *cache)
{
	size_t kept = 0, count = cache->entries.len;
	VEC_EACH(slot, &cache->entries) {
		struct entry *entry = *slot;
		bool full = cache->bytes > cache->most_bytes || count > MOST_ENTRIES;
		if (entry->lent || (entry->cached.value && !full)) {
			cache->entries.at[kept++] = entry;
			continue;
		}
		cache->bytes -= entry->counted_bytes;
		count--;
		destroy_entry(entry);
	}
	cache->entries.len = kept;
}

void symbol_cache_give_back(struct cached **cached)
{
	struct entry *entry = (struct entry *)*cached;
	*cached = NULL;
	if (!entry)
		return;
	struct symbol_cache *cache = entry->cache;
	if (!cache) {
		destroy_entry(entry);
		return;
	}
	pthread_mutex_lock(&cache->lock);
	cache->bytes += entry->cached.bytes - entry->counted_bytes;
	entry->counted_bytes = entry->cached.bytes;
	entry->lent = false;
	trim(cache);
	pthread_cond_broadcast(&cache->returned);
	pthread_mutex_unlock(&cache->lock);
}
