// Writing results where the user asked for them.
#pragma once

#include "cli/load.h"
#include "model/report.h"

// Of the terminal that will show the report; 0 if none will.
size_t report_width(const struct options *options);

// As output_open, and ends the progress display if it could be drawn over the result.
bool open_result(struct output *out, const struct options *options, const char *path, struct error *err);

// In the format that the options name. A NULL path is standard output.
bool write_report(const struct report *report, const struct options *options, const char *path, struct error *err);
bool write_export(const struct exporter *exporter, struct loaded *loaded, const struct report *comparison,
		  const struct options *options, const char *path, struct error *err);

// The same for a profile as it was loaded: checks it first, and keeps only the events that were asked for.
bool write_conversion(const struct exporter *exporter, struct loaded *loaded, const struct options *options,
		      const char *path, struct error *err);

// The exporter of a name that the user gave.
bool find_exporter(const char *name, const struct exporter **exporter, struct error *err);

// Tells of the profile's health: under the report where people will read one, else in the profile's notes.
void tell_health(struct loaded *loaded, struct report *for_people);
