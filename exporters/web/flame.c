#include "exporters/web/flame.h"

#include <math.h>

#include "analyses/class_name.h"
#include "analyses/pick.h"
#include "analyses/top.h"
#include "analyses/tree.h"
#include "exporters/escape.h"
#include "exporters/report/shorten.h"
#include "exporters/web/script_data.h"
#include "model/units.h"

EMBED_FILE(flame_js, "exporters/web/flame.js");
EMBED_FILE(flame_css, "exporters/web/flame.css");

enum { ROW_HEIGHT = 19, LONGEST_LABEL = 70, MOST_LEVELS = 1000, MOST_FRAMES = 25000, MOST_BYTES = 3 << 20 };

// Shares of the total, and of the picture's width.
static const double DEFAULT_MIN_SHARE = 0.00005, NARROWEST_DRAWN = 0.001, NARROWEST_LABELLED = 0.02;
static const double CHARACTER_WIDTH = 0.0057;

struct side {
	const char *name;
	event_id event;
	uint64_t total, other_total;
	vec_tree_node nodes;
};

struct frame {
	const char *name, *title; // the title has the module too
	function_id function;
	uint32_t depth; // 0 for the bar of a whole side, which has no function
	double start, width; // shares of the picture's width
	uint32_t colour;
	const char *figures;
};

struct painter {
	const struct profile *profile;
	struct side sides[2];
	size_t side_count;
	double whole; // the cost that fills the width
	// Of one attempt to fit into MOST_BYTES:
	struct attempt {
		uint64_t least;
		VEC(struct frame) frames;
		struct map tint_of_module; // plus one
		uint32_t tints_used;
		double hidden; // the cost of the stacks that end in frames that are left out
		bool too_deep;
		struct arena arena;
	} now;
};

const char *flame_script(void)
{
	return flame_js;
}

const char *flame_style(void)
{
	return flame_css;
}

static uint32_t blend(uint32_t from, uint32_t to, double part)
{
	uint32_t colour = 0;
	for (unsigned shift = 0; shift < 24; shift += 8)
		colour |= (uint32_t)lround((from >> shift & 0xFF) * (1 - part) + (to >> shift & 0xFF) * part) << shift;
	return colour;
}

// All colours are light enough for dark text, whatever lies behind the picture.
enum { GREY = 0xD9DCE1, WHITE = 0xFFFFFF, KERNEL_BLUE = 0x8DB9EA, RISE_RED = 0xF4695C, FALL_BLUE = 0x5B9FF0 };

// 0 if nothing is idle.
static function_id idle_function(const struct profile *profile)
{
	return profile->locations.at[profile->idle_root].function;
}

static uint32_t colour_of_function(struct painter *p, function_id id)
{
	static const uint32_t tints[] = {0xF6A45F, 0xEFCB5B, 0xF08F84, 0xA9CF7C,
					 0xD2A5E0, 0x7CCFBE, 0xD9B38C, 0xF2A3C3};
	const struct function *function = &p->profile->functions.at[id];
	const struct module *module = &p->profile->modules.at[function->module];
	struct text name = p->profile->strings.at[function->name];
	if (!id || id == idle_function(p->profile))
		return GREY;
	uint64_t *tint = map_at(&p->now.tint_of_module, module->name);
	if (!*tint && !module->kernel)
		*tint = ++p->now.tints_used;
	uint32_t colour = module->kernel ? KERNEL_BLUE : tints[(*tint - 1) % COUNT_OF(tints)];
	return blend(colour, WHITE, (double)(hash_bytes(name.ptr, name.len) % 8) * 0.05);
}

// By the relative change, damped where the frame is so small that any change looks large.
static uint32_t colour_of_change(const struct painter *p, uint64_t base, uint64_t new)
{
	double change = fabs((double)new - (double)base) / ((double)MAX(base, new) + p->whole * 0.002);
	return blend(GREY, new > base ? RISE_RED : FALL_BLUE, fmin(1, change * 1.5));
}

static void describe(struct painter *p, const struct side *side, const struct tree_node *node, struct frame *frame)
{
	struct arena *arena = &p->now.arena;
	const char *unit = event_unit(p->profile, side->event);
	uint64_t cost = node->inclusive.cost;
	frame->width = (double)cost / p->whole;
	if (p->side_count == 1) {
		frame->colour = colour_of_function(p, node->function);
		frame->figures =
			arena_printf(arena, "%s, %.2f%%%s%s", figure_cost(cost, unit).text, 100 * frame->width,
				     node->self ? "; self " : "", node->self ? figure_cost(node->self, unit).text : "");
		return;
	}
	uint64_t base = side == p->sides ? cost : node->other, new = side == p->sides ? node->other : cost;
	const char *change = !base  ? "added"
			     : !new ? "removed"
				    : arena_printf(arena, "%+.1f%%", 100 * ((double)new - (double)base) / (double)base);
	frame->colour = colour_of_change(p, base, new);
	frame->figures = arena_printf(arena, "from %s to %s, %s", figure_cost(base, unit).text,
				      figure_cost(new, unit).text, change);
}

