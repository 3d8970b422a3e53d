// The optional sections that describe the machine, the events and the files of a recording.
#include <time.h>

#include "importers/perf/recording.h"
#include "importers/symbols/elf_file.h"

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_OS_RELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCHITECTURE = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_CPU_NAME = 8,
	FEATURE_MEMORY = 10,
	FEATURE_COMMAND_LINE = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_CPU_TOPOLOGY = 13,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_FOLDER = 24,
	FEATURE_CLOCK = 29,
	FEATURE_HYBRID_TOPOLOGY = 30,
	FEATURE_SIMPLEPERF_FILES = 128,
	FEATURE_SIMPLEPERF_SETTINGS = 129,
	FEATURE_SIMPLEPERF_FILE_MESSAGES = 132,
};

static struct text take_string(struct cursor *c)
{
	return cursor_text(c, cursor_u32(c));
}

string_id perf_intern_build_id(struct profile *profile, const uint8_t *bytes, size_t size)
{
	struct build_id id = build_id_of_bytes((struct bytes){bytes, MIN(size, BUILD_ID_ROOM)});
	return id.hex[strspn(id.hex, "0")] ? profile_string(profile, id.hex) : 0;
}

void perf_recording_read_build_id(struct recording *recording, struct record entry)
{
	struct profile *profile = recording->profile;
	cursor_u32(&entry.body); // the machine: -1 for the host
	const uint8_t *bytes = cursor_take(&entry.body, BUILD_ID_ROOM + 4);
	struct text path = cursor_string(&entry.body);
	enum cpu_mode mode = entry.misc & MISC_MODE;
	if (!bytes || mode > MODE_USER)
		return;
	size_t size = BUILD_ID_ROOM;
	if (entry.misc & MISC_BUILD_ID_SIZE)
		size = bytes[BUILD_ID_ROOM];
	else // a short id is padded with zeros
		while (size > 8 && !load_le32(bytes + size - 4))
			size -= 4;
	string_id id = perf_intern_build_id(profile, bytes, size), path_id = profile_intern(profile, path);
	*map_at(&recording->build_id_by_path, path_id) = id;

	bool is_image_file = text_starts(path, "/") && !text_find(text_base_name(path), ".ko");
	if (mode == MODE_KERNEL && (is_image_file || text_starts(path, "[kernel.kallsyms]"))) {
		recording->kernel_build_id = id;
		recording->kernel_image_path = is_image_file ? path_id : 0;
	}
}

static void read_build_ids(struct recording *recording, struct cursor *data)
{
	while (cursor_left(data) >= RECORD_HEADER_SIZE) {
		struct record entry = record_at(data->file + data->pos, data->big_endian);
		if (cursor_take(data, entry.body.end < RECORD_HEADER_SIZE ? UINT64_MAX : entry.body.end))
			perf_recording_read_build_id(recording, entry);
	}
}

static void read_command_line(struct recording *recording, struct cursor *data)
{
	SCOPED_VEC VEC(struct text) words = {0};
	for (uint32_t count = cursor_u32(data); count && !data->failed; count--)
		vec_push(&words, take_string(data));
	perf_recording_read_command_line(recording, words.at, words.len);
}

// In a pipe stream these can come before the events that they describe.
static void read_event_names(struct recording *recording, struct cursor *data)
{
	struct perf_events *events = &recording->events;
	uint32_t count = cursor_u32(data), attribute_size = cursor_u32(data);
	events->names_in_order.len = 0;
	for (; count && !data->failed; count--) {
		cursor_take(data, attribute_size);
		uint32_t id_count = cursor_u32(data);
		string_id name = profile_intern(recording->profile, take_string(data));
		struct cursor ids = cursor_split(data, (uint64_t)id_count * 8);
		if (cursor_left(&ids))
			*map_at(&events->name_by_id, cursor_u64(&ids)) = name;
		vec_push(&events->names_in_order, id_count ? 0 : name);
	}
}

static struct processor *processor_at(struct profile *profile, size_t cpu)
{
	while (profile->processors.len <= cpu)
		vec_push(&profile->processors, (struct processor){NO_ID, NO_ID, NO_ID, 0});
	return &profile->processors.at[cpu];
}

// Walks a list such as "0-3,8". Lists that name more processors in all than there can be are cut short.
struct cpu_list {
	struct text rest;
	uint64_t next, end, visited;
};

static struct processor *next_processor(struct profile *profile, struct cpu_list *list)
{
	if (list->next >= list->end) {
		struct text range = text_cut(&list->rest, ',');
		if (!text_take_decimal(&range, &list->next))
			return NULL;
		uint64_t last = list->next;
		if (text_eat(&range, "-"))
			text_take_decimal(&range, &last);
		list->end = last + 1;
	}
	return list->next < LIMIT_CPUS && list->visited++ < LIMIT_CPUS ? processor_at(profile, list->next++) : NULL;
}

static void start_list(struct cpu_list *list, struct cursor *data)
{
	*list = (struct cpu_list){.rest = take_string(data), .visited = list->visited};
}

