#include "importers/etw/record.h"

// Kernel events belong to groups. Other providers that we read are numbered as if they were groups too.
enum group {
	GROUP_HEADER = 0x00,
	GROUP_PROCESS = 0x03,
	GROUP_THREAD = 0x05,
	GROUP_CONFIGURATION = 0x0B,
	GROUP_PERFINFO = 0x0F,
	GROUP_HEAP = 0x10,
	GROUP_IMAGE = 0x14,
	GROUP_STACK = 0x18,
	KERNEL_GROUPS = 0x20,
	GROUP_IMAGE_ID = KERNEL_GROUPS,
	GROUP_SYSTEM_INFO,
	FIRST_MANIFEST, // from here on an event is known by its id, not by its type
	GROUP_RUNTIME = FIRST_MANIFEST,
	GROUP_RUNDOWN,
	GROUP_VISUAL_STUDIO,
	GROUP_OTHER,
	GROUPS
};

static const struct provider {
	uint32_t first;
	uint16_t second, third;
	uint64_t rest;
	enum group group;
} providers[] = {
	{0xE13C0D23, 0xCCBC, 0x4E12, 0x931BD9CC2EEE27E4, GROUP_RUNTIME},
	{0xA669021C, 0xC450, 0x4609, 0xA0355AF59AF4DF18, GROUP_RUNDOWN},
	{0xB3E675D7, 0x2554, 0x4F18, 0x830B2762732560DE, GROUP_IMAGE_ID},
	{0x222962AB, 0x6180, 0x4B88, 0xA825346B75F2A24A, GROUP_HEAP},
	{0xDEF2FE46, 0x7BD6, 0x4B80, 0xBD94F57FE20D0CE3, GROUP_STACK},
	{0xCE1DBFB4, 0x137E, 0x4DA6, 0x87B03F59AA102CBC, GROUP_PERFINFO},
	{0x3D6FA8D0, 0xFE05, 0x11D0, 0x9DDA00C04FD7BA7C, GROUP_PROCESS},
	{0x3D6FA8D1, 0xFE05, 0x11D0, 0x9DDA00C04FD7BA7C, GROUP_THREAD},
	{0x2CB15D1D, 0x5FC1, 0x11D2, 0xABE100A0C911F518, GROUP_IMAGE},
	{0x01853A65, 0x418F, 0x4F36, 0xAEFCDC0F1D2FD235, GROUP_CONFIGURATION},
	{0x9B79EE91, 0xB5FD, 0x41C0, 0xA2434248E266E9D0, GROUP_SYSTEM_INFO},
	{0x9E5F9046, 0x43C6, 0x4F62, 0xBA137B19896253FF, GROUP_VISUAL_STUDIO},
};

// The shortest payload has so many bytes and so many pointers. A lifecycle, if given, replaces the type.
static const struct meaning {
	uint8_t kind, bytes, pointers, lifecycle;
} meanings[GROUPS][256] = {
	[GROUP_HEADER][0] = {RECORD_LOGFILE, 0, 0},
	[GROUP_PROCESS][LIFE_BEGINS... LIFE_AT_END] = {RECORD_PROCESS, 16, 1},
	[GROUP_PROCESS][10] = {RECORD_IMAGE, 4, 1, LIFE_BEGINS},
	[GROUP_PROCESS][LIFE_DEFUNCT] = {RECORD_PROCESS, 16, 1},
	[GROUP_THREAD][LIFE_BEGINS... LIFE_AT_END] = {RECORD_THREAD, 8, 0},
	[GROUP_THREAD][36] = {RECORD_SWITCH, 16, 0},
	[GROUP_THREAD][37] = {RECORD_SWITCH_BATCH, 88, 0},
	[GROUP_THREAD][50] = {RECORD_READY, 4, 0},
	[GROUP_THREAD][72] = {RECORD_THREAD_NAME, 8, 0},
	[GROUP_CONFIGURATION][10] = {RECORD_MACHINE, 20, 0},
	[GROUP_CONFIGURATION][35] = {RECORD_CPU_MODEL, 12, 0},
	[GROUP_PERFINFO][34] = {RECORD_MARK, 0, 0},
	[GROUP_PERFINFO][46] = {RECORD_SAMPLE, 4, 1},
	[GROUP_PERFINFO][47] = {RECORD_COUNTER_SAMPLE, 6, 1},
	[GROUP_PERFINFO][50] = {RECORD_ISR, 8, 1},
	[GROUP_PERFINFO][55] = {RECORD_SAMPLE_BATCH, 4, 0},
	[GROUP_PERFINFO][66] = {RECORD_DPC, 8, 1},
	[GROUP_PERFINFO][67] = {RECORD_ISR, 8, 1},
	[GROUP_PERFINFO][68 ... 69] = {RECORD_DPC, 8, 1},
	[GROUP_PERFINFO][72 ... 74] = {RECORD_INTERVAL, 12, 0},
	[GROUP_HEAP][33] = {RECORD_HEAP, 0, 3},
	[GROUP_HEAP][34] = {RECORD_HEAP, 0, 5},
	[GROUP_HEAP][35] = {RECORD_HEAP, 0, 1},
	[GROUP_HEAP][36] = {RECORD_HEAP, 0, 2},
	[GROUP_IMAGE][LIFE_ENDS... LIFE_AT_END] = {RECORD_IMAGE, 4, 1},
	[GROUP_IMAGE][10] = {RECORD_IMAGE, 4, 1, LIFE_BEGINS},
	[GROUP_STACK][32] = {RECORD_STACK, 16, 0},
	[GROUP_STACK][35 ... 36] = {RECORD_KEY_DEFINITION, 0, 1},
	[GROUP_STACK][37] = {RECORD_KERNEL_KEY, 16, 1},
	[GROUP_STACK][38] = {RECORD_USER_KEY, 16, 1},
	[GROUP_IMAGE_ID][0] = {RECORD_IMAGE_ID, 8, 2},
	[GROUP_IMAGE_ID][36] = {RECORD_DEBUG_ID, 24, 1},
	[GROUP_SYSTEM_INFO][32] = {RECORD_PRODUCT, 8, 0},
	[GROUP_SYSTEM_INFO][35] = {RECORD_VOLUME, 0, 0},
	// Event 144 is an unload in one provider, and a live method in the other.
	[GROUP_RUNTIME][143] = {RECORD_METHOD, 36, 0, LIFE_BEGINS},
	[GROUP_RUNTIME][144] = {RECORD_METHOD, 36, 0, LIFE_ENDS},
	[GROUP_RUNDOWN][143] = {RECORD_METHOD, 36, 0, LIFE_AT_START},
	[GROUP_RUNDOWN][144] = {RECORD_METHOD, 36, 0, LIFE_AT_END},
	[GROUP_VISUAL_STUDIO][1] = {RECORD_TARGET, 4, 0},
};

