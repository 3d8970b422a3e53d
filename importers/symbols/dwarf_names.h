#pragma once

#include "importers/symbols/dwarf_file.h"

// Adds to the job's names the files, lines and inlined calls that it needs. `addresses` has the link-time address of
// each name, or NO_ADDRESS. Only units that hold one are read.
void dwarf_describe(struct dwarf_file *debug, struct naming_job *job, const uint64_t *addresses);
