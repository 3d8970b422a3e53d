#include <math.h>

#include "analyses/cpus.h"
#include "analyses/matrix.h"
#include "exporters/web/script_data.h"
#include "exporters/web/sections.h"
#include "model/units.h"

enum {
	MOST_BARS = 15,
	MOST_CPU_BARS = 64,
	MOST_SEGMENTS = 9, // report.css has a colour for each, and grey for the rest
	LONGEST_LABEL = 80,
	MOST_HEAT_ROWS = 512,
	FEWEST_BINS = 8,
	MOST_BINS = 160,
	SAMPLES_PER_BIN = 8, // with fewer, the map shows the beat of the timer and not the load
};

static void put_headings(struct output *out, const vec_heading *headings, const char *unit)
{
	put_char(out, '[');
	VEC_EACH(heading, headings) {
		put_char(data_item(out), '{');
		data_name(data_member(out, "label"), heading->label, LONGEST_LABEL);
		data_cost(data_member(out, "total"), cell_number(heading->total), unit);
		put_char(out, '}');
	}
	put_char(out, ']');
}

static void put_bars(struct output *out, struct profile *profile, event_id event, enum key bar, enum key segment)
{
	const char *unit = event_unit(profile, event);
	SCOPED(matrix_deinit)
	struct matrix matrix =
		matrix_compute(profile, event, bar, segment, bar == KEY_CPU ? MOST_CPU_BARS : MOST_BARS, MOST_SEGMENTS);
	put_format(out, "{\"bar\":\"%s\",\"segment\":\"%s\"", key_name(bar), key_name(segment));
	put_headings(data_member(out, "rows"), &matrix.rows, unit);
	put_headings(data_member(out, "columns"), &matrix.columns, unit);
	put_char(data_member(out, "cells"), '[');
	for (size_t i = 0; i < matrix.rows.len * matrix.columns.len; i++)
		data_cost(data_item(out), cell_number(matrix.cells[i]), unit);
	put_string(out, "]}");
}

static size_t bins_for(const struct profile *profile, event_id event)
{
	SCOPED_VEC vec_u32 cpus = cpus_in_use(profile, event);
	uint64_t bins = profile->events.at[event].total.samples / MAX(cpus.len, 1) / SAMPLES_PER_BIN;
	return MIN(MAX(bins, FEWEST_BINS), MOST_BINS) / 4 * 4; // the axis is marked in quarters
}

static void put_activity(struct output *out, const struct profile *profile, event_id event)
{
	SCOPED(activity_deinit) struct activity activity = activity_compute(profile, event, bins_for(profile, event));
	if (!activity.bins || !activity.full) {
		put_string(out, "null");
		return;
	}
	size_t rows = MIN(activity.cpus.len, MOST_HEAT_ROWS);
	uint64_t offset = activity.start - MIN(profile->start, activity.start);
	put_format(out, "{\"utilisation\":%s,\"omitted\":%zu,\"times\":[", activity.is_utilisation ? "true" : "false",
		   activity.cpus.len - rows);
	for (size_t bin = 0; bin <= activity.bins; bin++)
		data_text(data_item(out), figure_cost(offset + bin * activity.bin_ns, "ns").text);
	put_string(out, "],\"rows\":[");
	for (size_t row = 0; row < rows; row++) {
		if (activity.cpus.at[row] == NO_CPU)
			put_string(data_item(out), "{\"label\":\"Any CPU\"");
		else
			put_format(data_item(out), "{\"label\":\"CPU %u\"", activity.cpus.at[row]);
		put_char(data_member(out, "percents"), '[');
		for (size_t bin = 0; bin < activity.bins; bin++) {
			double percent = cell_percent(activity.costs[row * activity.bins + bin], activity.full).real;
			put_u64(data_item(out), (uint64_t)ceil(fmin(percent, 100)));
		}
		put_string(out, "]}");
	}
	put_string(out, "]}");
}

void put_breakdowns(struct output *out, struct profile *profile, event_id event)
{
	static const enum key keys[] = {KEY_PROCESS, KEY_CPU};
	put_char(data_member(out, "bars"), '[');
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		struct keys key = keys_from(&keys[i], 1);
		if (!(profile->has & keys_needs(&key)))
			continue;
		put_bars(data_item(out), profile, event, keys[i], KEY_MODULE);
		put_bars(data_item(out), profile, event, KEY_MODULE, keys[i]);
	}
	put_char(out, ']');
	put_activity(data_member(out, "activity"), profile, event);
}
