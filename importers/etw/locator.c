#include "importers/etw/locator.h"

static void add_modules(struct locator *locator, struct roster *roster)
{
	struct profile *profile = locator->profile;
	VEC_EACH(span, &locator->spans->all) {
		if (span->is_method)
			continue;
		module_id id = images_module(locator->images, span);
		const struct module *module = &profile->modules.at[id];
		struct task *process = &roster->processes.all.at[span->process];
		if (module->main && span->process && !process->name)
			process->name = profile_intern(profile, text_base_name(profile->strings.at[module->path]));
		if (text_is(profile->strings.at[module->name], "ntdll.dll"))
			locator->ntdll = module->name;
	}
}

// At equal times code is unmapped first. What is there from the start comes in order of address.
static void list_changes(struct locator *locator)
{
	for (uint64_t mapped = 0; mapped <= 1; mapped++) {
		for (size_t i = 0; i < locator->spans->all.len; i++) {
			const struct span *span = &locator->spans->all.at[i];
			if (span->from < span->until && (mapped || span->until != NO_TIME))
				vec_push(&locator->changes,
					 (struct keyed){mapped ? span->from : span->until, i * 2 + mapped});
		}
	}
	sort_keyed(locator->changes.at, locator->changes.len);
}

void locator_init(struct locator *locator, struct spans *spans, struct images *images, struct roster *roster)
{
	*locator = (struct locator){images->profile, images, spans};
	locator->cache = mem_zeroed(1U << LOCATOR_CACHE_BITS, sizeof *locator->cache);
	vec_extend(&locator->code, roster->processes.all.len);
	add_modules(locator, roster);
	list_changes(locator);
}

void locator_deinit(struct locator *locator)
{
	VEC_EACH(code, &locator->code) {
		address_space_deinit(&code->images);
		address_space_deinit(&code->methods);
	}
	vec_free(&locator->code);
	vec_free(&locator->changes);
	free(locator->cache);
}

static void apply_change(struct locator *locator, size_t index, bool mapped)
{
	const struct span *span = &locator->spans->all.at[index];
	struct process_code *code = &locator->code.at[span->process];
	struct address_space *space = span->is_method ? &code->methods : &code->images;
	struct mapping mapping = {span->base, span->base + span->size, span->is_method ? index : span->base};
	code->epoch = ++locator->epochs;
	if (mapped) {
		mapping.module = span->is_method ? 0 : images_module(locator->images, span);
		address_space_map(space, mapping);
		return;
	}
	const struct mapping *present = address_space_find(space, span->base);
	if (present && present->bias == mapping.bias)
		address_space_unmap(space, present->start, present->end);
}

void locator_apply_changes(struct locator *locator, uint64_t time)
{
	locator->next_change = NO_TIME;
	for (; locator->applied < locator->changes.len; locator->applied++) {
		struct keyed change = locator->changes.at[locator->applied];
		if (change.key > time) {
			locator->next_change = change.key;
			return;
		}
		apply_change(locator, change.value / 2, change.value % 2);
	}
}

// Namespace.Type.Method. Overloads, and the tiers of one method, share the name.
static string_id method_name(struct locator *locator, const struct span *method)
{
	struct pool *pool = locator->spans->pool;
	struct text name = pool_text(pool, pool_get(pool, method->name));
	char *separator = memchr(name.ptr, '\0', name.len);
	if (separator)
		*separator = '.';
	return profile_intern(locator->profile, text_skip(name, separator == name.ptr));
}

location_id locator_search(struct locator *locator, task_id owner, uint64_t address)
{
	struct profile *profile = locator->profile;
	struct process_code *code = &locator->code.at[owner];
	const struct mapping *image = address_space_find(&code->images, address);
	const struct mapping *mapping = address_space_find(&code->methods, address);
	struct span *method = mapping ? &locator->spans->all.at[mapping->bias] : NULL;
	if (image && image->module && method && method->precompiled) {
		// The runtime's name for precompiled code serves where the image's PDB is not found.
		struct carried_symbol symbol = {method->base - image->bias, method->size, method_name(locator, method)};
		if (symbol.symbol)
			vec_push(&profile->modules.at[image->module].symbols, symbol);
		method->precompiled = false;
	}
	if (image)
		return profile_address(profile, image->module, address - image->bias);
	string_id name = method ? method_name(locator, method) : 0;
	if (!name)
		return 0;
	return profile_location(profile, profile_function(profile, (struct function){.name = name}), 0, 0, address);
}
