#include "importers/symbols/call_site.h"

#include "importers/cursor.h"

enum { CALL_RELATIVE = 0xE8, RELATIVE_SIZE = 5, CALL_INDIRECT = 0xFF, LONGEST_INDIRECT = 7, HIGH_REGISTER = 0x41 };

// Of `call *OPERAND` without prefixes; 0 for any other instruction. At least two bytes are there.
static size_t indirect_call_size(const uint8_t *code, size_t available)
{
	unsigned mode = code[1] >> 6, operation = code[1] >> 3 & 7, base = code[1] & 7;
	bool has_index = mode != 3 && base == 4;
	if (code[0] != CALL_INDIRECT || operation != 2 || (has_index && available < 3))
		return 0;
	base = has_index ? code[2] & 7U : base;
	size_t displacement = mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0;
	return 2U + has_index + displacement;
}

// x86 cannot be decoded backwards for certain, so this looks for a call that would end at the return address.
static size_t x86_call_size(const struct elf_file *file, uint64_t return_address)
{
	const size_t behind = LONGEST_INDIRECT + 1;
	struct bytes code = elf_file_bytes_at(file, return_address - behind);
	if (code.len < behind)
		return 0;
	const uint8_t *end = code.ptr + behind;
	uint64_t target = return_address + (uint64_t)(int32_t)load_le32(end - 4);
	if (end[-RELATIVE_SIZE] == CALL_RELATIVE && elf_file_bytes_at(file, target).len)
		return RELATIVE_SIZE;
	for (size_t size = 2; size <= LONGEST_INDIRECT; size++)
		if (indirect_call_size(end - size, size) == size)
			return size + (file->machine == EM_X86_64 && *(end - size - 1) == HIGH_REGISTER);
	return 0;
}

uint64_t call_site_start(const struct elf_file *file, uint64_t address)
{
	if (file->machine == EM_AARCH64)
		return address & ~UINT64_C(3);
	size_t size = file->machine == EM_X86_64 || file->machine == EM_386 ? x86_call_size(file, address + 1) : 0;
	return size ? address + 1 - size : address;
}
