#include "analyses/compare/stable_name.h"

#include <ctype.h>

static size_t span(struct text text, const char *characters)
{
	size_t length = 0;
	while (length < text.len && text.ptr[length] && strchr(characters, text.ptr[length]))
		length++;
	return length;
}

#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"

static bool eat_run(struct text *rest, const char *characters, size_t least)
{
	size_t length = span(*rest, characters);
	if (length >= least)
		*rest = text_skip(*rest, length);
	return length >= least;
}

static bool at_end_of_name(struct text rest)
{
	return !rest.len || strchr("'@ ", *rest.ptr);
}

// Such as .isra.0.cold. The whole run must end the name: in Go and Java, `pkg.part` is a function.
static bool eat_clone_suffixes(struct text *rest)
{
	static const char *const numbered[] = {".isra.", ".part.",   ".constprop.",  ".cold.",        ".lto_priv.",
					       ".llvm.", ".__uniq.", ".localalias.", ".specialized.", ".clone."};
	struct text after = *rest;
	for (bool more = true; more;) {
		more = false;
		for (size_t i = 0; i < COUNT_OF(numbered) && !more; i++) {
			struct text trial = after;
			more = text_eat(&trial, numbered[i]) && eat_run(&trial, DIGITS "ABCDEF", 1);
			after = more ? trial : after;
		}
		more = more || text_eat(&after, ".cold") || text_eat(&after, ".localalias");
	}
	bool found = after.len < rest->len && (at_end_of_name(after) || strchr("])", *after.ptr));
	*rest = found ? after : *rest;
	return found;
}

// Each of these gives true if it took something to be dropped from `rest`. `kept` is what came before.
static bool eat_clone(struct text kept, struct text *rest)
{
	struct text after = *rest;
	bool wrapped = text_eat(&after, " [clone ") || text_eat(&after, " (");
	if (!kept.len || !eat_clone_suffixes(&after) || (wrapped && !text_eat(&after, "]") && !text_eat(&after, ")")))
		return false;
	*rest = after;
	return true;
}

static bool eat_hash(struct text kept, struct text *rest)
{
	struct text after = *rest;
	bool legacy = text_eat(&after, "::h") && span(after, HEX_DIGITS) == 16 && eat_run(&after, HEX_DIGITS, 16);
	bool of_crate = !legacy && kept.len && isalnum((uint8_t)kept.ptr[kept.len - 1]) && text_eat(&after, "[") &&
			eat_run(&after, HEX_DIGITS, 12) && text_eat(&after, "]");
	*rest = legacy || of_crate ? after : *rest;
	return legacy || of_crate;
}

// @GLIBC_2.2.5 and @@Base, but not @plt, nor VTune's func@0x1234.
static bool eat_symbol_version(struct text kept, struct text *rest)
{
	struct text after = *rest;
	bool twice = text_starts(after, "@@");
	if (!kept.len || *kept.ptr == '?' || !eat_run(&after, "@", 1) || !after.len ||
	    !(twice || isupper((uint8_t)*after.ptr)))
		return false;
	while (after.len && (isalnum((uint8_t)*after.ptr) || *after.ptr == '_' || *after.ptr == '.'))
		after = text_skip(after, 1);
	*rest = at_end_of_name(after) ? after : *rest;
	return at_end_of_name(after);
}

static bool eat_recursion_level(struct text kept, struct text *rest)
{
	struct text after = *rest;
	if (!kept.len || !text_eat(&after, "'") || !eat_run(&after, DIGITS, 1) || (after.len && *after.ptr != '\''))
		return false;
	*rest = after;
	return true;
}

// {lambda(int)#2} and {closure#0}; clang's $_3 and 'lambda1'; <lambda_1>; Java's lambda$main$0 and $$Lambda$12/0x1f.
static bool eat_lambda_number(struct text kept, struct text *rest)
{
	struct text after = *rest;
	bool found;
	if (text_eat(&after, "#"))
		found = eat_run(&after, DIGITS, 1) && text_starts(after, "}");
	else if (text_ends(kept, "<lambda_"))
		found = eat_run(&after, HEX_DIGITS, 1);
	else if (text_ends(kept, "$$Lambda"))
		found = eat_run(&after, HEX_DIGITS "$/x", 1);
	else if (text_ends(kept, "$"))
		found = text_find(text_skip(kept, kept.len - MIN(kept.len, 200)), "lambda$") &&
			eat_run(&after, DIGITS, 1);
	else
		found = (text_ends(kept, "$_") || text_ends(kept, "'lambda") || text_ends(kept, ".func")) &&
			eat_run(&after, DIGITS, 1);
	*rest = found ? after : *rest;
	return found;
}

struct text stable_function_name(struct text name, vec_char *buffer)
{
	buffer->len = 0;
	vec_reserve(buffer, name.len + 1);
	while (name.len) {
		struct text kept = {buffer->at, buffer->len};
		bool may_drop = !isalpha((uint8_t)*name.ptr) || text_ends(kept, "_");
		if (may_drop && (eat_clone(kept, &name) || eat_hash(kept, &name) || eat_symbol_version(kept, &name) ||
				 eat_recursion_level(kept, &name) || eat_lambda_number(kept, &name)))
			continue;
		buffer->at[buffer->len++] = *name.ptr;
		name = text_skip(name, 1);
	}
	return (struct text){buffer->at, buffer->len};
}

bool is_recursion_level(struct text name)
{
	const char *mark = name.len ? memrchr(name.ptr, '\'', name.len) : NULL;
	struct text rest = text_between(mark ? mark : name.ptr, name.ptr + name.len);
	return mark && eat_recursion_level(text_between(name.ptr, mark), &rest);
}

struct text stable_module_name(struct text name, vec_char *buffer)
{
	buffer->len = 0;
	const char *so = text_find(name, ".so");
	struct text stem = name, ending = text_of("");
	if (so &&
	    span(text_between(so + 3, name.ptr + name.len), DIGITS ".") == name.len - (size_t)(so + 3 - name.ptr)) {
		stem = text_between(name.ptr, so);
		ending = text_of(".so");
	} else if (text_starts(name, "perf-") && text_ends(name, ".map")) {
		stem.len -= strlen(".map");
		ending = text_of(".map");
	}
	// libc-2.31.so, libstd-0123456789abcdef.so, jitted-12-3.so
	for (const char *dash; ending.len && stem.len && (dash = memrchr(stem.ptr, '-', stem.len));) {
		struct text tail = text_between(dash + 1, stem.ptr + stem.len);
		if (span(tail, DIGITS ".") != tail.len && !(tail.len == 16 && span(tail, HEX_DIGITS) == tail.len))
			break;
		stem = text_between(stem.ptr, dash);
	}
	vec_append(buffer, stem.ptr, stem.len);
	vec_append(buffer, ending.ptr, ending.len);
	return (struct text){buffer->at, buffer->len};
}
