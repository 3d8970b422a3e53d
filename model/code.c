// Interning of modules, functions and locations.
#include "model/costs.h"

// A module and an address share one 64-bit key when they fit. Sign extension lets kernel addresses in.
enum { ADDRESS_BITS = 48, MODULE_BITS = 64 - ADDRESS_BITS };

#define FUNCTION_IDENTITY offsetof(struct function, line)
#define LOCATION_PLACE offsetof(struct location, first_inlined)

module_id profile_module(struct profile *profile, struct module module)
{
	if (!module.path && !module.identity)
		return 0;
	struct index_search search =
		index_search(&profile->module_index, hash_u64(pair_key(module.path, module.identity)));
	for (module_id id; index_next(&search, &id);) {
		const struct module *known = &profile->modules.at[id];
		if (known->path == module.path && known->identity == module.identity && known->kind == module.kind)
			return id;
	}
	if (!module.name)
		module.name = profile_intern(profile, text_base_name(profile->strings.at[module.path]));
	index_insert(&search, profile->modules.len);
	vec_push(&profile->modules, module);
	return (module_id)profile->modules.len - 1;
}

static bool is_function(struct profile *profile, function_id id, const struct function *function)
{
	struct function *known = &profile->functions.at[id];
	if (memcmp(known, function, FUNCTION_IDENTITY))
		return false;
	known->line = known->line ? known->line : function->line;
	return true;
}

// Most names have one function, and most functions of a named format one location. Those are found through arrays,
// which are read and filled in order, and only the others through an index, which is touched all over.
static uint32_t *first_of(vec_u32 *firsts, uint32_t owner)
{
	vec_extend(firsts, (size_t)owner + 1);
	return &firsts->at[owner];
}

function_id profile_function(struct profile *profile, struct function function)
{
	if (function.symbol == function.name)
		function.symbol = 0;
	uint32_t *first = first_of(&profile->first_function, function.name);
	if (!*first) {
		*first = (uint32_t)profile->functions.len + 1;
	} else if (is_function(profile, *first - 1, &function)) {
		return *first - 1;
	} else {
		struct index_search search =
			index_search(&profile->function_index, hash_bytes(&function, FUNCTION_IDENTITY));
		for (function_id id; index_next(&search, &id);)
			if (is_function(profile, id, &function))
				return id;
		index_insert(&search, profile->functions.len);
	}
	vec_push(&profile->functions, function);
	return (function_id)profile->functions.len - 1;
}

static location_id append_location(struct profile *profile, struct location location)
{
	vec_push(&profile->locations, location);
	return (location_id)profile->locations.len - 1;
}

static inline bool is_location(const struct profile *profile, location_id id, const struct location *location,
			       const struct inlined_call *calls, size_t count)
{
	const struct location *known = &profile->locations.at[id];
	return !memcmp(known, location, LOCATION_PLACE) && known->inlined_count == count &&
	       (!count || !memcmp(profile->inlined.at + known->first_inlined, calls, count * sizeof *calls));
}

static location_id intern_location(struct profile *profile, struct location location, const struct inlined_call *calls,
				   size_t count)
{
	uint32_t *first = first_of(&profile->first_location, location.function);
	if (!*first) {
		*first = (uint32_t)profile->locations.len + 1;
	} else if (is_location(profile, *first - 1, &location, calls, count)) {
		return *first - 1;
	} else {
		uint64_t hash =
			hash_bytes(&location, LOCATION_PLACE) + (count ? hash_bytes(calls, count * sizeof *calls) : 0);
		struct index_search search = index_search(&profile->location_index, hash);
		for (location_id id; index_next(&search, &id);)
			if (is_location(profile, id, &location, calls, count))
				return id;
		index_insert(&search, profile->locations.len);
	}
	location.first_inlined = (uint32_t)profile->inlined.len;
	location.inlined_count = (uint32_t)count;
	vec_append(&profile->inlined, calls, count);
	return append_location(profile, location);
}

static uint64_t address_key(module_id module, uint64_t address)
{
	return address << MODULE_BITS | module;
}

void profile_expect_address(const struct profile *profile, module_id module, uint64_t address)
{
	const struct map *index = &profile->address_index;
	if (index->capacity)
		__builtin_prefetch(&index->slots[hash_u64(address_key(module, address)) & (index->capacity - 1)]);
}

location_id profile_address(struct profile *profile, module_id module, uint64_t address)
{
	if (!module)
		return 0;
	struct location location = {.address = address, .module = module};
	uint64_t key = address_key(module, address);
	if (module >> MODULE_BITS || (int64_t)key >> MODULE_BITS != (int64_t)address)
		return intern_location(profile, location, NULL, 0);
	uint64_t *known = map_at(&profile->address_index, key);
	if (!*known)
		*known = append_location(profile, location);
	return (location_id)*known;
}

location_id profile_inlined_location(struct profile *profile, struct location location,
				     const struct inlined_call *calls, size_t count)
{
	location.module = profile->functions.at[location.function].module;
	return intern_location(profile, location, calls, count);
}

location_id profile_location(struct profile *profile, function_id function, string_id file, uint32_t line,
			     uint64_t address)
{
	struct location location = {.address = address, .function = function, .file = file, .line = line};
	return profile_inlined_location(profile, location, NULL, 0);
}

location_id profile_named_frame(struct profile *profile, struct text name, module_id module)
{
	struct function function = {.module = module, .name = profile_intern(profile, name)};
	if (!function.name || function.name == profile->functions.at[0].name) {
		function.name = profile->functions.at[0].name;
		function.unnamed = true;
	}
	return profile_location(profile, profile_function(profile, function), 0, 0, NO_ADDRESS);
}
