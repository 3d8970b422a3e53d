// gmon.out, read with the program that wrote it: ticks become self cost, and calls get a share of their callee's.
#include <math.h>

#include "importers/gprof/gmon_program.h"
#include "importers/importer.h"
#include "model/graph.h"

// gprof measures addresses in slots of two bytes. A bin of up to so many is shared out slot by slot, and so among
// lines; a wider one, which tells nothing about lines, is shared among functions.
enum { SLOT_BYTES = 2, MOST_FINE_SLOTS = 32 };

struct reader {
	struct profile *out;
	struct gmon gmon;
	struct gmon_program program;
	module_id module;
	event_id event;
};

static void reader_deinit(struct reader *r)
{
	gmon_deinit(&r->gmon);
	gmon_program_deinit(&r->program);
}

// The part of `total` that lies between two marks on a scale up to `whole`. Neighbouring parts add up exactly.
static uint64_t part_of(uint64_t total, uint64_t from, uint64_t to, uint64_t whole)
{
	unsigned __int128 wide = total;
	return whole ? (uint64_t)((wide * to + whole / 2) / whole - (wide * from + whole / 2) / whole) : 0;
}

// --- Self cost

static bool is_timed(const struct gmon *gmon)
{
	return !*gmon->unit || !strcmp(gmon->unit, "seconds");
}

static void add_bin(struct reader *r, uint64_t first, uint64_t width, uint64_t ticks, double cost_of_slot)
{
	for (uint64_t at = 0, end; at < width; at = end) {
		// Code that begins at an odd address gets the whole slot.
		uint64_t address = (first + at) * SLOT_BYTES + 1;
		end = width <= MOST_FINE_SLOTS ? at + 1
					       : gmon_program_next_symbol(&r->program, address) / SLOT_BYTES - first;
		end = end > at && end < width ? end : width;
		struct tally tally = {(uint64_t)llround(cost_of_slot * (double)(end - at)),
				      part_of(ticks, at, end, width)};
		location_id location =
			profile_address(r->out, r->module, gmon_program_skip_padding(&r->program, address));
		profile_add_cost(r->out, location, 0, r->event, tally);
	}
}

// The arithmetic is gprof's, so that the figures are: it divides by the mean width of bins, not by each one's own.
static void add_histogram(struct reader *r, const struct histogram *histogram)
{
	const struct histogram_shape *shape = &histogram->shape;
	uint64_t slots = (shape->high - shape->low) / SLOT_BYTES, low = (shape->low - r->program.bias) / SLOT_BYTES;
	double mean_width = (double)slots / MAX(shape->bins, 1), tick = (is_timed(&r->gmon) ? 1e9 : 1) / shape->rate;
	VEC_EACH(bin, &histogram->ticks) {
		uint64_t start = (uint64_t)(mean_width * (double)bin->key);
		uint64_t end = (uint64_t)(mean_width * (double)(bin->key + 1));
		add_bin(r, low + start, MAX(end - start, 1), bin->value,
			(double)bin->value * tick / MAX(mean_width, 1));
	}
}

// --- Calls

// Arcs lead to functions, so the addresses are named here and not after reading.
static void name_and_add_arcs(struct reader *r, const struct request *want, const char *capture_path, bool matches)
{
	struct profile *out = r->out;
	const struct gmon_program *program = &r->program;
	SCOPED_VEC VEC(struct arc) arcs = {0};
	VEC_EACH(raw, &r->gmon.arcs) {
		uint64_t from = raw->from - program->bias, to = raw->to - program->bias;
		struct arc arc = {.cpu = NO_CPU, .calls = raw->count};
		if (!matches || gmon_program_has_code_at(program, from))
			arc.site = profile_address(out, r->module, gmon_program_call_site(program, from, to));
		if (!matches || gmon_program_has_code_at(program, to)) {
			arc.callee = profile_address(out, r->module, to);
			vec_push(&arcs, arc);
		} else {
			profile_count_skipped(out, "calls of code outside the program", raw->count);
		}
	}
	name_profile(out, want, capture_path);
	VEC_EACH(arc, &arcs) {
		arc->callee = graph_entry(out, out->locations.at[arc->callee].function);
		profile_add_arc(out, *arc);
	}
}

// A function, or a cycle of functions, as its callers see it.
struct callee {
	struct tally total; // its own cost and that of its calls
	uint64_t calls, calls_charged; // from outside
};

