#include "importers/symbols/demangle.h"

#include <libiberty/demangle.h>

#pragma weak demangle_msvc

char *demangle(const char *symbol)
{
	char *(*volatile msvc)(const char *) = demangle_msvc;
	if (symbol[0] == '?')
		return msvc ? msvc(symbol) : NULL;
	return symbol[0] == '_' ? cplus_demangle(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_AUTO) : NULL;
}
