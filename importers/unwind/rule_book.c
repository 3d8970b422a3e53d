#include "importers/unwind/rule_book.h"

#include <dwarf.h>

#include "importers/cursor.h"
#include "importers/symbols/dwarf_file.h"

enum { MOST_OPERATIONS = 64, PLT_ENTRY_SIZE = 16 };

struct module_rules {
	const struct machine *machine;
	struct module_rules *next; // for another machine: 32-bit and 64-bit processes both have a [vdso]
	struct elf_pair files;
	Dwarf_CFI *eh_frame;
	struct dwarf_handle debug; // opened only if .eh_frame leaves an address out
	bool debug_tried;
	struct map by_address; // pointers to rules
	const struct rule *guess;
};

static struct rule *rule_create(struct arena *arena, const struct rule *head, const struct saved_register *saved,
				size_t count)
{
	struct rule *rule = arena_array(arena, 1, sizeof *rule + count * sizeof *saved);
	*rule = *head;
	for (size_t i = 0; i < count; i++) {
		rule->saved[rule->saved_count++] = saved[i];
		rule->return_is_saved |= saved[i].number == rule->return_register;
		rule->has_expressions |= saved[i].expression != NULL;
	}
	return rule;
}

// --- Rules from call frame information

// One that is too long is left empty, and so fails.
static const struct expression *copy_expression(struct arena *arena, const Dwarf_Op *from, size_t count)
{
	count = count <= MOST_OPERATIONS ? count : 0;
	struct operation *operations = arena_array(arena, count + 1, sizeof *operations);
	for (size_t i = 0; i < count; i++)
		operations[i] = (struct operation){from[i].atom, from[i].number, from[i].number2};
	struct expression *expression = arena_array(arena, 1, sizeof *expression);
	*expression = (struct expression){operations, count};
	return expression;
}

static struct saved_register reduce_saved(struct arena *arena, uint8_t number, const Dwarf_Op *operations, size_t count)
{
	struct saved_register saved = {.number = number, .is_value = operations[count - 1].atom == DW_OP_stack_value};
	size_t steps = count - saved.is_value;
	bool at_offset = operations[0].atom == DW_OP_call_frame_cfa &&
			 (steps == 1 || (steps == 2 && operations[1].atom == DW_OP_plus_uconst));
	if (at_offset)
		saved.offset = steps == 2 ? (int32_t)operations[1].number : 0;
	else
		saved.expression = copy_expression(arena, operations, count);
	saved.is_value |= operations[0].atom == DW_OP_regx;
	return saved;
}

static const struct rule *reduce_row(struct arena *arena, const struct machine *machine, Dwarf_Frame *row)
{
	struct rule rule = {.origin = RULE_STATED};
	int return_register = dwarf_frame_info(row, NULL, NULL, &rule.is_signal);
	Dwarf_Op *operations, room[3];
	size_t count;
	if (return_register < 0 || return_register >= machine->register_count ||
	    dwarf_frame_cfa(row, &operations, &count) || !count)
		return NULL;
	rule.return_register = (uint8_t)return_register;
	if (count == 1 && operations->atom == DW_OP_bregx && operations->number < machine->register_count) {
		rule.base = (uint8_t)operations->number;
		rule.offset = (int64_t)operations->number2;
	} else {
		rule.expression = copy_expression(arena, operations, count);
	}

	// libdw calls a register that the row does not mention undefined, so only the return address is taken to be.
	struct saved_register saved[MOST_REGISTERS];
	size_t saved_count = 0;
	for (uint8_t number = 0; number < machine->register_count; number++) {
		if (dwarf_frame_register(row, number, room, &operations, &count))
			return NULL;
		rule.is_outermost |= number == return_register && !count && operations;
		if (!count)
			continue;
		struct saved_register one = reduce_saved(arena, number, operations, count);
		if (number != machine->stack_pointer || one.expression || one.offset || !one.is_value)
			saved[saved_count++] = one;
	}
	return rule_create(arena, &rule, saved, saved_count);
}

