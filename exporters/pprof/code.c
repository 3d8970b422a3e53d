// The mappings, functions and locations of a pprof file.
#include "exporters/pprof/writer.h"

// Addresses are written as the model has them, relative to their module, so every mapping starts at 0.
static void write_mapping(struct pprof_writer *writer, module_id id, uint64_t limit)
{
	struct module module = writer->profile->modules.at[id];
	pprof_integer(writer, PPROF_MAPPING_ID, id);
	pprof_integer(writer, PPROF_MAPPING_LIMIT, limit);
	pprof_text(writer, PPROF_MAPPING_PATH, module.path);
	pprof_text(writer, PPROF_MAPPING_BUILD_ID, module.identity);
	// Without these, pprof would name the addresses again from whatever is at that path by then.
	for (unsigned has = PPROF_MAPPING_HAS_FUNCTIONS; has <= PPROF_MAPPING_HAS_INLINES; has++)
		pprof_integer(writer, has, true);
	pprof_text(writer, PPROF_MAPPING_NAME, module.name);
	pprof_integer(writer, PPROF_MAPPING_KERNEL, module.kernel);
	pprof_integer(writer, PPROF_MAPPING_MAIN, module.main);
	pprof_text(writer, PPROF_MAPPING_PROBLEM, module.problem);
	pprof_end_message(writer, PPROF_MAPPING);
}

// pprof takes the first mapping for the program.
static void write_mappings(struct pprof_writer *writer, const struct pprof_locations *locations)
{
	const struct profile *profile = writer->profile;
	SCOPED_FREE uint64_t *limits = mem_zeroed(profile->modules.len, sizeof *limits); // 0 if unused
	VEC_EACH(written, &locations->written) {
		const struct location *location = &profile->locations.at[written->value];
		limits[location->module] = MAX(limits[location->module], MAX(location->address + 1, 1));
	}
	for (int main = 1; main >= 0; main--)
		for (module_id id = 1; id < profile->modules.len; id++)
			if (limits[id] && profile->modules.at[id].main == main)
				write_mapping(writer, id, limits[id]);
}

// The entry for the part of a function that lies in one file. `ids` has those written so far.
static uint64_t function_entry(struct pprof_writer *writer, struct map *ids, function_id id, string_id file)
{
	struct function function = writer->profile->functions.at[id];
	file = file ? file : function.file;
	uint64_t *known = map_at(ids, pair_key(id + 1, file));
	if (*known)
		return *known;
	*known = ids->used;
	pprof_integer(writer, PPROF_FUNCTION_ID, *known);
	pprof_text(writer, PPROF_FUNCTION_NAME, function.name);
	// pprof shortens, and so merges, the C++ names of functions whose two names are equal.
	pprof_text(writer, PPROF_FUNCTION_SYMBOL, function.symbol);
	pprof_text(writer, PPROF_FUNCTION_FILE, file);
	pprof_integer(writer, PPROF_FUNCTION_LINE, function.line);
	pprof_integer(writer, PPROF_FUNCTION_ENTRY, function.entry);
	pprof_integer(writer, PPROF_FUNCTION_UNNAMED, function.unnamed);
	if (file != function.file)
		pprof_integer(writer, PPROF_FUNCTION_HOME, pprof_index(writer, function.file) + 1);
	pprof_end_message(writer, PPROF_FUNCTION);
	return *known;
}

struct line {
	uint64_t function;
	uint32_t number;
};

static void write_location(struct pprof_writer *writer, struct map *functions, location_id id, uint32_t id_in_file)
{
	const struct profile *profile = writer->profile;
	const struct location *location = &profile->locations.at[id];
	SCOPED_VEC VEC(struct line) lines = {0};
	struct inlined_call place = {.file = location->file, .line = location->line};
	for (uint32_t i = 0; i < location->inlined_count; i++) {
		struct inlined_call call = profile->inlined.at[location->first_inlined + i];
		vec_push(&lines,
			 (struct line){function_entry(writer, functions, call.function, place.file), place.line});
		place = call;
	}
	vec_push(&lines, (struct line){function_entry(writer, functions, location->function, place.file), place.line});

	pprof_integer(writer, PPROF_LOCATION_ID, id_in_file);
	pprof_integer(writer, PPROF_LOCATION_MAPPING, location->module);
	pprof_integer(writer, PPROF_LOCATION_ADDRESS, location->address == NO_ADDRESS ? 0 : location->address);
	VEC_EACH(line, &lines) {
		put_integer_field(&writer->inner, PPROF_LINE_FUNCTION, line->function);
		put_integer_field(&writer->inner, PPROF_LINE_NUMBER, line->number);
		put_nested_field(&writer->message, PPROF_LOCATION_LINE, &writer->inner);
	}
	pprof_end_message(writer, PPROF_LOCATION);
}

void pprof_write_code(struct pprof_writer *writer, const struct pprof_locations *locations)
{
	write_mappings(writer, locations);
	SCOPED(map_deinit) struct map functions = {0};
	for (uint32_t i = 0; i < locations->written.len; i++)
		write_location(writer, &functions, (location_id)locations->written.at[i].value, i + 1);
}

static location_id without_address(struct profile *profile, location_id id)
{
	struct location location = profile->locations.at[id];
	location.address = NO_ADDRESS;
	SCOPED_VEC VEC(struct inlined_call) calls = {0};
	vec_append(&calls, profile->inlined.at + location.first_inlined, location.inlined_count);
	return profile_inlined_location(profile, location, calls.at, calls.len);
}

// Stacks are most of the file, so the locations that they use most get the ids with the shortest varints.
struct pprof_locations pprof_number_locations(struct profile *profile, bool with_addresses)
{
	location_id count = (location_id)profile->locations.len;
	SCOPED_FREE location_id *stand_ins = mem_alloc(count, sizeof *stand_ins);
	for (location_id id = 0; id < count; id++)
		stand_ins[id] = with_addresses ? id : without_address(profile, id);
	SCOPED_FREE uint32_t *uses = mem_zeroed(profile->locations.len, sizeof *uses);
	VEC_EACH(frame, &profile->samples.frames)
		uses[stand_ins[*frame]]++;

	struct pprof_locations locations = {.ids = mem_zeroed(profile->locations.len, sizeof *locations.ids)};
	for (location_id id = 0; id < profile->locations.len; id++)
		if (uses[id])
			vec_push(&locations.written, (struct keyed){UINT32_MAX - uses[id], id});
	sort_keyed(locations.written.at, locations.written.len);
	for (uint32_t i = 0; i < locations.written.len; i++)
		locations.ids[locations.written.at[i].value] = i + 1;
	for (location_id id = 0; id < count; id++)
		locations.ids[id] = locations.ids[stand_ins[id]];
	return locations;
}

void pprof_locations_deinit(struct pprof_locations *locations)
{
	free(locations->ids);
	vec_free(&locations->written);
}