// New versions of Windows append fields and leave the old ones be. No event that we read is past version 5 yet, and
// the next few are trusted to keep to that.
enum { NEWEST_TRUSTED_VERSION = 9 };

enum header_form { NO_FORM, FORM_KERNEL, FORM_CLASSIC, FORM_EVENT, FORM_OPAQUE };

// By byte 2 of a record.
static const struct header_layout {
	uint8_t form, size, pointer_size;
} layouts[256] = {
	[1] = {FORM_KERNEL, 32, 4},        [2] = {FORM_KERNEL, 32, 8}, // system
	[3] = {FORM_KERNEL, 24, 4},        [4] = {FORM_KERNEL, 24, 8}, // compact
	[16] = {FORM_KERNEL, 16, 4},       [17] = {FORM_KERNEL, 16, 8}, // perfinfo
	[10] = {FORM_CLASSIC, 48, 4},      [20] = {FORM_CLASSIC, 48, 8}, // full
	[11] = {FORM_CLASSIC, 72, 4},      [21] = {FORM_CLASSIC, 72, 8}, // instance
	[18] = {FORM_EVENT, 80, 4},        [19] = {FORM_EVENT, 80, 8}, // EVENT_HEADER
	[12 ... 15] = {FORM_OPAQUE, 8, 8}, // timed, error, WNODE, message
};

enum { WPP_LAYOUT = 15, PADDING = 0xFF, HAS_ITEMS = 0x01, RELOGGED_CLASSIC = 0x100 };

static enum group group_of(const uint8_t *guid)
{
	for (const struct provider *p = providers; p < providers + COUNT_OF(providers); p++)
		if (load_le32(guid) == p->first && load_le16(guid + 4) == p->second &&
		    load_le16(guid + 6) == p->third && load_u64(guid + 8, true) == p->rest)
			return p->group;
	return GROUP_OTHER;
}

static inline void classify(struct record *record, unsigned group, uint8_t type)
{
	struct meaning meaning = meanings[group][type];
	record->kind = meaning.kind;
	record->type = meaning.lifecycle ? meaning.lifecycle : type;
	if (!meaning.kind)
		return;
	if (record->version > NEWEST_TRUSTED_VERSION || (meaning.kind == RECORD_PROCESS && !record->version))
		record->kind = RECORD_UNKNOWN_VERSION;
	else if (record->size - record->payload_offset < meaning.bytes + meaning.pointers * record->pointer_size)
		record->kind = RECORD_TOO_SHORT;
}

// Walks the extended items up to one of the type, or to the payload.
static struct bytes find_item(struct cursor *c, unsigned wanted)
{
	for (bool more = true; more && !c->failed;) {
		struct cursor item = *c;
		size_t span = cursor_u16(&item), type = cursor_u16(&item);
		more = cursor_u16(&item) & 1;
		size_t length = cursor_u16(&item);
		if (cursor_take(c, MAX(span, 8 + length)) && type == wanted)
			return (struct bytes){item.file + item.pos, length};
	}
	return (struct bytes){0};
}

