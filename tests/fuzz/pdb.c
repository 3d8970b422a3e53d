#include "importers/symbols/pdb/pdb.h"

#include "tests/fuzz/windows_module.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *flaw;
	struct bytes file = {data, size};
	struct pdb *pdb = pdb_open(file, &flaw);
	if (pdb)
		name_with_attachment(file, "app.pdb", pdb_identity(pdb), (struct module){0});
	pdb_close(pdb);
	return 0;
}
