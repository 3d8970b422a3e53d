// The report as one file: report.html with its styles, scripts, data and flame graph filled in.
#include "analyses/health.h"
#include "analyses/info.h"
#include "exporters/escape.h"
#include "exporters/web/flame.h"
#include "exporters/web/script_data.h"
#include "exporters/web/sections.h"
#include "model/base/sort.h"

EMBED_FILE(report_html, "exporters/web/report.html");
EMBED_FILE(report_css, "exporters/web/report.css");
EMBED_FILE(tables_js, "exporters/web/tables.js");
EMBED_FILE(charts_js, "exporters/web/charts.js");
EMBED_FILE(code_js, "exporters/web/code.js");
EMBED_FILE(report_js, "exporters/web/report.js");

enum { MODULES_IN_SUMMARY = 100 };

struct blank {
	const char *name;
	struct text text;
};

// Replaces each {{name}}.
static void fill_in(struct output *out, struct text page, const struct blank *blanks, size_t count)
{
	for (const char *start; (start = text_find(page, "{{"));) {
		put_bytes(out, page.ptr, (size_t)(start - page.ptr));
		page = text_skip(page, (size_t)(start - page.ptr) + 2);
		struct text name = text_cut(&page, '}');
		page = text_skip(page, 1);
		for (size_t i = 0; i < count; i++)
			if (text_is(name, blanks[i].name))
				put_text(out, blanks[i].text);
	}
	put_text(out, page);
}

static void put_summary(struct output *out, const struct profile *profile, event_id event)
{
	SCOPED(report_deinit) struct report report = {0};
	info_report(profile, &(vec_event){&event, 1, 1}, MODULES_IN_SUMMARY, &report);
	struct health health = health_of(profile, event);
	if (health.idle)
		report_remark(&report, "Idle time is part of every total here; --no-idle leaves it out.");
	size_t own = report.remarks.len;
	VEC_EACH(note, &profile->notes) {
		bool said = false;
		for (size_t i = 0; i < own; i++)
			said |= !strcmp(report.remarks.at[i], profile_text(profile, *note));
		if (!said)
			vec_push(&report.remarks, profile_text(profile, *note));
	}
	data_report(data_member(out, "summary"), &report);
}

// Leaves one sample for each stack and event, in the order in which the stacks lie in memory. The rest of the page has
// no use for times, threads or CPUs, and goes over the stacks several times.
static void fold_by_stack(struct profile *profile)
{
	vec_sample *rows = &profile->samples.rows, folded = {0};
	SCOPED_VEC vec_keyed order = {0};
	for (size_t row = 0; row < rows->len; row++)
		vec_push(&order, (struct keyed){pair_key(rows->at[row].event, rows->at[row].stack), row});
	sort_keyed(order.at, order.len);
	VEC_EACH(entry, &order) {
		const struct sample *sample = &rows->at[entry->value];
		if (entry == order.at || entry->key != entry[-1].key)
			vec_push(&folded, (struct sample){NO_TIME, .stack = sample->stack, .event = sample->event,
							  .cpu = NO_CPU});
		vec_last(&folded).weight += sample->weight;
		vec_last(&folded).count += sample->count;
	}
	vec_free(rows);
	*rows = folded;
	profile_rows_changed(profile, folded.len);
}

// The flame graph wants stacks and the calls want a graph. Whichever the profile is now goes first, and is exact.
static void analyse(struct profile *profile, const struct export_options *options, struct output *data,
		    struct flame *flame)
{
	put_char(data, '{');
	data_cost(data_member(data, "total"), cell_number(profile->events.at[options->event].total.cost),
		  event_unit(profile, options->event));
	if (options->comparison) {
		data_report(data_member(data, "comparison"), options->comparison);
	} else {
		put_summary(data, profile, options->event);
		put_breakdowns(data, profile, options->event);
	}
	if (profile->shape == SHAPE_STACKS) {
		fold_by_stack(profile);
		flame_init(flame, profile, options);
		put_code(data, profile, options);
	} else {
		put_code(data, profile, options);
		flame_init(flame, profile, options);
	}
	data_text(data_member(data, "heading"), flame_heading(profile, options, &flame->arena));
	put_char(data_member(data, "captions"), '[');
	VEC_EACH(caption, &flame->captions)
		data_text(data_item(data), *caption);
	put_string(data, "]}");
}

static bool html_write(struct profile *profile, const struct export_options *options, struct output *out,
		       struct error *err)
{
	(void)err;
	SCOPED(output_deinit) struct output data, title;
	SCOPED(flame_deinit) struct flame flame;
	output_open_memory(&data);
	output_open_memory(&title);
	put_xml(&title, text_of(options->title));
	analyse(profile, options, &data, &flame);
	const struct blank blanks[] = {
		{"title", {title.buffer, title.used}},
		{"data", {data.buffer, data.used}},
		{"flame", {flame.markup.buffer, flame.markup.used}},
		{"flame.css", text_of(flame_style())},
		{"flame.js", text_of(flame_script())},
		{"report.css", text_of(report_css)},
		{"tables.js", text_of(tables_js)},
		{"charts.js", text_of(charts_js)},
		{"code.js", text_of(code_js)},
		{"report.js", text_of(report_js)},
	};
	fill_in(out, text_of(report_html), blanks, COUNT_OF(blanks));
	return true;
}

static unsigned html_needs(const struct export_options *options)
{
	(void)options;
	return WITH_STACKS | WITH_THREADS | WITH_CPUS | WITH_TIMES | WITH_CALLS | WITH_FILES | WITH_LINES |
	       WITH_ALL_EVENTS;
}

const struct exporter html_exporter = {
	.name = "html",
	.summary = "self-contained report: hotspots, flame graph, processors, calls and source",
	.file_names = "*.html *.htm",
	.extension = "html",
	.needs = html_needs,
	.write = html_write,
	.shows_two_sides = true,
};