static const struct rule *rule_in(struct arena *arena, const struct machine *machine, Dwarf_CFI *table,
				  uint64_t address)
{
	SCOPED_FREE Dwarf_Frame *row = NULL;
	return table && !dwarf_cfi_addrframe(table, address, &row) ? reduce_row(arena, machine, row) : NULL;
}

static Dwarf_CFI *debug_frame_of(struct module_rules *rules)
{
	if (!rules->debug_tried)
		rules->debug = dwarf_handle_open(elf_pair_holder(&rules->files, ".debug_frame"), "*debug_frame");
	rules->debug_tried = true;
	return rules->debug.dwarf ? dwarf_getcfi(rules->debug.dwarf) : NULL;
}

// --- Rules for code that has none

static uint8_t return_register_of(const struct machine *machine)
{
	return machine->link_register == NO_REGISTER ? machine->program_counter : machine->link_register;
}

// The frame pointer points at the caller's, and the return address lies above that.
static const struct rule *frame_pointer_rule(struct arena *arena, const struct machine *machine,
					     enum rule_origin origin)
{
	int word = machine->word_size;
	struct rule rule = {machine->frame_pointer, 2 * word, .origin = origin,
			    .return_register = return_register_of(machine)};
	const struct saved_register saved[] = {{machine->frame_pointer, .offset = -2 * word},
					       {rule.return_register, .offset = -word}};
	return rule_create(arena, &rule, saved, COUNT_OF(saved));
}

// Code that has pushed so many words since it was called, and has changed nothing else.
static const struct rule *stub_rule(struct arena *arena, const struct machine *machine, int pushed)
{
	struct rule rule = {machine->stack_pointer, .return_register = return_register_of(machine)};
	if (machine->link_register != NO_REGISTER)
		return rule_create(arena, &rule, NULL, 0);
	rule.offset = (pushed + 1) * machine->word_size;
	return rule_create(arena, &rule, &(struct saved_register){rule.return_register, .offset = -machine->word_size},
			   1);
}

// lld describes no PLT, and no linker does on arm64. On x86 an entry that is not yet bound pushes a number after its
// first jump, and goes on to the first entry, which pushes another.
static const struct rule *plt_rule(struct arena *arena, const struct machine *machine, const struct elf_file *file,
				   uint64_t address)
{
	static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const struct elf_section *section = elf_file_section(file, names[i]);
		uint64_t offset = section ? address - section->header.sh_addr : 0;
		if (!section || offset >= section->header.sh_size)
			continue;
		int pushed = offset < PLT_ENTRY_SIZE ? 1 + (offset >= 6) : offset % PLT_ENTRY_SIZE >= 11;
		return stub_rule(arena, machine, i ? 0 : pushed);
	}
	return NULL;
}

// Code that ends a signal handler and has no call frame information. The interrupted registers lie on the stack.
static const struct signal_return {
	const struct machine *machine;
	struct text code;
	int context; // where they begin
	uint8_t slots[9]; // on i386, each register's place among them
} signal_returns[] = {
	{&machine_arm64, {"\x68\x11\x80\xD2\x01\0\0\xD4", 8}, 312}, // mov x8, #139; svc #0
	{&machine_i386, {"\x58\xB8\x77\0\0\0\xCD\x80", 8}, 4, {11, 10, 9, 8, 7, 6, 5, 4, 14}}, // sigreturn
	{&machine_i386, {"\xB8\xAD\0\0\0\xCD\x80", 7}, 160, {11, 10, 9, 8, 7, 6, 5, 4, 14}}, // rt_sigreturn
};

static const struct rule *signal_return_rule(struct arena *arena, const struct machine *machine,
					     const struct elf_file *file, uint64_t address)
{
	// On arm64 a sample may also fall on the first instruction itself.
	struct bytes code =
		elf_file_bytes_at(file, machine == &machine_arm64 ? (address + 1) & ~UINT64_C(3) : address + 1);
	for (const struct signal_return *known = signal_returns; known < signal_returns + COUNT_OF(signal_returns);
	     known++) {
		if (known->machine != machine || code.len < known->code.len ||
		    memcmp(code.ptr, known->code.ptr, known->code.len))
			continue;
		struct saved_register saved[MOST_REGISTERS];
		for (uint8_t number = 0; number < machine->register_count; number++) {
			int slot = machine == &machine_i386 ? known->slots[number] : number;
			saved[number] =
				(struct saved_register){number, .offset = known->context + machine->word_size * slot};
		}
		struct rule rule = {machine->stack_pointer, .return_register = machine->program_counter,
				    .is_signal = true};
		return rule_create(arena, &rule, saved, machine->register_count);
	}
	return NULL;
}