// gprof's estimate: every call into a function or a cycle costs the same, and calls within it cost nothing.
static void propagate(struct profile *out, event_id event)
{
	SCOPED(components_deinit) struct components components = graph_components(out);
	const uint32_t *component = components.of_function;
	SCOPED_FREE struct callee *callees = mem_zeroed(components.sizes.len, sizeof *callees);
	VEC_EACH(sample, &out->samples.rows) {
		struct tally *total = &callees[component[out->locations.at[profile_leaf(out, sample)].function]].total;
		total->cost += sample->weight;
		total->samples += sample->count;
	}
	SCOPED_VEC vec_keyed by_caller = {0};
	VEC_EACH(arc, &out->arcs) {
		uint32_t from = component[graph_caller(out, arc)], to = component[graph_callee(out, arc)];
		if (from != to)
			profile_sum(out, &callees[to].calls, arc->calls);
		if (from != to && arc->site)
			vec_push(&by_caller, (struct keyed){from, (uint64_t)(arc - out->arcs.at)});
	}
	sort_keyed(by_caller.at, by_caller.len); // callees come first, so each total is whole before it is shared
	VEC_EACH(item, &by_caller) {
		const struct arc *arc = &out->arcs.at[item->value];
		struct callee *callee = &callees[component[graph_callee(out, arc)]];
		uint64_t before = callee->calls_charged, after = callee->calls_charged += arc->calls;
		struct tally share = {part_of(callee->total.cost, before, after, callee->calls),
				      part_of(callee->total.samples, before, after, callee->calls)};
		profile_charge_arc(out, (uint32_t)item->value, event, share);
		callees[item->key].total.cost += share.cost;
		callees[item->key].total.samples += share.samples;
	}
}

// --- The capture

static event_id add_event(struct profile *out, const struct gmon *gmon)
{
	bool timed = is_timed(gmon);
	struct event event = {.kind = EVENT_SAMPLED, .counts_samples = true, .cpu_time = timed};
	event.name = profile_string(out, timed ? "cpu" : gmon->unit);
	event.unit = profile_string(out, timed ? "ns" : gmon->unit);
	event.description = profile_string(out, "sampled in the program's own code, without shared libraries");
	return profile_add_event(out, event);
}

static void explain_gaps(struct reader *r)
{
	struct profile *out = r->out;
	if (!r->gmon.arcs.len && !out->partial)
		profile_note(out,
			     "no calls were recorded: the code was compiled without -pg, or all of it was inlined; "
			     "give -pg when compiling as well as when linking");
	if (out->sample_count)
		return;
	const char *why =
		r->gmon.histograms.len
			? "no time was sampled: the run was too short, or spent its time in shared libraries, "
			  "in the kernel or waiting, which -pg does not see; run it on more work, or record "
			  "it with perf"
			: "no time was sampled: the file has no histogram; record the program with perf";
	out->why_empty = profile_string(out, why);
	profile_note(out, "%s", why);
}

static bool read_files(struct reader *r, struct capture *capture, const struct request *want, struct error *err)
{
	const struct elf_file *file = elf_pair_layout(&r->program.files);
	struct gmon_target target = {file->address_size, file->big_endian};
	VEC_EACH(in, &capture->inputs) {
		if (!input_load(in, want, err) || !gmon_add(&r->gmon, in, target, want->partial, err))
			return false;
		input_unload(in);
	}
	return gmon_finish(&r->gmon, err);
}

static bool gmon_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	if (!want->exe)
		return fail(err,
			    "%s: a gmon.out holds addresses and no names; give the program that wrote it with --exe",
			    capture->name);
	SCOPED(reader_deinit) struct reader r = {.out = out};
	struct module module = {.path = profile_string(out, want->exe), .kind = MODULE_ELF_LINKED, .main = true};
	struct elf_search search = {out, &module, want, capture->name};
	if (!gmon_program_open(&r.program, &search, err) || !read_files(&r, capture, want, err))
		return false;

	bool matches = gmon_program_match(&r.program, &r.gmon);
	if (!matches) {
		module.kind = MODULE_NAMED;
		r.program.bias = r.program.symbols.symbols.len = 0;
	}
	r.module = profile_module(out, module);
	r.event = add_event(out, &r.gmon);
	out->shape = SHAPE_GRAPH;
	out->estimated = true;
	out->partial = r.gmon.cut;
	out->has |= r.gmon.arcs.len ? WITH_STACKS | WITH_CALLS : 0;
	VEC_EACH(histogram, &r.gmon.histograms)
		add_histogram(&r, histogram);
	out->sample_count = out->events.at[r.event].total.samples;
	name_and_add_arcs(&r, want, capture->name, matches);
	propagate(out, r.event);

	if (!matches) {
		const char *problem =
			"wrong executable: the recorded addresses are those of another program or another "
			"build, so they have no names; give --exe the one that ran, or run this one again";
		out->modules.at[r.module].problem = profile_string(out, problem);
		profile_note(out, "%s: %s", profile_text(out, out->modules.at[r.module].name), problem);
	}
	explain_gaps(&r);
	profile_count_detail(out, "arcs", r.gmon.arcs.len);
	profile_count_skipped(out, "basic-block counts", r.gmon.block_counts);
	return true;
}

const struct importer gmon_importer = {
	.name = "gmon",
	.summary = "gmon.out of a program built with -pg; needs --exe",
	.probe = gmon_probe,
	.read = gmon_read,
	.usual_names = "gmon.out gmon.sum gmon.out.[0-9]* *.gmon",
	.sums_its_files = true,
};
