// Builds a sample's stack, as locations, from whichever of its fields hold one.
#pragma once

#include "importers/perf/user_stack.h"

enum { LOCATION_CACHE_BITS = 13 };

struct frame_finder {
	struct tasks *tasks;
	struct user_stacks user_stacks;
	// In front of the address spaces and the profile's own index: most frames have been seen a moment before.
	struct cached_location {
		uint64_t address;
		uint32_t version; // of the space
		location_id location;
	} * cache;
	struct unsettled {
		uint64_t address, offset;
		size_t frame;
		uint32_t version;
		module_id module;
	} unsettled[64];
	size_t unsettled_count;
	uint64_t chains, dumps; // how many stacks came from frame pointers or branch records, and how many were unwound
};

struct found_frames {
	uint32_t flags; // SAMPLE_BROKEN and SAMPLE_TRUNCATED
	bool deferred; // the user part comes in a later record with this cookie
	uint64_t cookie;
};

void frame_finder_init(struct frame_finder *finder, struct tasks *tasks, const char *capture_path);
void frame_finder_deinit(struct frame_finder *finder);

// Appends at least the leaf. For a sample with a user stack, the next result of `user_stacks` must be its own.
struct found_frames perf_frames_of_sample(struct frame_finder *finder, const struct perf_sample *sample,
					  thread_id thread, vec_u32 *frames);
// Some frames get their locations only here. Call it before they are read, moved or dropped, or others are begun.
void perf_frames_settle(struct frame_finder *finder, vec_u32 *frames);
// Appends the user frames that a deferred record brings, settled.
void perf_frames_of_deferred(struct frame_finder *finder, struct cursor chain, thread_id thread, vec_u32 *frames);