// The dynamic loader's entry point has no call frame information, and no caller.
static const struct rule *entry_rule(struct arena *arena, const struct elf_file *file, uint64_t address)
{
	enum { ENTRY_CODE_SIZE = 96 };
	GElf_Ehdr header;
	if (!gelf_getehdr(file->elf, &header) || address - header.e_entry >= ENTRY_CODE_SIZE ||
	    !text_starts(text_base_name(text_of(file->path)), "ld"))
		return NULL;
	return rule_create(arena, &(struct rule){.is_outermost = true}, NULL, 0);
}

// --- The book

static struct module_rules *open_module(struct rule_book *book, const struct machine *machine, module_id id)
{
	struct module_rules *rules = arena_array(&book->arena, 1, sizeof *rules);
	const struct module *module = &book->profile->modules.at[id];
	const struct elf_search search = {book->profile, module, book->want, book->capture_path};
	if (module->kind == MODULE_ELF || module->kind == MODULE_VDSO)
		elf_pair_find(&search, &rules->files);
	const struct elf_file *file = elf_pair_layout(&rules->files);
	if (file && file->machine != machine->elf_machine)
		elf_pair_deinit(&rules->files);
	if (rules->files.binary)
		rules->eh_frame = dwarf_getcfi_elf(rules->files.binary->elf);
	rules->machine = machine;
	bool blind = !rules->files.binary && module->kind != MODULE_JIT;
	rules->guess = frame_pointer_rule(&book->arena, machine, blind ? RULE_GUESSED_BLINDLY : RULE_GUESSED);
	return rules;
}

static const struct rule *work_out(struct arena *arena, struct module_rules *rules, uint64_t offset)
{
	const struct machine *machine = rules->machine;
	const struct elf_file *file = elf_pair_layout(&rules->files);
	uint64_t address;
	if (!elf_file_address(file, offset, &address))
		return rules->guess;
	const struct rule *rule = signal_return_rule(arena, machine, file, address);
	rule = rule ? rule : rule_in(arena, machine, rules->eh_frame, address);
	rule = rule ? rule : plt_rule(arena, machine, file, address);
	rule = rule ? rule : rule_in(arena, machine, debug_frame_of(rules), address);
	rule = rule ? rule : entry_rule(arena, file, address);
	return rule ? rule : rules->guess;
}

const struct rule *rule_book_find(struct rule_book *book, const struct machine *machine, module_id module,
				  uint64_t address)
{
	if (book->profile->modules.at[module].kind == MODULE_NAMED)
		return NULL;
	vec_extend(&book->modules, (size_t)module + 1);
	struct module_rules **slot = &book->modules.at[module];
	while (*slot && (*slot)->machine != machine)
		slot = &(*slot)->next;
	struct module_rules *rules = *slot = *slot ? *slot : open_module(book, machine, module);
	if (!elf_pair_layout(&rules->files))
		return rules->guess;
	uint64_t *known = map_at(&rules->by_address, address);
	if (!*known)
		*known = (uintptr_t)work_out(&book->arena, rules, address);
	return (const struct rule *)(uintptr_t)*known;
}

void rule_book_deinit(struct rule_book *book)
{
	VEC_EACH(first, &book->modules) {
		for (struct module_rules *rules = *first; rules; rules = rules->next) {
			dwarf_cfi_end(rules->eh_frame);
			dwarf_handle_close(&rules->debug);
			elf_pair_deinit(&rules->files);
			map_deinit(&rules->by_address);
		}
	}
	vec_free(&book->modules);
	arena_deinit(&book->arena);
}