static void lay_out_side(struct painter *p, const struct side *side, double start)
{
	struct attempt *now = &p->now;
	struct frame bar = {side->name, side->name, .start = start};
	describe(p, side, &(struct tree_node){.inclusive.cost = side->total, .other = side->other_total}, &bar);
	vec_push(&now->frames, bar);
	uint64_t shown = 0;
	double next[MOST_LEVELS + 1] = {start}; // where the next frame of each level begins
	VEC_EACH(node, &side->nodes) {
		if (node->inclusive.cost < now->least)
			continue;
		const char *name = profile_text(p->profile, p->profile->functions.at[node->function].name);
		struct frame frame = {name, function_title(p->profile, node->function, &now->arena), node->function,
				      node->depth + 1, next[node->depth]};
		describe(p, side, node, &frame);
		next[node->depth + 1] = frame.start;
		next[node->depth] += frame.width;
		shown += node->self;
		now->too_deep |= frame.depth == MOST_LEVELS && node->self < node->inclusive.cost;
		vec_push(&now->frames, frame);
	}
	now->hidden += (double)(side->total - shown);
}

// For frames too narrow for the whole name: it is the end that tells neighbours apart.
static const char *without_class(const char *name)
{
	struct text class = class_of(text_of(name));
	const char *rest = class.len ? class.ptr + class.len : name;
	rest += strspn(rest, ":.->)");
	// The dots of clr.dll+0x10 and puts@GLIBC_2.34 end no class.
	return *rest && !strstr(name, "+0x") && !strchr(name, '@') ? rest : name;
}

// An inner <svg> cuts its label off at its edge. flame.js copies the first of these for the frames that it draws.
static void put_still_frame(struct output *out, const struct frame *frame, struct arena *arena)
{
	put_format(out, "<svg x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\"><title>", 100 * frame->start,
		   frame->depth * ROW_HEIGHT, 100 * frame->width, ROW_HEIGHT);
	put_xml(out, text_of(shorten_name(frame->title, LONGEST_NAME, arena)));
	put_format(out, ": %s</title><rect width=\"100%%\" height=\"100%%\" fill=\"#%06x\"/><text x=\"4\" y=\"13.5\">",
		   frame->figures, frame->colour);
	bool fits = (double)MIN(strlen(frame->name), LONGEST_LABEL) * CHARACTER_WIDTH <= frame->width;
	if (frame->width >= NARROWEST_LABELLED)
		put_xml(out,
			text_of(shorten_name(fits ? frame->name : without_class(frame->name), LONGEST_LABEL, arena)));
	put_string(out, "</text></svg>\n");
}

static void put_data(struct output *out, const struct painter *p)
{
	SCOPED(keyset_deinit) struct keyset known = {0};
	SCOPED(output_deinit) struct output names;
	output_open_memory(&names);
	put_format(out, "{\"idle\":%u,\"pruned\":%s,\"frames\":[", idle_function(p->profile),
		   p->now.hidden > 0 ? "true" : "false");
	VEC_EACH(frame, &p->now.frames) {
		if (out->used + names.used > MOST_BYTES) // the attempt has failed
			break;
		size_t count = keyset_count(&known);
		uint64_t key = frame->depth ? frame->function : (uintptr_t)frame;
		uint32_t name = keyset_intern(&known, &key, sizeof key);
		put_format(data_item(out), "[%u,%u,%.9g,%.6g,\"#%06x\",\"%s\"]", name, frame->depth, frame->start,
			   frame->width, frame->colour, frame->figures);
		if (name < count)
			continue;
		put_format(data_item(&names), "{\"id\":%" PRId64, frame->depth ? (int64_t)frame->function : -1);
		data_name(data_member(&names, "title"), frame->title, LONGEST_NAME);
		data_name(data_member(&names, "label"), frame->name, LONGEST_LABEL);
		data_name(data_member(&names, "brief"), without_class(frame->name), LONGEST_LABEL);
		put_char(&names, '}');
	}
	put_string(out, "],\"names\":[");
	put_bytes(out, names.buffer, names.used);
	put_string(out, "]}");
}

static bool is_drawn(const struct frame *frame)
{
	return frame->width >= NARROWEST_DRAWN || !frame->depth;
}

