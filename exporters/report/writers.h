// The four ways to write a report.
#pragma once

#include "exporters/exporter.h"
#include "model/report.h"

struct terminal {
	size_t width; // 0 if lines may be any length
	bool colour;
};

void report_write_text(const struct report *report, struct terminal terminal, struct output *out);
void report_write_markdown(const struct report *report, struct output *out);
void report_write_json(const struct report *report, struct output *out);
// The first table that has a key.
void report_write_csv(const struct report *report, struct csv_style style, struct output *out);

// For CSV that is too long to be held as a table.
void csv_write_header(const struct table *table, struct csv_style style, struct output *out);
void csv_write_row(const struct table *table, const struct cell *row, struct csv_style style, struct output *out);
