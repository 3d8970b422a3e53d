// The mappings, functions and locations of a pprof file.
#include "importers/pprof/maps.h"
#include "importers/pprof/reader.h"
#include "importers/symbols/demangle.h"

struct code_function {
	struct function function; // but for its module, which each location gives
	string_id file; // of the lines that refer to it
};

struct code {
	struct pprof_reader *reader;
	VEC(struct mapping) mappings; // as for `functions`, the first stands for none
	VEC(struct code_function) functions;
	struct map mapping_index, function_index; // by id in the file
	VEC(struct inlined_call) inlined;
};

static void define(struct pprof_reader *reader, struct map *index, const struct pprof_record *record, const char *what,
		   uint64_t value)
{
	uint64_t id = pprof_field(record, PPROF_LOCATION_ID); // the same field in all three messages
	uint64_t *slot = map_at(index, id);
	if (!id || *slot)
		pprof_damaged(reader, record->offset, "the id of this %s, %" PRIu64 ", is reserved or taken", what, id);
	else
		*slot = value;
}

static size_t look_up(struct pprof_reader *reader, const struct map *index, size_t offset, const char *what,
		      uint64_t id)
{
	uint64_t found = map_get(index, id);
	if (id && !found)
		pprof_missing(reader, offset, what, id);
	return found;
}

static struct mapping stored_mapping(struct pprof_reader *reader, const struct pprof_record *record)
{
	struct module module = {
		.path = pprof_string(reader, record, PPROF_MAPPING_PATH),
		.name = pprof_string(reader, record, PPROF_MAPPING_NAME),
		.identity = pprof_string(reader, record, PPROF_MAPPING_BUILD_ID),
		.kernel = pprof_field(record, PPROF_MAPPING_KERNEL),
		.main = pprof_field(record, PPROF_MAPPING_MAIN),
		.problem = pprof_string(reader, record, PPROF_MAPPING_PROBLEM),
	};
	return (struct mapping){.module = profile_module(reader->profile, module)};
}

static struct mapping foreign_mapping(struct pprof_reader *reader, const struct pprof_record *record, bool first)
{
	struct mapped_file file = {
		.start = pprof_field(record, PPROF_MAPPING_START),
		.end = pprof_field(record, PPROF_MAPPING_LIMIT),
		.offset = pprof_field(record, PPROF_MAPPING_OFFSET),
		.path = pprof_string(reader, record, PPROF_MAPPING_PATH),
		.build_id = pprof_string(reader, record, PPROF_MAPPING_BUILD_ID),
		.main = first,
	};
	return mapping_of_file(reader->profile, file);
}

static void read_mapping(struct code *code, struct cursor message)
{
	struct pprof_reader *reader = code->reader;
	struct pprof_record record = pprof_record(reader, message);
	define(reader, &code->mapping_index, &record, "mapping", code->mappings.len);
	struct mapping mapping = pprof_field(&record, PPROF_MAPPING_NAME)
					 ? stored_mapping(reader, &record)
					 : foreign_mapping(reader, &record, code->mappings.len == 1);
	vec_push(&code->mappings, mapping);
}

// `readable` keeps what demangling gave, plus one, by symbol: many entries may share one long name.
static string_id readable_name(struct profile *profile, struct map *readable, string_id symbol)
{
	uint64_t *known = map_at(readable, symbol);
	if (!*known) {
		SCOPED_FREE char *name = demangle(profile_text(profile, symbol));
		*known = 1 + (uint64_t)(name ? profile_string(profile, name) : symbol);
	}
	return (string_id)(*known - 1);
}

