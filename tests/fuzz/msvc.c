// Each line is one Visual C++ symbol.
#include "importers/symbols/demangle.h"
#include "model/base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (struct text rest = {(const char *)data, size}; rest.len;) {
		struct text line = text_cut(&rest, '\n');
		SCOPED_FREE char *symbol = mem_printf("%.*s", (int)line.len, line.ptr);
		free(demangle_msvc(symbol));
	}
	return 0;
}
