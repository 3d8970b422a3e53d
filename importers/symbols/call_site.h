#pragma once

#include "importers/symbols/elf_file.h"

// A caller's frame has an address inside its call instruction, usually the last byte. Gives where that instruction
// begins, or the same address if no call ends there. Addresses are link-time ones.
uint64_t call_site_start(const struct elf_file *file, uint64_t address);
