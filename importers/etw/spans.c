#include "importers/etw/spans.h"

#include "model/base/sort.h"

enum { METHOD_DYNAMIC = 0x1, METHOD_JITTED = 0x8 };

// A range is reused by few different images, so this many neighbours are enough to compare it with.
enum { MOST_NEIGHBOURS = 32 };

struct span_note {
	uint64_t time, base;
	uint32_t size;
	uint32_t owner; // a pid, until assign_owners makes it a task_id
	blob_id blob;
	uint32_t link_time;
	uint8_t kind, lifecycle;
	bool precompiled;
};

static struct bytes read_image(struct cursor *c, const struct record *record, struct span_note *note)
{
	note->size = (uint32_t)cursor_word(c, record->version ? record->pointer_size : 4);
	if (record->version)
		note->owner = cursor_u32(c);
	if (record->version >= 2) {
		cursor_take(c, 4); // checksum
		note->link_time = cursor_u32(c);
		cursor_take(c, 4U + record->pointer_size + 16); // signature, preferred base, reserved
	}
	return cursor_wide(c);
}

// The records that merging adds. Old ones leave their pid to the header.
static struct bytes read_identity(struct cursor *c, const struct record *record, struct span_note *note)
{
	cursor_take(c, record->kind == RECORD_IMAGE_ID ? record->pointer_size : 0); // image size
	uint32_t pid = cursor_u32(c);
	note->owner = pid ? pid : record->pid;
	if (record->kind == RECORD_IMAGE_ID) {
		note->link_time = cursor_u32(c);
		return (struct bytes){0};
	}
	const uint8_t *guid_and_age = cursor_take(c, 20);
	return (struct bytes){guid_and_age, 20 + cursor_string(c).len};
}

static struct bytes read_method(struct cursor *c, struct span_note *note)
{
	cursor_take(c, 16); // method and module ids
	note->base = cursor_u64(c);
	note->size = cursor_u32(c);
	cursor_take(c, 4); // token
	note->precompiled = !(cursor_u32(c) & (METHOD_DYNAMIC | METHOD_JITTED));
	struct bytes type = cursor_wide(c), method = cursor_wide(c);
	return method.len ? (struct bytes){type.ptr, type.len + 2 + method.len} : type;
}

bool spans_note(struct spans *spans, const struct record *record)
{
	struct span_note note = {record->time, .owner = record->pid, .kind = record->kind, .lifecycle = record->type};
	struct cursor c = record_payload(record);
	if (record->kind != RECORD_METHOD)
		note.base = cursor_word(&c, record->pointer_size);
	struct bytes blob = record->kind == RECORD_METHOD  ? read_method(&c, &note)
			    : record->kind == RECORD_IMAGE ? read_image(&c, record, &note)
							   : read_identity(&c, record, &note);
	if (c.failed)
		return false;
	note.blob = pool_add(spans->pool, blob);
	vec_push(&spans->notes, note);
	return true;
}

// 32-bit Windows gives its kernel the upper 2 GB, or only the top one if it was booted so.
static uint64_t find_kernel_start(const struct spans *spans, unsigned pointer_size)
{
	const uint64_t two_gb = UINT64_C(2) << 30, three_gb = UINT64_C(3) << 30;
	if (pointer_size != 4)
		return UINT64_C(1) << 63;
	uint64_t lowest = UINT64_MAX;
	VEC_EACH(note, &spans->notes)
		if (note->kind == RECORD_IMAGE && !note->owner && note->base >= two_gb)
			lowest = MIN(lowest, note->base);
	return lowest >= three_gb && lowest != UINT64_MAX ? three_gb : two_gb;
}

static uint64_t layer_of(const struct span_note *note)
{
	return pair_key(note->owner, note->kind == RECORD_METHOD);
}

// Orders the notes by owner, kind of code, address and time.
static vec_keyed assign_owners(struct spans *spans, struct roster *roster)
{
	vec_keyed order = {0};
	for (size_t i = 0; i < spans->notes.len; i++)
		vec_push(&order, (struct keyed){spans->notes.at[i].time, i});
	sort_keyed(order.at, order.len);
	VEC_EACH(place, &order) {
		struct span_note *note = &spans->notes.at[place->value];
		note->owner =
			note->base >= spans->kernel_start ? 0 : task_at(&roster->processes, note->owner, note->time);
		place->key = note->base;
	}
	roster_rewind(roster);
	sort_keyed(order.at, order.len);
	VEC_EACH(place, &order)
		place->key = layer_of(&spans->notes.at[place->value]);
	sort_keyed(order.at, order.len);
	return order;
}

