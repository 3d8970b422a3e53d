#include "importers/symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "model/base/text.h"
#include "model/base/vec.h"
#include "model/limits.h"

struct sink {
	vec_char name;
	jmp_buf too_long;
};

// Back-references let a short symbol stand for a name of any length.
static void append(const char *part, size_t length, void *context)
{
	struct sink *sink = context;
	if (sink->name.len + length > LIMIT_DEMANGLED_BYTES)
		longjmp(sink->too_long, 1);
	vec_append(&sink->name, part, length);
}

static bool run_demanglers(const char *symbol, int options, struct sink *sink)
{
	if (setjmp(sink->too_long))
		return false;
	// Rust's older symbols are valid C++ ones too.
	if (rust_demangle_callback(symbol, options, append, sink))
		return true;
	sink->name.len = 0;
	// Without the flag, symbols of over 1,024 characters are refused for fear of a small stack.
	return cplus_demangle_v3_callback(symbol, options | DMGL_NO_RECURSE_LIMIT, append, sink);
}

static char *demangle_with(const char *symbol, int options)
{
	if (symbol[0] != '_' || !symbol[1] || !strchr("ZRG", symbol[1]))
		return NULL;
	const char *suffix = strchrnul(symbol, '@'); // a version, or @plt
	if (suffix - symbol > LIMIT_MANGLED_BYTES)
		return NULL;
	SCOPED_FREE char *stem = *suffix ? mem_printf("%.*s", (int)(suffix - symbol), symbol) : NULL;
	struct sink sink = {0};
	if (!run_demanglers(stem ? stem : symbol, options, &sink)) {
		vec_free(&sink.name);
		return NULL;
	}
	vec_append(&sink.name, suffix, strlen(suffix) + 1);
	return sink.name.at;
}

char *demangle(const char *symbol)
{
	if (symbol[0] == '?')
		return demangle_msvc(symbol);
	return demangle_with(symbol, DMGL_PARAMS | DMGL_ANSI);
}

char *demangle_without_parameters(const char *symbol)
{
	return demangle_with(symbol, DMGL_NO_OPTS);
}
