// The kernel can log a key in the place of a stack. It defines the key only when it evicts it from its cache, or when
// tracing ends, and then uses it again for another stack. So a key means its next definition.
#pragma once

#include "importers/etw/pool.h"
#include "importers/etw/record.h"

struct stack_keys {
	struct pool *pool;
	struct map history_of_key; // an index, plus one
	VEC(struct key_history) histories;
};

// The first pass gives every RECORD_KEY_DEFINITION, in any order.
void keys_note(struct stack_keys *keys, const struct record *definition);
void keys_settle(struct stack_keys *keys);
// The second pass gives them again as their times come.
void keys_expire(struct stack_keys *keys, const struct record *definition);
// No frames if the key is never defined again.
struct frames keys_frames(const struct stack_keys *keys, uint64_t key);
void keys_deinit(struct stack_keys *keys);
