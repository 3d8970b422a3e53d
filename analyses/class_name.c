#include "analyses/class_name.h"

#include <ctype.h>

static bool is_word_character(char c)
{
	return isalnum((uint8_t)c) || c == '_' || c == '$';
}

// The length of the bracketed group at the start; all of the text if it does not close.
static size_t group_length(struct text text)
{
	size_t depth = 0;
	for (size_t i = 0; i < text.len; i++) {
		char c = text.ptr[i];
		if (strchr("<([{", c))
			depth++;
		else if (strchr(">)]}", c) && !(c == '>' && i && text.ptr[i - 1] == '-') && !--depth)
			return i + 1;
	}
	return text.len;
}

// Parts that the compiler adds after a function's own name.
static bool is_generated(struct text part)
{
	static const char *const starts[] = {"{",    "$_",        "'lambda", "<lambda", "<>c",  "$$Lambda", "func",
					     "isra", "constprop", "part",    "cold",    "llvm", "lto_priv", "abi0"};
	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		struct text rest = part;
		if (!text_eat(&rest, starts[i]))
			continue;
		bool is_word = isalpha((uint8_t)*starts[i]);
		if (text_starts(part, "{impl") || text_starts(part, "{{impl"))
			return false;
		if (!is_word || !rest.len || is_digit(*rest.ptr) || *rest.ptr == '.')
			return true;
	}
	uint64_t hash;
	return text_eat(&part, "h") && part.len == 16 && text_take_hex(&part, &hash) && !part.len;
}

// `<Type as Trait>::method` and `<Type>::method`.
static struct text rust_self_type(struct text name)
{
	struct text inside = {name.ptr + 1, MAX(group_length(name), 2) - 2};
	for (struct text rest = inside; rest.len;
	     rest = text_skip(rest, strchr("<([", *rest.ptr) ? group_length(rest) : 1))
		if (text_starts(rest, " as "))
			return text_between(inside.ptr, rest.ptr);
	return inside;
}

static size_t separator_length(struct text rest, bool dotted)
{
	if (text_starts(rest, "::") || text_starts(rest, "->"))
		return 2;
	return *rest.ptr == '#' || (dotted && *rest.ptr == '.');
}

// JVM perf maps write `Ljava/util/Map;::get`.
static struct text without_descriptor(struct text class)
{
	return text_starts(class, "L") && text_ends(class, ";") ? (struct text){class.ptr + 1, class.len - 2} : class;
}

struct text class_of(struct text name)
{
	if (text_starts(name, "<") && text_starts(text_skip(name, group_length(name)), "::"))
		return rust_self_type(name);
	if (text_find(name, "+0x"))
		return (struct text){name.ptr, 0};

	bool dotted = !text_find(name, "::"), at_part = true;
	const char *start = name.ptr, *class_end = start;
	for (struct text rest = name; rest.len;) {
		size_t separator = separator_length(rest, dotted), step = 1;
		struct text after_word = text_skip(rest, strlen("operator"));
		if (at_part && text_starts(rest, "operator") &&
		    (!after_word.len || !is_word_character(*after_word.ptr)))
			break;
		if (separator) {
			struct text next = text_skip(rest, separator);
			if (is_generated(next) && text_starts(next, "<>c"))
				class_end = rest.ptr;
			if (is_generated(next))
				break;
			// Rust's `method::<T>` and .NET's `Type..ctor` add no level.
			if (!at_part && !(text_starts(next, "<") && !dotted))
				class_end = rest.ptr;
			step = separator;
		} else if (*rest.ptr == '@' ||
			   (*rest.ptr == '(' && !at_part && !text_ends(text_between(start, rest.ptr), "decltype "))) {
			break; // a symbol's version, or the parameters; what follows those is local to the function
		} else if (strchr("<([{", *rest.ptr)) {
			step = group_length(rest);
		} else if (*rest.ptr == ' ') {
			// What came before is a return type, unless a path or a note follows, as in JIT names.
			struct text next = text_skip(rest, 1);
			if (!text_find(next, "(") || text_starts(next, "[") || text_starts(next, "/"))
				break;
			start = class_end = next.ptr;
		}
		at_part = separator || *rest.ptr == ' ';
		rest = text_skip(rest, step);
	}
	return without_descriptor(text_between(start, class_end));
}
