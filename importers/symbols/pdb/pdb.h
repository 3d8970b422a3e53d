// Reads the program databases of Windows linkers. Addresses are offsets from the image base.
#pragma once

#include "importers/symbols/naming.h"
#include "importers/symbols/pe_image.h"

// Reads no more than the identity. Gives NULL and sets `flaw`, such as "is not a PDB", if that fails. The file must
// outlive the result.
struct pdb *pdb_open(struct bytes file, const char **flaw);
void pdb_close(struct pdb *pdb);
const char *pdb_identity(const struct pdb *pdb);

// Names those of the job's addresses that lie in procedures, with files, lines and inlined calls as the profile needs.
// Gives NULL, or a flaw; the job's names are then not to be trusted.
const char *pdb_name_procedures(struct pdb *pdb, struct naming_job *job);

// After that: the public symbol that the code at an address may belong to.
bool pdb_find_public(struct pdb *pdb, uint32_t address, struct landmark *found);
// Whether the image was rearranged after linking, so that its functions lie in scattered pieces.
bool pdb_is_rearranged(const struct pdb *pdb);
