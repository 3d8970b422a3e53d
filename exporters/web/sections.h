// The parts of the HTML report's data. Each adds members to the Page that types.js describes.
#pragma once

#include "exporters/exporter.h"

// Stacked bars and the heat map.
void put_breakdowns(struct output *out, struct profile *profile, event_id event);
// Modules and functions, with calls and source. Leaves the profile a graph if it has callers.
void put_code(struct output *out, struct profile *profile, const struct export_options *options);
