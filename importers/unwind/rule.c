#include "importers/unwind/rule.h"

#include <dwarf.h>

#include "importers/cursor.h"

enum { MOST_OPERANDS = 16 };

static inline enum step read_word(const struct stack_dump *stack, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - stack->address;
	if (offset >= stack->bytes.len || stack->bytes.len - offset < stack->word_size)
		return address < stack->address ? STEP_FAILED : STEP_PAST_DUMP;
	const uint8_t *at = stack->bytes.ptr + offset;
	*value = stack->word_size == 8 ? load_u64(at, stack->big_endian) : load_u32(at, stack->big_endian);
	return STEP_DONE;
}

struct evaluation {
	const struct stack_dump *stack;
	const struct registers *registers;
	uint64_t frame_address;
	uint64_t operands[MOST_OPERANDS];
	size_t count;
	enum step outcome;
};

static void push(struct evaluation *e, uint64_t value)
{
	if (e->count < MOST_OPERANDS)
		e->operands[e->count++] = e->stack->word_size == 8 ? value : (uint32_t)value;
	else
		e->outcome = STEP_FAILED;
}

static uint64_t pop(struct evaluation *e)
{
	if (e->count)
		return e->operands[--e->count];
	e->outcome = STEP_FAILED;
	return 0;
}

static void push_register(struct evaluation *e, uint64_t number, uint64_t offset)
{
	if (register_is_known(e->registers, number))
		push(e, e->registers->value[number] + offset);
	else
		e->outcome = STEP_FAILED;
}

static bool combine(uint8_t code, uint64_t left, uint64_t right, uint64_t *result)
{
	const struct {
		uint8_t code;
		uint64_t value;
	} results[] = {
		{DW_OP_plus, left + right},
		{DW_OP_minus, left - right},
		{DW_OP_mul, left * right},
		{DW_OP_and, left & right},
		{DW_OP_or, left | right},
		{DW_OP_xor, left ^ right},
		{DW_OP_shl, right < 64 ? left << right : 0},
		{DW_OP_shr, right < 64 ? left >> right : 0},
		{DW_OP_eq, left == right},
		{DW_OP_ne, left != right},
		{DW_OP_ge, (int64_t)left >= (int64_t)right},
		{DW_OP_gt, (int64_t)left > (int64_t)right},
		{DW_OP_le, (int64_t)left <= (int64_t)right},
		{DW_OP_lt, (int64_t)left < (int64_t)right},
	};
	for (size_t i = 0; i < COUNT_OF(results); i++) {
		if (results[i].code == code) {
			*result = results[i].value;
			return true;
		}
	}
	return false;
}

// Jumps are left out: compilers emit none in call frame information, and without them nothing can loop.
static void perform(struct evaluation *e, const struct operation *operation)
{
	uint8_t code = operation->code;
	uint64_t value = 0;
	if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
		push(e, code - (unsigned)DW_OP_lit0);
	} else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
		push(e, operation->first);
	} else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
		push_register(e, code - (unsigned)DW_OP_breg0, operation->first);
	} else if (code == DW_OP_bregx || code == DW_OP_regx) {
		push_register(e, operation->first, code == DW_OP_bregx ? operation->second : 0);
	} else if (code == DW_OP_call_frame_cfa) {
		push(e, e->frame_address);
	} else if (code == DW_OP_plus_uconst) {
		push(e, pop(e) + operation->first);
	} else if (code == DW_OP_deref) {
		e->outcome = e->count ? read_word(e->stack, pop(e), &value) : STEP_FAILED;
		push(e, value);
	} else if (code == DW_OP_dup) {
		value = pop(e);
		push(e, value);
		push(e, value);
	} else if (code == DW_OP_drop) {
		pop(e);
	} else if (code != DW_OP_nop && code != DW_OP_stack_value) {
		uint64_t right = pop(e), left = pop(e);
		if (!combine(code, left, right, &value))
			e->outcome = STEP_FAILED;
		push(e, value);
	}
}

struct outcome {
	enum step step;
	uint64_t value;
};

__attribute__((cold)) static struct outcome evaluate(const struct expression *expression, struct stack_dump stack,
						     const struct registers *registers, uint64_t frame_address)
{
	struct evaluation e = {&stack, registers, frame_address};
	for (size_t i = 0; i < expression->count && e.outcome == STEP_DONE; i++)
		perform(&e, &expression->operations[i]);
	uint64_t value = e.outcome == STEP_DONE ? pop(&e) : 0;
	return (struct outcome){e.outcome, value};
}

static struct outcome find_frame_address(const struct rule *rule, const struct stack_dump *stack,
					 const struct registers *registers)
{
	if (rule->expression)
		return evaluate(rule->expression, *stack, registers, 0);
	if (!register_is_known(registers, rule->base))
		return (struct outcome){STEP_FAILED};
	return (struct outcome){STEP_DONE, registers->value[rule->base] + (uint64_t)rule->offset};
}

static inline enum step load_saved(const struct saved_register *saved, const struct stack_dump *stack,
				   const struct registers *registers, uint64_t frame_address, uint64_t *value)
{
	*value = frame_address + (uint64_t)(int64_t)saved->offset;
	if (saved->expression) {
		struct outcome result = evaluate(saved->expression, *stack, registers, frame_address);
		*value = result.value;
		if (result.step != STEP_DONE)
			return result.step;
	}
	if (saved->is_value)
		return STEP_DONE;
	// Compilers do not say when an epilogue has popped a register. Its slot is then below the stack pointer.
	if (*value < stack->address && register_is_known(registers, saved->number)) {
		*value = registers->value[saved->number];
		return STEP_DONE;
	}
	return read_word(stack, *value, value);
}

enum step rule_apply(const struct rule *rule, const struct machine *machine, const struct stack_dump *stack,
		     struct registers *registers, uint64_t *return_address)
{
	struct outcome frame = find_frame_address(rule, stack, registers);
	if (frame.step != STEP_DONE)
		return frame.step;
	// An expression must see the registers as they were.
	struct registers copy;
	const struct registers *before = rule->has_expressions ? memcpy(&copy, registers, sizeof copy) : registers;
	register_set(registers, machine->stack_pointer, frame.value);
	const struct stack_dump dump = *stack;
	uint64_t known = registers->known;
	for (const struct saved_register *saved = rule->saved, *end = saved + rule->saved_count; saved < end; saved++) {
		uint64_t value, bit = UINT64_C(1) << saved->number;
		enum step step = load_saved(saved, &dump, before, frame.value, &value);
		if (step != STEP_DONE && saved->number == rule->return_register)
			return step;
		registers->value[saved->number] = value;
		known = step == STEP_DONE ? known | bit : known & ~bit;
	}
	registers->known = known;
	if (!register_is_known(registers, rule->return_register))
		return STEP_FAILED;
	*return_address = registers->value[rule->return_register] & machine->address_mask;
	return STEP_DONE;
}