static void read_function(struct code *code, struct map *readable, struct cursor message)
{
	struct pprof_reader *reader = code->reader;
	struct pprof_record record = pprof_record(reader, message);
	define(reader, &code->function_index, &record, "function", code->functions.len);
	string_id file = pprof_string(reader, &record, PPROF_FUNCTION_FILE);
	uint64_t home = pprof_field(&record, PPROF_FUNCTION_HOME);
	struct function function = {
		.entry = pprof_field(&record, PPROF_FUNCTION_ENTRY),
		.name = pprof_string(reader, &record, PPROF_FUNCTION_NAME),
		.symbol = pprof_string(reader, &record, PPROF_FUNCTION_SYMBOL),
		.file = home ? pprof_string_at(reader, record.offset, home - 1) : file,
		.line = (uint32_t)pprof_field(&record, PPROF_FUNCTION_LINE),
		.unnamed = pprof_field(&record, PPROF_FUNCTION_UNNAMED),
	};
	function.symbol = function.symbol ? function.symbol : function.name;
	if (!function.name || (function.name == function.symbol && !reader->ours))
		function.name = readable_name(reader->profile, readable, function.symbol);
	if (!function.name)
		function = reader->profile->functions.at[0];
	vec_push(&code->functions, (struct code_function){function, file});
}

// Each line is the place of a call to the line before it. The last belongs to the function that holds the code.
static void add_line(struct code *code, struct location *location, bool first, struct cursor message)
{
	struct pprof_reader *reader = code->reader;
	struct pprof_record record = pprof_record(reader, message);
	struct code_function named = code->functions.at[look_up(reader, &code->function_index, record.offset,
								"function", pprof_field(&record, PPROF_LINE_FUNCTION))];
	uint64_t number = pprof_field(&record, PPROF_LINE_NUMBER);
	uint32_t line = number <= UINT32_MAX ? (uint32_t)number : 0; // Java gives -1 and -2 for unknown and native
	if (first) {
		location->file = named.file;
		location->line = line;
	} else {
		vec_push(&code->inlined, (struct inlined_call){location->function, named.file, line});
	}
	named.function.module = location->module;
	location->function = profile_function(reader->profile, named.function);
}

static location_id unnamed_location(struct profile *profile, struct location location)
{
	if (location.address == NO_ADDRESS)
		return profile_named_frame(profile, text_of(""), location.module);
	return profile_address(profile, location.module ? location.module : unmapped_module(profile), location.address);
}

static void read_location(struct code *code, struct cursor message)
{
	struct pprof_reader *reader = code->reader;
	struct profile *profile = reader->profile;
	struct pprof_record record = pprof_record(reader, message);
	struct mapping mapping = code->mappings.at[look_up(reader, &code->mapping_index, record.offset, "mapping",
							   pprof_field(&record, PPROF_LOCATION_MAPPING))];
	uint64_t address = pprof_field(&record, PPROF_LOCATION_ADDRESS);
	struct location location = {.address = address ? address - mapping.bias : NO_ADDRESS, .module = mapping.module};

	size_t lines = 0;
	code->inlined.len = 0;
	for (struct protobuf_field field; protobuf_next(&message, &field);)
		if (field.number == PPROF_LOCATION_LINE)
			add_line(code, &location, !lines++, field.body);
	location_id id = lines ? profile_inlined_location(profile, location, code->inlined.at, code->inlined.len)
			       : unnamed_location(profile, location);
	struct module *module = &profile->modules.at[location.module];
	if (location.module && !module->named_from && !profile_function_at(profile, id)->unnamed)
		module->named_from = profile_string(profile, "the capture");
	define(reader, &reader->location_of, &record, "location", (uint64_t)id + 1);
}

void pprof_read_code(struct pprof_reader *reader)
{
	struct code code = {.reader = reader};
	SCOPED(map_deinit) struct map readable = {0};
	vec_extend(&code.mappings, 1);
	vec_push(&code.functions, (struct code_function){reader->profile->functions.at[0]});
	VEC_EACH(message, &reader->mappings)
		read_mapping(&code, *message);
	VEC_EACH(message, &reader->functions)
		read_function(&code, &readable, *message);
	VEC_EACH(message, &reader->locations)
		read_location(&code, *message);
	vec_free(&code.mappings);
	vec_free(&code.functions);
	vec_free(&code.inlined);
	map_deinit(&code.mapping_index);
	map_deinit(&code.function_index);
}
