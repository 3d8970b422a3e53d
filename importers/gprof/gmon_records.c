#include "importers/gprof/gmon_records.h"

#include "importers/cursor.h"

enum { TAG_HISTOGRAM, TAG_ARC, TAG_BLOCK_COUNTS };
enum { TAGGED_VERSION = 1, BSD_VERSION = 0x51879, SPARE_BYTES = 12, UNIT_BYTES = 15, OLD_BSD_RATE = 100 };

#define CURE_PROGRAM "check that --exe names the program that wrote it, or run that again"

struct reader {
	struct gmon *gmon;
	struct input *in;
	struct cursor c;
	size_t word, record; // the size of an address; where the record in hand begins
	struct error *err;
};

static struct cursor cursor_for(struct bytes bytes, struct gmon_target target)
{
	struct cursor c = cursor_over(bytes);
	c.big_endian = target.big_endian;
	return c;
}

// The version that follows the magic has a NUL in it, which text that begins with "gmon" has not.
static bool is_tagged(struct bytes data)
{
	return data.len >= 4 && !memcmp(data.ptr, "gmon", 4) && (data.len < 8 || memchr(data.ptr + 4, 0, 4));
}

struct bsd_header {
	struct histogram_shape shape;
	bool has_version, sound;
};

static struct bsd_header read_bsd_header(struct cursor *c, size_t word)
{
	struct bsd_header header = {.shape = {.low = cursor_word(c, word), .rate = OLD_BSD_RATE}};
	header.shape.high = cursor_word(c, word);
	uint32_t size = cursor_u32(c); // of the header and the histogram
	struct cursor ahead = *c;
	header.has_version = cursor_u32(&ahead) == BSD_VERSION;
	if (header.has_version) {
		*c = ahead;
		header.shape.rate = cursor_u32(c);
		cursor_take(c, SPARE_BYTES);
	}
	header.sound = !c->failed && size >= c->pos && header.shape.low < header.shape.high;
	header.shape.bins = header.sound ? (uint32_t)(size - c->pos) / 2 : 0;
	return header;
}

// The oldest layout has no mark at all. What gives it away is that each bin covers 2, 4, 8 or 16 bytes.
static bool has_usual_bins(const struct histogram_shape *shape)
{
	const uint32_t slack = 8, fewest = 32, most = 1U << 26; // no four characters make so small a size
	if (shape->bins < fewest || shape->bins > most)
		return false;
	for (unsigned width = 2; width <= 16; width *= 2)
		if ((shape->high - shape->low) / width + slack - shape->bins <= 2 * slack)
			return true;
	return false;
}

bool gmon_probe(struct bytes head)
{
	static const struct gmon_target targets[] = {{8, false}, {4, false}, {8, true}, {4, true}};
	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		struct cursor c = cursor_for(head, targets[i]);
		struct bsd_header header = read_bsd_header(&c, targets[i].address_size);
		if (header.has_version || (header.sound && has_usual_bins(&header.shape)))
			return true;
	}
	return is_tagged(head);
}

// The readers of records leave a cut to their caller, and add nothing of a record that is cut.
static bool read_bins(struct reader *r, struct histogram_shape shape, struct text unit)
{
	struct gmon *gmon = r->gmon;
	if (r->c.failed)
		return true;
	if (shape.low >= shape.high || !shape.rate)
		return fail_at(r->err, r->in, r->record,
			       "with %zu-bit addresses, the histogram has no range or no rate; " CURE_PROGRAM,
			       r->word * 8);
	if (!unit.len)
		unit = text_of("seconds");
	if (*gmon->unit && !text_is(unit, gmon->unit))
		return fail_at(r->err, r->in, r->record,
			       "this histogram has another unit than the one before; read the files one by one");
	const uint8_t *bins = cursor_take_array(&r->c, shape.bins, 2);
	if (!bins)
		return true;
	memcpy(gmon->unit, unit.ptr, unit.len);
	uint32_t id = keyset_intern(&gmon->shapes, &shape, sizeof shape);
	if (id == gmon->histograms.len)
		vec_push(&gmon->histograms, (struct histogram){shape, r->in});
	for (size_t bin = 0; bin < shape.bins; bin++) {
		uint16_t ticks = load_u16(bins + 2 * bin, r->c.big_endian);
		if (ticks)
			vec_push(&gmon->histograms.at[id].ticks, (struct keyed){bin, ticks});
	}
	return true;
}

