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
struct script_frames {
	struct profile *profile;
	VEC(struct frame) chain; // of the current sample, leaf first

	struct index index;
	VEC(struct known_line) lines;
	struct arena arena;
	VEC(struct inlined_call) inlined;
	vec_u32 stack;
};

// Adds to the chain, or gives false if the line is no frame.
bool script_frames_add(struct script_frames *frames, struct text line);
// For the `FILE:LINE` that `-F +srcline` prints under a frame.
void script_frames_add_source(struct script_frames *frames, struct text line);
stack_id script_frames_stack(struct script_frames *frames);
void script_frames_deinit(struct script_frames *frames);
