// What Android's simpleperf adds to the format: event names in a list of settings, and the symbols of each file.
#include "importers/lines.h"
#include "importers/perf/recording.h"
#include "importers/protobuf.h"

static struct embedded_file *add_file(struct recording *recording)
{
	recording->from_simpleperf = true;
	vec_push(&recording->embedded, (struct embedded_file){.its_offset = NO_ADDRESS});
	return &vec_last(&recording->embedded);
}

static void name_last_file(struct recording *recording, struct text path)
{
	*map_at(&recording->embedded_by_path, profile_intern(recording->profile, path)) = recording->embedded.len;
}

// Android's linker puts this before all its symbols, which keeps them from being demangled.
static string_id intern_symbol(struct profile *profile, struct text symbol)
{
	text_eat(&symbol, "__dl_");
	return profile_intern(profile, symbol);
}

bool simpleperf_read_files(struct recording *recording, struct cursor data)
{
	while (cursor_left(&data)) {
		struct cursor entry = cursor_split(&data, cursor_u32(&data));
		struct embedded_file *file = add_file(recording);
		name_last_file(recording, cursor_string(&entry));
		file->kind = cursor_u32(&entry);
		file->lowest_address = cursor_u64(&entry);
		for (uint32_t count = cursor_u32(&entry); count && !entry.failed; count--) {
			struct carried_symbol symbol = {.address = cursor_u64(&entry)};
			symbol.size = cursor_u32(&entry);
			symbol.symbol = intern_symbol(recording->profile, cursor_string(&entry));
			vec_push(&file->symbols, symbol);
		}
		if ((file->kind == EMBEDDED_ELF || file->kind == EMBEDDED_KERNEL_MODULE) && cursor_left(&entry) >= 8)
			file->its_offset = cursor_u64(&entry);
		data.failed |= entry.failed;
	}
	return !data.failed;
}

static struct carried_symbol read_symbol_message(struct profile *profile, struct cursor *message)
{
	enum { ADDRESS = 1, SIZE, NAME };
	struct carried_symbol symbol = {0};
	for (struct protobuf_field field; protobuf_next(message, &field);) {
		if (field.number == ADDRESS)
			symbol.address = field.value;
		else if (field.number == SIZE)
			symbol.size = field.value;
		else if (field.number == NAME)
			symbol.symbol = intern_symbol(profile, protobuf_text(&field));
	}
	return symbol;
}

static void read_file_message(struct recording *recording, struct cursor *message)
{
	enum { PATH = 1, KIND, LOWEST_ADDRESS, SYMBOL, ELF_PART = 6, KERNEL_MODULE_PART };
	struct embedded_file *file = add_file(recording);
	for (struct protobuf_field field, offset; protobuf_next(message, &field);
	     message->failed |= field.body.failed) {
		if (field.number == PATH)
			name_last_file(recording, protobuf_text(&field));
		else if (field.number == KIND)
			file->kind = (uint32_t)field.value;
		else if (field.number == LOWEST_ADDRESS)
			file->lowest_address = field.value;
		else if (field.number == SYMBOL)
			vec_push(&file->symbols, read_symbol_message(recording->profile, &field.body));
		else if (field.number == ELF_PART || field.number == KERNEL_MODULE_PART)
			file->its_offset = protobuf_next(&field.body, &offset) ? offset.value : 0;
	}
}

bool simpleperf_read_file_messages(struct recording *recording, struct cursor data)
{
	while (cursor_left(&data)) {
		struct cursor message = cursor_split(&data, cursor_u32(&data));
		read_file_message(recording, &message);
		data.failed |= message.failed;
	}
	return !data.failed;
}

// A line "name,type,config" for each event.
static void read_event_names(struct recording *recording, struct text list)
{
	struct lines lines = {.rest = list};
	for (struct text line; lines_next(&lines, &line);)
		vec_push(&recording->events.names_in_order, profile_intern(recording->profile, text_cut(&line, ',')));
}

void simpleperf_read_settings(struct recording *recording, struct cursor data)
{
	recording->from_simpleperf = true;
	while (cursor_left(&data)) {
		struct text key = cursor_string(&data), value = cursor_string(&data);
		if (text_is(key, "event_type_info"))
			read_event_names(recording, value);
		else if (text_is(key, "simpleperf_version"))
			perf_recording_set_fact(recording, "recorder", "simpleperf ", value);
		else if (text_is(key, "product_props"))
			perf_recording_set_fact(recording, "device", "", value);
	}
}
