#include "importers/unwind/machine.h"

#include <elf.h>

#define NONE_4 NO_REGISTER, NO_REGISTER, NO_REGISTER, NO_REGISTER

// perf's order on x86: ax, bx, cx, dx, si, di, bp, sp, ip, flags, six segment registers, r8 to r15.
const struct machine machine_x86_64 = {
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.register_count = 17,
	.stack_pointer = 7,
	.frame_pointer = 6,
	.program_counter = 16,
	.link_register = NO_REGISTER,
	.address_mask = UINT64_MAX,
	.from_perf = {0,      3, 2, 1,  4,  5,  6,  7,  16, NO_REGISTER, NO_REGISTER, NO_REGISTER,
		      NONE_4, 8, 9, 10, 11, 12, 13, 14, 15, NO_REGISTER, NONE_4,      NONE_4},
};

const struct machine machine_i386 = {
	.elf_machine = EM_386,
	.word_size = 4,
	.register_count = 9,
	.stack_pointer = 4,
	.frame_pointer = 5,
	.program_counter = 8,
	.link_register = NO_REGISTER,
	.address_mask = UINT32_MAX,
	.from_perf = {0, 3, 1, 2, 6, 7, 5, 4, 8, NONE_4, NONE_4, NONE_4, NONE_4, NONE_4, NONE_4},
};

const struct machine machine_arm64 = {
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.register_count = 33,
	.stack_pointer = 31,
	.frame_pointer = 29,
	.program_counter = 32,
	.link_register = 30,
	.address_mask = (UINT64_C(1) << 48) - 1,
	.from_perf = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
		      17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
};
