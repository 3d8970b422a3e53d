// Symbol indexes kept from one capture to the next, by build id. Safe to share between threads.
#pragma once

#include <stddef.h>

struct symbol_cache *symbol_cache_create(size_t most_bytes);
void symbol_cache_destroy(struct symbol_cache *cache);
