// The parts of the Visual C++ demangler. Each takes a piece of the symbol and gives it as llvm-undname spells it.
//
// The grammar nests, and so do the calls, but never deeper than LIMIT_MSVC_DEPTH. After an error every part
// gives something harmless and takes nothing more, so only loops need to check.
#pragma once

#include "model/base/arena.h"
#include "model/limits.h"

enum { MSVC_REMEMBERED = 10 };

// What a digit can repeat. Each template's arguments have their own.
struct msvc_memory {
	const char *keys[MSVC_REMEMBERED], *names[MSVC_REMEMBERED], *parameters[MSVC_REMEMBERED];
	size_t name_count, parameter_count;
};

struct msvc_parser {
	const char *next;
	bool failed;
	unsigned depth;
	struct msvc_memory memory;
	struct arena arena;
	size_t most_text; // in the arena: repeats can double a name with every few characters
};

// A declaration is `before`, the name, then `after`.
struct msvc_type {
	const char *before, *after;
	const char *convention; // of a function, which is not part of `before`
	const char *result_after; // of a function: the tail of its result's type, which follows `after`
	bool is_array, is_pointer;
	unsigned qualifiers; // not yet in `before`
};

struct msvc_symbol {
	const char *brief; // the name, with the parameters of a function
	const char *full; // with access, result and calling convention as well
	const char *last_name; // without its scopes
};

// msvc_text.c
const char *msvc_fail(struct msvc_parser *parser); // gives ""
char msvc_take(struct msvc_parser *parser);
bool msvc_eat(struct msvc_parser *parser, const char *prefix);
bool msvc_descend(struct msvc_parser *parser); // if true, take 1 off `depth` when done
int64_t msvc_number(struct msvc_parser *parser);
const char *msvc_join_all(struct msvc_parser *parser, const char *const *parts);
#define msvc_join(parser, ...) msvc_join_all(parser, (const char *const[]){__VA_ARGS__, NULL})
const char *msvc_space_after(const char *text); // " " if a word could not follow it directly, else ""

// msvc_names.c
struct msvc_name {
	const char *scopes; // each with its "::"
	const char *last;
	bool converts; // a conversion operator, which lacks its type so far
};
struct msvc_name msvc_symbol_name(struct msvc_parser *parser);
const char *msvc_type_name(struct msvc_parser *parser);

// msvc_types.c
unsigned msvc_qualifiers(struct msvc_parser *parser);
unsigned msvc_pointer_qualifiers(struct msvc_parser *parser);
const char *msvc_convention(struct msvc_parser *parser);
struct msvc_type msvc_type(struct msvc_parser *parser);
struct msvc_type msvc_function_type(struct msvc_parser *parser, bool has_this);
const char *msvc_declare(struct msvc_parser *parser, struct msvc_type type, const char *name);

// msvc.c
struct msvc_symbol msvc_symbol(struct msvc_parser *parser);
