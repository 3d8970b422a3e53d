// Walks a copy of a thread's stack, from its registers, and gives the address of each call.
#pragma once

#include <pthread.h>

#include "importers/address_space.h"
#include "importers/unwind/rule_book.h"

// Zero it, set the book's first members, and set the lock to PTHREAD_MUTEX_INITIALIZER.
struct unwinder {
	struct rule_book book;
	pthread_mutex_t lock; // guards the book and the address spaces
};

enum { RULE_CACHE_BITS = 13 };

// The rules that one thread has used lately. Ready when zeroed.
struct rule_cache {
	struct cached_rule {
		uint64_t address;
		uint64_t version;
		const struct rule *rule; // NULL for an address in no mapping
	} slots[1 << RULE_CACHE_BITS];
};

struct thread_state {
	const struct machine *machine;
	struct registers registers; // the program counter at least
	struct bytes stack; // from the stack pointer up
	bool stack_is_whole, big_endian;
	struct address_space *space;
	uint32_t space_version; // not 0; equal only for spaces with equal mappings
};

enum unwind_end { UNWOUND, UNWIND_TRUNCATED, UNWIND_BROKEN };

// Appends an address inside each call, innermost first; for a frame that a signal interrupted, the address itself.
// Threads may call this at once, each with its own cache, while nothing changes the address spaces or the profile.
enum unwind_end unwind_callers(struct unwinder *unwinder, struct rule_cache *cache, struct thread_state *thread,
			       vec_u64 *calls);
// Whether the innermost function has left its return address in the link register, and so is in no frame chain.
bool unwind_returns_by_register(struct unwinder *unwinder, struct rule_cache *cache, const struct thread_state *thread);
void unwinder_deinit(struct unwinder *unwinder);
