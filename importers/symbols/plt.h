// The stubs through which a binary calls into other modules. They have no symbols of their own.
#pragma once

#include "importers/symbols/symbol_table.h"

bool is_in_plt(const struct elf_file *binary, uint64_t address);
// Adds a symbol NAME@plt for each stub. `functions` names the targets that are chosen at load time, as memcpy's is.
void symbol_table_add_stubs(struct symbol_table *table, struct elf_file *binary, struct symbol_table *functions);