// Lists of the CPUs of each socket and of each core. Newer files go on with the numbers that the machine gives them.
static void read_cpu_topology(struct profile *profile, struct cursor *data)
{
	for (int of_cores = 0; of_cores < 2; of_cores++) {
		struct cpu_list list = {0};
		for (uint32_t count = cursor_u32(data), i = 0; i < count && !data->failed; i++) {
			start_list(&list, data);
			for (struct processor *processor; (processor = next_processor(profile, &list));)
				*(of_cores ? &processor->core : &processor->socket) = i;
		}
	}
	size_t count = profile->processors.len;
	for (size_t cpu = 0; cpu < count && cursor_left(data) >= 8 * (count - cpu); cpu++) {
		profile->processors.at[cpu].core = cursor_u32(data);
		profile->processors.at[cpu].socket = cursor_u32(data);
	}
}

static void read_numa_topology(struct profile *profile, struct cursor *data)
{
	struct cpu_list list = {0};
	for (uint32_t count = cursor_u32(data); count && !data->failed; count--) {
		uint32_t node = cursor_u32(data);
		cursor_take(data, 16); // total and free memory
		start_list(&list, data);
		for (struct processor *processor; (processor = next_processor(profile, &list));)
			processor->node = node;
	}
}

static void read_hybrid_topology(struct profile *profile, struct cursor *data)
{
	struct cpu_list list = {0};
	for (uint32_t count = cursor_u32(data); count && !data->failed; count--) {
		string_id type = profile_intern(profile, take_string(data));
		start_list(&list, data);
		for (struct processor *processor; (processor = next_processor(profile, &list));)
			processor->type = type;
	}
}

static void read_cpu_count(struct profile *profile, struct cursor *data)
{
	uint32_t available = cursor_u32(data), online = cursor_u32(data);
	profile->cpu_count = MIN(MIN(available, online), LIMIT_CPUS);
}

void perf_recording_set_fact(struct recording *recording, const char *name, const char *prefix, struct text value)
{
	SCOPED_FREE char *text = mem_printf("%s%.*s", prefix, TEXT_ARG(value));
	if (value.len)
		profile_set_fact(recording->profile, name, text_of(text));
}

static void read_architecture(struct recording *recording, struct text name)
{
	perf_recording_set_fact(recording, "architecture", "", name);
	if (text_starts(name, "x86") || (text_starts(name, "i") && text_ends(name, "86")))
		recording->family = FAMILY_X86;
	else if (text_starts(name, "aarch64") || text_is(name, "arm64"))
		recording->family = FAMILY_ARM64;
	else if (name.len)
		recording->family = FAMILY_OTHER;
	recording->is_64_bit = text_find(name, "64");
}

static void read_memory(struct profile *profile, struct cursor *data)
{
	SCOPED_FREE char *text = mem_printf("%" PRIu64 " MiB", cursor_u64(data) / 1024);
	profile_set_fact(profile, "memory", text_of(text));
}

static void read_clock(struct profile *profile, struct cursor *data)
{
	cursor_take(data, 8); // version, clock
	time_t seconds = (time_t)(cursor_u64(data) / 1000000000);
	struct tm date;
	char text[32];
	if (gmtime_r(&seconds, &date) && strftime(text, sizeof text, "%F %T UTC", &date))
		profile_set_fact(profile, "recorded", text_of(text));
}

bool perf_recording_read_feature(struct recording *recording, uint64_t number, struct cursor data)
{
	struct profile *profile = recording->profile;
	// perf leaves a feature empty where the machine would not tell.
	switch (cursor_left(&data) ? number : 0) {
	case FEATURE_TRACING_DATA:
		return tracepoints_read(&recording->events.tracepoints, data, profile);
	case FEATURE_BUILD_IDS:
		read_build_ids(recording, &data);
		break;
	case FEATURE_HOST:
		perf_recording_set_fact(recording, "host", "", take_string(&data));
		break;
	case FEATURE_OS_RELEASE:
		perf_recording_set_fact(recording, "os", "Linux ", take_string(&data));
		break;
	case FEATURE_VERSION:
		perf_recording_set_fact(recording, "recorder", "perf ", take_string(&data));
		break;
	case FEATURE_ARCHITECTURE:
		read_architecture(recording, take_string(&data));
		break;
	case FEATURE_CPU_COUNT:
		read_cpu_count(profile, &data);
		break;
	case FEATURE_CPU_NAME:
		perf_recording_set_fact(recording, "cpu", "", take_string(&data));
		break;
	case FEATURE_MEMORY:
		read_memory(profile, &data);
		break;
	case FEATURE_COMMAND_LINE:
		read_command_line(recording, &data);
		break;
	case FEATURE_EVENT_NAMES:
		read_event_names(recording, &data);
		break;
	case FEATURE_CPU_TOPOLOGY:
		read_cpu_topology(profile, &data);
		break;
	case FEATURE_NUMA_TOPOLOGY:
		read_numa_topology(profile, &data);
		break;
	case FEATURE_FOLDER:
		recording->is_folder = !recording->is_pipe;
		break;
	case FEATURE_CLOCK:
		read_clock(profile, &data);
		break;
	case FEATURE_HYBRID_TOPOLOGY:
		read_hybrid_topology(profile, &data);
		break;
	case FEATURE_SIMPLEPERF_FILES:
		return simpleperf_read_files(recording, data);
	case FEATURE_SIMPLEPERF_SETTINGS:
		simpleperf_read_settings(recording, data);
		break;
	case FEATURE_SIMPLEPERF_FILE_MESSAGES:
		return simpleperf_read_file_messages(recording, data);
	default:
		break;
	}
	return !data.failed;
}
