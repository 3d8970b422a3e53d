// Interning of modules, functions and locations.
#include "model/costs.h"

// A module and an address share one 64-bit key when they fit. Sign extension lets kernel addresses in.
enum { ADDRESS_BITS = 48, MODULE_BITS = 64 - ADDRESS_BITS };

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

function_id profile_function(struct profile *profile, struct function function)
{
	const size_t identity = offsetof(struct function, line);
	if (function.symbol == function.name)
		function.symbol = 0;
	struct index_search search = index_search(&profile->function_index, hash_bytes(&function, identity));
	for (function_id id; index_next(&search, &id);) {
		struct function *known = &profile->functions.at[id];
		if (!memcmp(known, &function, identity)) {
			known->line = known->line ? known->line : function.line;
			return id;
		}
	}
	index_insert(&search, profile->functions.len);
	vec_push(&profile->functions, function);
	return (function_id)profile->functions.len - 1;
}

static location_id append_location(struct profile *profile, struct location location)
{
	vec_push(&profile->locations, location);
	return (location_id)profile->locations.len - 1;
}

static bool same_inlined_calls(const struct profile *profile, const struct location *location,
			       const struct inlined_call *calls, size_t count)
{
	return location->inlined_count == count &&
	       (!count || !memcmp(profile->inlined.at + location->first_inlined, calls, count * sizeof *calls));
}

static location_id intern_location(struct profile *profile, struct location location, const struct inlined_call *calls,
				   size_t count)
{
	const size_t place = offsetof(struct location, first_inlined);
	uint64_t hash = hash_bytes(&location, place) + (count ? hash_bytes(calls, count * sizeof *calls) : 0);
	struct index_search search = index_search(&profile->location_index, hash);
	for (location_id id; index_next(&search, &id);)
		if (!memcmp(&profile->locations.at[id], &location, place) &&
		    same_inlined_calls(profile, &profile->locations.at[id], calls, count))
			return id;
	location.first_inlined = (uint32_t)profile->inlined.len;
	location.inlined_count = (uint32_t)count;
	vec_append(&profile->inlined, calls, count);
	index_insert(&search, profile->locations.len);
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