struct bytes record_item(const struct record *record, enum item_type type)
{
	if (!record_may_have_items(record) || layouts[record->start[2]].form != FORM_EVENT)
		return (struct bytes){0};
	struct cursor items = {.file = record->start, .pos = EVENT_HEADER_SIZE, .end = record->payload_offset};
	return find_item(&items, type);
}

const uint8_t *record_activity(const struct record *record)
{
	return record->start + 64;
}

static void read_event_header(struct record *record)
{
	const uint8_t *at = record->start;
	unsigned flags = load_le16(at + 4), id = load_le16(at + 40);
	uint8_t opcode = at[45];
	record->version = at[42];
	if (flags & HAS_ITEMS) {
		struct cursor c = record_payload(record);
		find_item(&c, UINT32_MAX);
		record->payload_offset = (uint16_t)c.pos;
		record->type = opcode;
		if (c.failed || record_item(record, ITEM_SCHEMA).len) {
			record->kind = c.failed ? RECORD_TOO_SHORT : RECORD_TRACELOGGING;
			return;
		}
	}
	enum group group = group_of(at + 24);
	if (group < FIRST_MANIFEST && (flags & RELOGGED_CLASSIC || !id))
		classify(record, group, opcode);
	else if (group >= FIRST_MANIFEST && id <= UINT8_MAX)
		classify(record, group, (uint8_t)id);
}

static inline bool read_kernel_header(struct record *record)
{
	const uint8_t *at = record->start;
	// Byte 1 counts the hardware counters, and flags a PEBS index, that lie between the header and the payload.
	record->payload_offset = (uint16_t)(record->payload_offset + 8 * ((at[1] & 7) + (at[1] >> 7)));
	record->version = at[0];
	if (record->payload_offset > record->size)
		return false;
	classify(record, at[7] < KERNEL_GROUPS ? at[7] : GROUP_OTHER, at[6]);
	return true;
}

static inline bool read_record(const uint8_t *at, size_t left, struct record *record)
{
	if (left < 8)
		return false;
	struct header_layout layout = layouts[at[3] == 0xC0 ? at[2] : (at[3] & 0xD0) == 0x90 ? WPP_LAYOUT : 0];
	uint16_t size = load_le16(layout.form == FORM_KERNEL ? at + 4 : at);
	if (!layout.form || size < layout.size || size > left)
		return false;

	*record = (struct record){0, at, NO_ID, NO_ID, size, layout.size, .pointer_size = layout.pointer_size};
	if (layout.size >= 24) {
		record->tid = load_le32(at + 8);
		record->pid = load_le32(at + 12);
		record->time = load_le64(at + 16);
	} else if (layout.size == 16) {
		record->time = load_le64(at + 8);
	}
	if (layout.form == FORM_KERNEL)
		return read_kernel_header(record);
	if (layout.form == FORM_EVENT)
		read_event_header(record);
	if (layout.form == FORM_CLASSIC) {
		enum group group = group_of(at + 24);
		record->version = (uint8_t)MIN(load_le16(at + 6), UINT8_MAX);
		classify(record, group < FIRST_MANIFEST ? group : GROUP_OTHER, at[4]);
	}
	return true;
}

size_t walk_records(struct walk *walk, struct record *restrict records, size_t most)
{
	size_t count = 0, position = walk->position;
	for (; count < most && position < walk->bytes.len; position += record_span(&records[count++])) {
		const uint8_t *at = walk->bytes.ptr + position;
		size_t left = walk->bytes.len - position;
		__builtin_prefetch((const void *)((uintptr_t)at + 1024)); // each record's place depends on the last
		if (!read_record(at, left, &records[count])) {
			walk->damaged = left < 4 || at[3] != PADDING;
			break;
		}
	}
	walk->position = position;
	return count;
}

// A batch is a time, 16 tids and their priorities, then packets of four forms that their low two bits tell apart.
void record_unpack_switches(const struct record *batch, vec_record *switches)
{
	enum { IDLE_SHORT, IDLE, LITE, FULL };
	struct cursor c = record_payload(batch);
	struct record unpacked = {.time = cursor_u64(&c), .pid = NO_ID, .kind = RECORD_PACKED_SWITCH};
	const uint8_t *tids = cursor_take(&c, 16 * 4 + 16);
	while (cursor_left(&c)) {
		uint32_t packet = cursor_u16(&c), form = packet & 3;
		packet |= form == IDLE_SHORT ? 0 : (uint32_t)cursor_u16(&c) << 16;
		uint32_t thread = form == FULL ? cursor_u32(&c) : packet >> 2;
		if (c.failed)
			return;
		unpacked.time += packet >> (form == LITE ? 15 : 2);
		unpacked.tid = form >= LITE ? load_le32(tids + (thread & 15) * 4) : 0;
		unpacked.type = thread >> (form == LITE ? 7 : 4) & 63;
		vec_push(switches, unpacked);
	}
}
