#pragma once

#include "importers/symbols/symbol_table.h"

// Adds a symbol without a name for each function that .eh_frame describes. Stripping leaves that section in place.
void symbol_table_add_frames(struct symbol_table *table, struct elf_file *binary);
