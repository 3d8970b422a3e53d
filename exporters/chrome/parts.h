// The parts of a trace. Event 0 is the one that the user chose, or the default.
#pragma once

#include "exporters/chrome/spans.h"

// Of a thread's tracks, after its own.
enum { RANK_SCHEDULE = 1, RANK_MARKERS, RANK_FIRST_EVENT };

// The samples that have a time, as nested slices: a track for each thread and event. Gives each event's pace.
void draw_stacks(struct timeline *timeline, struct pace *paces);
// Which thread ran on each processor, and how busy they were together.
void draw_processors(struct timeline *timeline, const struct pace *paces);
// When each thread ran, and where.
void draw_schedules(struct timeline *timeline);
void draw_markers(struct timeline *timeline);
// The event's call tree, laid out as a flame graph.
void draw_synthetic(struct timeline *timeline, event_id event, double min_share);
