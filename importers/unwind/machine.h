// What unwinding must know of a processor. Registers go by their DWARF numbers.
#pragma once

#include "model/base/text.h"

enum { MOST_REGISTERS = 33, NO_REGISTER = 255 };

struct machine {
	uint16_t elf_machine;
	uint8_t word_size;
	uint8_t register_count;
	uint8_t stack_pointer, frame_pointer, program_counter;
	uint8_t link_register; // NO_REGISTER where a call pushes its return address
	uint64_t address_mask; // clears what is no part of a return address, such as a pointer authentication code
	uint8_t from_perf[MOST_REGISTERS]; // by perf's number for the register
};

extern const struct machine machine_x86_64, machine_i386, machine_arm64;

struct registers {
	uint64_t known; // a bit for each
	uint64_t value[MOST_REGISTERS];
};

static inline bool register_is_known(const struct registers *registers, uint64_t number)
{
	return number < MOST_REGISTERS && registers->known >> number & 1;
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->value[number] = value;
	registers->known |= UINT64_C(1) << number;
}
