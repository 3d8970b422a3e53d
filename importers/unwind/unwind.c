#include "importers/unwind/unwind.h"

static const struct rule *look_up(struct unwinder *unwinder, const struct thread_state *thread, uint64_t address)
{
	pthread_mutex_lock(&unwinder->lock);
	const struct mapping *map = address_space_find(thread->space, address);
	const struct rule *rule =
		map ? rule_book_find(&unwinder->book, thread->machine, map->module, address - map->bias) : NULL;
	pthread_mutex_unlock(&unwinder->lock);
	return rule;
}

static inline const struct rule *rule_at(struct unwinder *unwinder, struct rule_cache *cache,
					 const struct thread_state *thread, uint64_t address)
{
	uint64_t version = pair_key(thread->machine->elf_machine, thread->space_version);
	struct cached_rule *slot = &cache->slots[(address + version) * 0x9E3779B97F4A7C15U >> (64 - RULE_CACHE_BITS)];
	if (slot->address != address || slot->version != version)
		*slot = (struct cached_rule){address, version, look_up(unwinder, thread, address)};
	return slot->rule;
}

// Code that keeps a frame pointer clears it in the outermost frame. Other code may hold 0 there by chance.
static bool ends_frame_chain(const struct rule *rule, const struct thread_state *thread, bool came_by_chain)
{
	const struct registers *registers = &thread->registers;
	uint8_t pointer = thread->machine->frame_pointer;
	bool trusted = rule->origin == RULE_GUESSED || (rule->origin == RULE_GUESSED_BLINDLY && came_by_chain);
	return trusted && register_is_known(registers, pointer) && !registers->value[pointer];
}

// Reading past the dump means that it was too small only if the stack goes on, and the rule can be believed.
static enum unwind_end end_past_dump(const struct rule *rule, const struct thread_state *thread, bool came_by_chain)
{
	bool believed = rule->origin == RULE_STATED || came_by_chain;
	return believed && !thread->stack_is_whole ? UNWIND_TRUNCATED : UNWIND_BROKEN;
}

enum unwind_end unwind_callers(struct unwinder *unwinder, struct rule_cache *cache, struct thread_state *thread,
			       vec_u64 *calls)
{
	const struct machine *machine = thread->machine;
	struct registers *registers = &thread->registers;
	if (!register_is_known(registers, machine->stack_pointer))
		return UNWIND_BROKEN;
	const struct stack_dump stack = {thread->stack, registers->value[machine->stack_pointer], machine->word_size,
					 thread->big_endian};
	const struct rule *rule = rule_at(unwinder, cache, thread, registers->value[machine->program_counter]);
	// An interrupted function, unlike one that has made a call, may have nothing on the stack yet.
	for (bool interrupted = true, came_by_chain = false; rule;) {
		if (rule->is_outermost || ends_frame_chain(rule, thread, came_by_chain))
			return UNWOUND;
		uint64_t floor = registers->value[machine->stack_pointer], return_address;
		if (floor - stack.address > stack.bytes.len)
			return end_past_dump(rule, thread, came_by_chain);
		if (!rule->return_is_saved && (!interrupted || machine->link_register == NO_REGISTER))
			return UNWIND_BROKEN;
		enum step step = rule_apply(rule, machine, &stack, registers, &return_address);
		if (step != STEP_DONE)
			return step == STEP_PAST_DUMP ? end_past_dump(rule, thread, came_by_chain) : UNWIND_BROKEN;
		// The stack pointer must rise, so every walk ends.
		uint64_t least_rise = interrupted && !rule->is_signal ? 0 : machine->word_size;
		if (!register_is_known(registers, machine->stack_pointer) || floor + least_rise < floor ||
		    registers->value[machine->stack_pointer] < floor + least_rise)
			return UNWIND_BROKEN;
		if (!return_address)
			return rule->origin == RULE_STATED || came_by_chain ? UNWOUND : UNWIND_BROKEN;

		register_set(registers, machine->program_counter, return_address);
		interrupted = rule->is_signal;
		came_by_chain = rule->origin != RULE_STATED;
		uint64_t call = interrupted ? return_address : return_address - 1;
		rule = rule_at(unwinder, cache, thread, call);
		// A handler's return address is the start of the code that ends the signal: nothing called from there.
		if (rule)
			vec_push(calls, rule->is_signal ? return_address : call);
	}
	return UNWIND_BROKEN;
}

bool unwind_returns_by_register(struct unwinder *unwinder, struct rule_cache *cache, const struct thread_state *thread)
{
	const struct rule *rule =
		rule_at(unwinder, cache, thread, thread->registers.value[thread->machine->program_counter]);
	return rule && !rule->is_outermost && !rule->return_is_saved;
}

void unwinder_deinit(struct unwinder *unwinder)
{
	rule_book_deinit(&unwinder->book);
}