static bool same_place(const struct span *span, const struct span_note *note)
{
	return span->base == note->base && pair_key(span->process, span->is_method) == layer_of(note);
}

// `last` is the latest span at the note's place, or NULL. A path can be spelled in several ways, so sizes are compared.
static struct span *apply_lifecycle(struct spans *spans, struct span *last, const struct span_note *note)
{
	bool loaded = note->lifecycle == LIFE_BEGINS, open = last && last->until == NO_TIME;
	bool same_code = last && last->size == note->size && (!last->is_method || last->name == note->blob);
	// Rundown can still list what was unloaded a moment ago.
	if (!open && same_code && note->lifecycle == LIFE_AT_START)
		return last;
	if (loaded || !open || !same_code) {
		if (open)
			last->until = note->time;
		struct span span = {
			.base = note->base,
			.size = note->size,
			.from = loaded ? note->time : (last ? last->until : 0),
			.until = NO_TIME,
			.first_seen = note->time,
			.process = note->owner,
			.name = note->blob,
			.is_method = note->kind == RECORD_METHOD,
			.loaded = loaded,
			.precompiled = note->precompiled,
		};
		vec_push(&spans->all, span);
		last = &vec_last(&spans->all);
	}
	last->last_seen = note->time;
	last->link_time = last->link_time ? last->link_time : note->link_time;
	if (note->lifecycle == LIFE_ENDS)
		last->until = note->time;
	return last;
}

static void identify(struct span *span, struct span *identity)
{
	if (span) {
		span->debug_id = span->debug_id ? span->debug_id : identity->debug_id;
		span->link_time = identity->link_time ? identity->link_time : span->link_time;
	}
	identity->debug_id = identity->link_time = 0;
}

// An identity has the time of its image's record, and comes just before or just after it.
static void build_spans(struct spans *spans, const vec_keyed *order)
{
	struct span identity = {0}, *last = NULL;
	VEC_EACH(place, order) {
		const struct span_note *note = &spans->notes.at[place->value];
		bool moved = !same_place(&identity, note);
		if (moved || (last && identity.last_seen == last->last_seen && note->time > last->last_seen))
			identify(last, &identity);
		last = moved ? NULL : last;
		identity.base = note->base;
		identity.process = note->owner;
		identity.is_method = note->kind == RECORD_METHOD;
		identity.last_seen = note->time;
		if (note->kind == RECORD_DEBUG_ID) {
			identity.debug_id = note->blob;
		} else if (note->kind == RECORD_IMAGE_ID) {
			identity.link_time = note->link_time;
		} else {
			last = apply_lifecycle(spans, last, note);
			identify(last, &identity);
		}
	}
	identify(last, &identity);
}

// Code whose load was not seen cannot have been there while other code lay in its place.
static void start_after(struct span *span, const struct span *other)
{
	if (!span->loaded && other->until <= span->first_seen && other->first_seen < span->first_seen)
		span->from = MAX(span->from, other->until);
}

static void separate_overlaps(struct spans *spans)
{
	VEC_EACH(span, &spans->all) {
		size_t following = MIN((size_t)(&vec_last(&spans->all) - span), MOST_NEIGHBOURS);
		for (struct span *other = span + 1; other <= span + following; other++) {
			if (other->process != span->process || other->is_method != span->is_method ||
			    other->base - span->base >= span->size)
				break;
			start_after(span, other);
			start_after(other, span);
		}
	}
}

void spans_settle(struct spans *spans, struct roster *roster, unsigned kernel_pointer_size)
{
	spans->kernel_start = find_kernel_start(spans, kernel_pointer_size);
	SCOPED_VEC vec_keyed order = assign_owners(spans, roster);
	build_spans(spans, &order);
	separate_overlaps(spans);
	vec_free(&spans->notes);
}

static bool sorts_up_to(const struct span *span, task_id process, uint64_t address)
{
	return span->process != process ? span->process < process : !span->is_method || span->base <= address;
}

struct span *spans_method_at(const struct spans *spans, task_id process, uint64_t address)
{
	size_t count = COUNT_LEADING(i, spans->all.len, sorts_up_to(&spans->all.at[i], process, address));
	struct span *span = count ? &spans->all.at[count - 1] : NULL;
	return span && span->process == process && span->is_method && address - span->base < span->size ? span : NULL;
}

void spans_deinit(struct spans *spans)
{
	vec_free(&spans->notes);
	vec_free(&spans->all);
}
