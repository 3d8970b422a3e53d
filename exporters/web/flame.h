// The flame graph, the same in an SVG file and in the HTML report. Layout, colours and wording are all settled here;
// flame.js only moves a window over the result.
#pragma once

#include "exporters/exporter.h"
#include "model/base/arena.h"

struct flame {
	struct output markup; // an <svg> element: a still picture, and the data for flame.js
	size_t height; // of the still picture, in pixels
	vec_string captions; // how to read it, and what was left out
	struct arena arena;
};

// A graph is unfolded into estimated stacks. A comparison has the base and the new side next to each other.
void flame_init(struct flame *flame, struct profile *profile, const struct export_options *options);
void flame_deinit(struct flame *flame);

// The event and its total, or the verdict of a comparison. The text lies in the arena.
const char *flame_heading(const struct profile *profile, const struct export_options *options, struct arena *arena);

const char *flame_script(void);
const char *flame_style(void);
