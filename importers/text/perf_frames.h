// Turns the frame lines of one `perf script` sample into a stack. Each distinct line is parsed once.
#pragma once

#include "importers/text/perf_line.h"

struct frame {
	uint64_t address;
	location_id location;
	bool inlined, has_module;
};

struct known_line {
	struct text text;
	struct frame frame;
};

// Zero it and set the profile.
struct frames {
	struct profile *profile;
	VEC(struct frame) chain; // of the current sample, leaf first

	struct index index;
	VEC(struct known_line) lines;
	struct arena arena;
	VEC(struct inlined_call) inlined;
	vec_u32 stack;
};

// Adds to the chain, or gives false if the line is no frame.
bool frames_add(struct frames *frames, struct text line);
// For the `FILE:LINE` that `-F +srcline` prints under a frame.
void frames_add_source(struct frames *frames, struct text line);
stack_id frames_stack(struct frames *frames);
void frames_deinit(struct frames *frames);
