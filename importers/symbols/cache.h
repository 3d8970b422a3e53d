// Symbol indexes kept from one capture to the next. Safe to share between threads: each entry is lent to one at a time.
#pragma once

#include <stddef.h>

// The borrower fills these in. An entry that comes back without a value is dropped.
struct cached {
	void *value;
	void (*destroy)(void *value);
	size_t bytes;
};

// Past `most_bytes`, the entries that have gone unused for longest are dropped.
struct symbol_cache *symbol_cache_create(size_t most_bytes);
void symbol_cache_destroy(struct symbol_cache *cache);

// Waits while another thread has the entry, so borrow one at a time. With a NULL cache the entry is always new.
__attribute__((returns_nonnull)) struct cached *symbol_cache_borrow(struct symbol_cache *cache, const char *key);
// A scope guard. Accepts NULL and leaves NULL.
void symbol_cache_give_back(struct cached **cached);