static bool read_histogram(struct reader *r)
{
	struct histogram_shape shape = {.low = cursor_word(&r->c, r->word)};
	shape.high = cursor_word(&r->c, r->word);
	shape.bins = cursor_u32(&r->c);
	shape.rate = cursor_u32(&r->c);
	struct text unit = cursor_text(&r->c, UNIT_BYTES);
	cursor_u8(&r->c); // the unit's abbreviation
	return read_bins(r, shape, unit);
}

static void read_arc(struct reader *r, size_t count_size)
{
	struct gmon_arc arc = {.from = cursor_word(&r->c, r->word)};
	arc.to = cursor_word(&r->c, r->word);
	arc.count = cursor_word(&r->c, count_size);
	if (!r->c.failed)
		vec_push(&r->gmon->arcs, arc);
}

static bool next_record(struct reader *r)
{
	if (!cursor_left(&r->c))
		return false;
	r->record = r->c.pos;
	input_consumed(r->in, r->record);
	return true;
}

static bool read_tagged(struct reader *r)
{
	cursor_take(&r->c, 4);
	uint32_t version = cursor_u32(&r->c);
	if (version == __builtin_bswap32(TAGGED_VERSION))
		return fail_at(r->err, r->in, 4, "its byte order is not the program's; " CURE_PROGRAM);
	if (version != TAGGED_VERSION && !r->c.failed)
		return fail_at(r->err, r->in, 4,
			       "unknown gmon.out version %" PRIu32 "; give the report of its own gprof", version);
	cursor_take(&r->c, SPARE_BYTES);
	while (next_record(r)) {
		uint8_t tag = cursor_u8(&r->c);
		if (tag == TAG_HISTOGRAM) {
			if (!read_histogram(r))
				return false;
		} else if (tag == TAG_ARC) {
			read_arc(r, 4);
		} else if (tag == TAG_BLOCK_COUNTS) {
			uint32_t count = cursor_u32(&r->c);
			r->gmon->block_counts += cursor_take_array(&r->c, count, 2 * r->word) ? count : 0;
		} else {
			return fail_at(r->err, r->in, r->record, "unknown kind of record %u; " CURE_PROGRAM, tag);
		}
	}
	return true;
}

static bool read_bsd(struct reader *r)
{
	struct bsd_header header = read_bsd_header(&r->c, r->word);
	if (!r->c.failed && (!header.sound || (!header.has_version && header.shape.bins > r->in->data.len / 2 &&
					       !has_usual_bins(&header.shape))))
		return fail_at(r->err, r->in, 0, "it is no gmon.out of a %zu-bit %s-endian program; " CURE_PROGRAM,
			       r->word * 8, r->c.big_endian ? "big" : "little");
	if (!read_bins(r, header.shape, text_of("")))
		return false;
	while (next_record(r))
		read_arc(r, r->word);
	return true;
}

bool gmon_add(struct gmon *gmon, struct input *in, struct gmon_target target, bool partial, struct error *err)
{
	struct reader r = {gmon, in, cursor_for(in->data, target), target.address_size, .err = err};
	if (!(is_tagged(in->data) ? read_tagged(&r) : read_bsd(&r)))
		return false;
	gmon->cut |= r.c.failed || in->cut;
	return !r.c.failed || partial || fail_at(err, in, r.record, "the file is cut short; " CURE_PARTIAL);
}

static int by_address(const void *a, const void *b)
{
	const struct histogram *x = a, *y = b;
	return x->shape.low != y->shape.low ? COMPARE(x->shape.low, y->shape.low) : COMPARE(x->in, y->in);
}

static void sum_equal_bins(vec_keyed *ticks)
{
	sort_keyed(ticks->at, ticks->len);
	size_t kept = 0;
	VEC_EACH(bin, ticks) {
		if (kept && ticks->at[kept - 1].key == bin->key)
			ticks->at[kept - 1].value += bin->value;
		else
			ticks->at[kept++] = *bin;
	}
	ticks->len = kept;
}

bool gmon_finish(struct gmon *gmon, struct error *err)
{
	vec_sort(&gmon->histograms, by_address);
	VEC_EACH(histogram, &gmon->histograms) {
		if (histogram > gmon->histograms.at && histogram->shape.low < histogram[-1].shape.high)
			return fail(err,
				    "%s: its histogram does not match that of %s, so they come from different builds; "
				    "give only the files of one",
				    histogram->in->path, histogram[-1].in->path);
		sum_equal_bins(&histogram->ticks);
	}
	return true;
}

void gmon_deinit(struct gmon *gmon)
{
	VEC_EACH(histogram, &gmon->histograms)
		vec_free(&histogram->ticks);
	vec_free(&gmon->histograms);
	keyset_deinit(&gmon->shapes);
	vec_free(&gmon->arcs);
}