static void paint(struct painter *p, struct flame *flame)
{
	for (size_t i = 0; i < p->side_count; i++)
		lay_out_side(p, &p->sides[i], i ? (double)p->sides[0].total / p->whole : 0);
	struct output *out = &flame->markup;
	out->used = flame->height = 0;
	VEC_EACH(frame, &p->now.frames)
		if (is_drawn(frame))
			flame->height = MAX(flame->height, ((size_t)frame->depth + 1) * ROW_HEIGHT);
	put_format(out, "<svg class=\"flame\" width=\"100%%\" height=\"%zu\"><g>\n", flame->height);
	VEC_EACH(frame, &p->now.frames)
		if (is_drawn(frame))
			put_still_frame(out, frame, &p->now.arena);
	put_string(out, "</g><metadata>");
	put_data(out, p);
	put_string(out, "</metadata></svg>\n");
}

static void attempt_deinit(struct attempt *attempt)
{
	vec_free(&attempt->frames);
	map_deinit(&attempt->tint_of_module);
	arena_deinit(&attempt->arena);
}

static size_t count_frames(const struct painter *p, uint64_t least)
{
	size_t count = p->side_count;
	for (size_t i = 0; i < p->side_count; i++)
		VEC_EACH(node, &p->sides[i].nodes)
			count += node->inclusive.cost >= least;
	return count;
}

// Leaves out the smallest frames until the rest fit. Their bytes vary too much to be known without painting them.
static void paint_to_fit(struct painter *p, struct flame *flame)
{
	uint64_t least = p->now.least;
	size_t most_frames = MOST_FRAMES;
	do {
		while (least < UINT64_MAX && count_frames(p, least) > most_frames)
			least += MIN(least / 2 + 1, UINT64_MAX - least);
		attempt_deinit(&p->now);
		p->now = (struct attempt){.least = least};
		paint(p, flame);
		most_frames = p->now.frames.len - 1;
	} while (flame->markup.used > MOST_BYTES && least < UINT64_MAX);
}

static void add_captions(const struct painter *p, struct flame *flame)
{
	const struct profile *profile = p->profile;
	vec_string *captions = &flame->captions;
	vec_push(captions, p->side_count == 1 ? "Callers lie above what they call. Width is cost and colour is the "
						"module; the kernel is blue."
					      : "The base is on the left, with what vanished; the new side is on the "
						"right. Red costs more than it did, blue less.");
	if (!(profile->has & WITH_STACKS))
		vec_push(captions, "The capture has no callers, so there is only one level.");
	else if (profile->estimated)
		vec_push(captions, "The stacks are estimates: this format records single calls, not whole stacks.");
	if (profile->partial)
		vec_push(captions, "Partial: the capture is cut or unfinished.");
	if (p->now.hidden > 0)
		vec_push(captions,
			 arena_printf(&flame->arena,
				      "Left out: frames under %s%s. Their cost, %.3g%% of the total, stays in their "
				      "callers; --focus shows more of one part.",
				      figure_cost(p->now.least, event_unit(profile, p->sides[0].event)).text,
				      p->now.too_deep ? arena_printf(&flame->arena, " or below level %d", MOST_LEVELS)
						      : "",
				      100 * p->now.hidden / p->whole));
}

static void add_side(struct painter *p, struct profile *profile, const char *name, struct tree_options tree)
{
	vec_tree_node nodes = tree_build(profile, &tree);
	struct side side = {name, tree.event, profile->events.at[tree.event].total.cost,
			    profile->events.at[tree.other_event].total.cost, nodes};
	p->sides[p->side_count++] = side;
	p->whole += (double)side.total;
	p->now.least = MAX(p->now.least, (uint64_t)(MIN(tree.min_share, 0.999) * (double)side.total));
}

void flame_init(struct flame *flame, struct profile *profile, const struct export_options *options)
{
	*flame = (struct flame){0};
	output_open_memory(&flame->markup);
	struct painter p = {profile, .now.least = 1};
	struct tree_options tree = {.depth = MOST_LEVELS,
				    .min_share = options->min_share < 0 ? DEFAULT_MIN_SHARE : options->min_share,
				    .compares = options->comparison};
	if (options->comparison) {
		tree.other_event = options->event;
		add_side(&p, profile, "base", tree);
		tree.other_event = 0;
	}
	tree.event = options->event;
	add_side(&p, profile, options->comparison ? "new" : "all", tree);
	p.whole = fmax(p.whole, 1);
	paint_to_fit(&p, flame);
	add_captions(&p, flame);
	attempt_deinit(&p.now);
	for (size_t i = 0; i < p.side_count; i++)
		vec_free(&p.sides[i].nodes);
}

void flame_deinit(struct flame *flame)
{
	output_deinit(&flame->markup);
	vec_free(&flame->captions);
	arena_deinit(&flame->arena);
}

const char *flame_heading(const struct profile *profile, const struct export_options *options, struct arena *arena)
{
	SCOPED(report_deinit) struct report report = {0};
	report_begin(&report, profile, options->event);
	const char *heading = (options->comparison ? options->comparison : &report)->heading;
	return arena_text(arena, text_of(shorten_line(heading, LONGEST_NAME, arena)));
}
