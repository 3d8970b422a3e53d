// One step of unwinding: a rule says how a function's registers and stack give those of its caller.
#pragma once

#include "importers/unwind/machine.h"

// Of a DWARF expression.
struct operation {
	uint8_t code;
	uint64_t first, second;
};

struct expression {
	const struct operation *operations;
	size_t count;
};

// Nearly all saved registers lie at an offset from the frame address, and have no expression.
struct saved_register {
	uint8_t number;
	bool is_value; // the expression gives the value, not where it lies
	int32_t offset;
	const struct expression *expression;
};

enum rule_origin {
	RULE_STATED, // by call frame information, or by the known shape of a stub
	RULE_GUESSED, // the file has none for this code, so it is taken to keep a frame pointer
	RULE_GUESSED_BLINDLY, // the same, without the file
};

struct rule {
	// The frame address, which is the caller's stack pointer: a register plus an offset, or an expression.
	uint8_t base;
	int64_t offset;
	const struct expression *expression;

	enum rule_origin origin;
	uint8_t return_register; // holds the return address once the saved registers are loaded
	bool is_outermost; // there is no caller
	bool is_signal; // the "caller" was interrupted, and made no call
	bool return_is_saved; // else it is still in its register
	bool has_expressions; // among its saved registers
	uint8_t saved_count;
	struct saved_register saved[];
};

struct stack_dump {
	struct bytes bytes;
	uint64_t address; // of the first byte
	uint8_t word_size;
	bool big_endian;
};

enum step { STEP_DONE, STEP_PAST_DUMP, STEP_FAILED };

// Turns the registers into the caller's, but for the program counter, which it gives in `return_address`.
enum step rule_apply(const struct rule *rule, const struct machine *machine, const struct stack_dump *stack,
		     struct registers *registers, uint64_t *return_address);
