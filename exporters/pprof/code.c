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
static void write_mappings(struct pprof_writer *writer, const uint32_t *location_ids)
{
	const struct profile *profile = writer->profile;
	SCOPED_FREE uint64_t *limits = mem_zeroed(profile->modules.len, sizeof *limits); // 0 if unused
	for (location_id id = 0; id < profile->locations.len; id++) {
		const struct location *location = &profile->locations.at[id];
		if (location_ids[id])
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

// Stacks are most of the file, so the locations that they use most get the ids with the shortest varints.
uint32_t *pprof_write_code(struct pprof_writer *writer)
{
	const struct profile *profile = writer->profile;
	uint32_t *ids = mem_zeroed(profile->locations.len, sizeof *ids);
	VEC_EACH(frame, &profile->samples.frames)
		ids[*frame]++;
	SCOPED_VEC vec_keyed used = {0};
	for (location_id id = 0; id < profile->locations.len; id++)
		if (ids[id])
			vec_push(&used, (struct keyed){UINT32_MAX - ids[id], id});
	sort_keyed(used.at, used.len);

	write_mappings(writer, ids);
	SCOPED(map_deinit) struct map functions = {0};
	for (uint32_t i = 0; i < used.len; i++) {
		ids[used.at[i].value] = i + 1;
		write_location(writer, &functions, (location_id)used.at[i].value, i + 1);
	}
	return ids;
}
