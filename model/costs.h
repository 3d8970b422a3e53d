// For importers of very many samples.
#pragma once

#include "model/profile.h"

// Starts to fetch what profile_address will need for this address.
void profile_expect_address(const struct profile *profile, module_id module, uint64_t address);

// The same for profile_intern.
PREFETCHER void profile_expect_string(const struct profile *profile, struct text text)
{
	const struct index *index = &profile->string_index;
	__builtin_prefetch(&index->slots[(uint32_t)hash_bytes(text.ptr, text.len) & (index->capacity - 1)]);
}

// The same for profile_add_sample and a sample of this stack.
PREFETCHER void profile_expect_sample(const struct profile *profile, stack_id stack)
{
	uint32_t first = profile->samples.stacks.at[stack].first_sample;
	if (first) {
		__builtin_prefetch(&profile->samples.rows.at[first - 1].weight);
		__builtin_prefetch(&profile->samples.rows.at[first - 1].flags);
	}
}

// Where threads or CPUs are needed, a stack has many rows and they are found through an index. This fetches from it.
static inline bool profile_has_many_rows_per_stack(const struct profile *profile)
{
	return profile->samples.row_index.used * 16 > profile->samples.rows.len;
}

void profile_expect_row(const struct profile *profile, struct sample sample);

enum { STACKS_AT_ONCE = 32 };

// profile_stack for up to STACKS_AT_ONCE stacks, whose frames follow one another. Much faster in a large profile.
void profile_stacks(struct profile *profile, const location_id *frames, const uint32_t *depths, size_t count,
		    stack_id *stacks);

// Saves memory once no more stacks are expected. If one comes after all, their index is built again.
void profile_shrink_samples(struct profile *profile);

// The frame above idle stacks. Once it exists, adding stacks and samples changes only `samples`, the events' totals
// and `fault`, so one thread may do that while another adds code and tasks.
location_id profile_idle_root(struct profile *profile);
