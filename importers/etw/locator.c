#include "importers/etw/locator.h"

enum { FEWEST_CACHE_BITS = 8, MOST_CACHE_BITS = 15 };

struct cached_location {
	uint64_t address;
	uint32_t epoch;
	location_id location;
};

// Known by a 128-bit hash of its recorded frames, which spares keeping and comparing them.
struct cached_stack {
	XXH128_hash_t frames;
	uint32_t kernel_epoch, epoch;
	location_id leaf; // or NO_ID
	stack_id stack;
};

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

// Rundown lists tens of thousands of methods, of which few are ever sampled. They are not mapped, but looked up.
static bool is_lasting_method(const struct span *span)
{
	return span->is_method && !span->from && span->until == NO_TIME;
}

// At equal times code is unmapped first. What is there from the start comes in order of address.
static void list_changes(struct locator *locator)
{
	for (uint64_t mapped = 0; mapped <= 1; mapped++) {
		for (size_t i = 0; i < locator->spans->all.len; i++) {
			const struct span *span = &locator->spans->all.at[i];
			if (is_lasting_method(span))
				locator->code.at[span->process].epoch = ++locator->epochs;
			else if (span->from < span->until && (mapped || span->until != NO_TIME))
				vec_push(&locator->changes,
					 (struct keyed){mapped ? span->from : span->until, i * 2 + mapped});
		}
	}
	sort_keyed(locator->changes.at, locator->changes.len);
}

void locator_init(struct locator *locator, struct spans *spans, struct images *images, struct roster *roster,
		  uint64_t stack_count)
{
	*locator = (struct locator){images->profile, images, spans};
	// Touching a page costs as much as many misses, so a short capture gets small caches.
	locator->cache_bits = FEWEST_CACHE_BITS;
	while (locator->cache_bits < MOST_CACHE_BITS && stack_count >> locator->cache_bits >= 4)
		locator->cache_bits++;
	locator->locations = mem_table((size_t)1 << locator->cache_bits, sizeof *locator->locations);
	locator->stacks = mem_table((size_t)2 << locator->cache_bits, sizeof *locator->stacks);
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
	vec_free(&locator->frames);
	free(locator->locations);
	free(locator->stacks);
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

static struct span *method_at(struct locator *locator, task_id owner, uint64_t address)
{
	const struct mapping *mapping = address_space_find(&locator->code.at[owner].methods, address);
	if (mapping)
		return &locator->spans->all.at[mapping->bias];
	struct span *method = spans_method_at(locator->spans, owner, address);
	return method && is_lasting_method(method) ? method : NULL;
}

static location_id search(struct locator *locator, task_id owner, uint64_t address)
{
	struct profile *profile = locator->profile;
	struct process_code *code = &locator->code.at[owner];
	const struct mapping *image = address_space_find(&code->images, address);
	struct span *method = method_at(locator, owner, address);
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

// Processes that only samples tell of have no code, and so epoch 0.
static uint32_t epoch_of(const struct locator *locator, task_id owner)
{
	return owner < locator->code.len ? locator->code.at[owner].epoch : 0;
}

static size_t cache_slot(const struct locator *locator, uint64_t key)
{
	return key * 0x9E3779B97F4A7C15U >> (64 - locator->cache_bits);
}

location_id locate(struct locator *locator, task_id process, uint64_t address)
{
	task_id owner = is_kernel_address(locator, address) ? 0 : process;
	uint32_t epoch = epoch_of(locator, owner);
	if (!epoch)
		return 0;
	struct cached_location *slot = &locator->locations[cache_slot(locator, address + ((uint64_t)epoch << 24))];
	if (slot->address != address || slot->epoch != epoch)
		*slot = (struct cached_location){address, epoch, search(locator, owner, address)};
	return slot->location;
}

static bool same_stack(const struct cached_stack *a, const struct cached_stack *b)
{
	return XXH128_isEqual(a->frames, b->frames) && a->kernel_epoch == b->kernel_epoch && a->epoch == b->epoch &&
	       a->leaf == b->leaf;
}

stack_id locate_stack(struct locator *locator, task_id process, const location_id *leaf, struct frames callers)
{
	if (!(locator->profile->needs & WITH_STACKS))
		callers.depth = MIN(callers.depth, leaf ? 0 : 1);
	struct cached_stack wanted = {XXH3_128bits(callers.words, callers.depth * callers.word_size),
				      epoch_of(locator, 0), epoch_of(locator, process), leaf ? *leaf : NO_ID};
	struct cached_stack *pair =
		locator->stacks + 2 * cache_slot(locator, wanted.frames.low64 + pair_key(wanted.leaf, wanted.epoch));
	for (size_t way = 0; way < 2; way++)
		if (same_stack(&pair[way], &wanted))
			return pair[way].stack;

	locator->frames.len = 0;
	if (leaf)
		vec_push(&locator->frames, *leaf);
	for (size_t i = 0; i < callers.depth; i++)
		vec_push(&locator->frames, locate(locator, process, frame_at(callers, i) - 1));
	wanted.stack = profile_stack(locator->profile, locator->frames.at, locator->frames.len);
	pair[1] = pair[0];
	pair[0] = wanted;
	return wanted.stack;
}
