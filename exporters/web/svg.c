// A flame graph as one file: a still picture that gains zoom and search where scripts run.
#include "exporters/escape.h"
#include "exporters/web/flame.h"

// Pixels.
enum { STILL_WIDTH = 1200, TITLE_LINE = 30, HEADING_LINE = 52, LINE_HEIGHT = 18, CONTROLS_HEIGHT = 64, MARGIN = 12 };

static void put_line(struct output *out, const char *style, size_t y, const char *text)
{
	put_format(out, "<text class=\"%s\" x=\"1%%\" y=\"%zu\">", style, y);
	put_xml(out, text_of(text));
	put_string(out, "</text>\n");
}

static bool svg_write(struct profile *profile, const struct export_options *options, struct output *out,
		      struct error *err)
{
	(void)err;
	SCOPED(flame_deinit) struct flame flame;
	flame_init(&flame, profile, options);
	size_t top = HEADING_LINE + flame.captions.len * LINE_HEIGHT + MARGIN;
	put_format(out,
		   "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		   "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"sheet\" width=\"%d\" height=\"%zu\">\n<title>",
		   STILL_WIDTH, top + flame.height + MARGIN);
	put_xml(out, text_of(options->title));
	put_format(out, "</title>\n<style><![CDATA[\n%s]]></style>\n", flame_style());
	put_string(out, "<rect class=\"paper\" width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
	put_line(out, "title", TITLE_LINE, options->title);
	put_line(out, "heading", HEADING_LINE, flame_heading(profile, options, &flame.arena));
	for (size_t i = 0; i < flame.captions.len; i++)
		put_line(out, "caption", HEADING_LINE + (i + 1) * LINE_HEIGHT, flame.captions.at[i]);
	put_format(out, "<svg class=\"stage\" x=\"1%%\" y=\"%zu\" width=\"98%%\">\n", top);
	put_bytes(out, flame.markup.buffer, flame.markup.used);
	put_format(out, "</svg>\n<script><![CDATA[\n%s\nanimateSheet(%d, %d);\n]]></script>\n</svg>\n", flame_script(),
		   CONTROLS_HEIGHT, MARGIN);
	return true;
}

static unsigned svg_needs(const struct export_options *options)
{
	(void)options;
	return WITH_STACKS;
}

const struct exporter svg_exporter = {
	.name = "svg",
	.summary = "flame graph with zoom and search, for a browser",
	.file_names = "*.svg",
	.extension = "svg",
	.needs = svg_needs,
	.write = svg_write,
	.shows_two_sides = true,
};
