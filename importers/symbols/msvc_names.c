// Names in Visual C++ symbols: scopes, templates and operators.
#include <inttypes.h>

#include "importers/symbols/msvc.h"

enum { CODES = 36 }; // 0 to 9, then A to Z

// After `?`, after `?_` and after `?__`. Constructors, destructors and conversions are not listed.
// clang-format off
static const char *const special_names[3][CODES] = {
	{
		[2] = "operator new", "operator delete", "operator=", "operator>>", "operator<<", "operator!", "operator==",
		"operator!=", "operator[]", NULL, "operator->", "operator*", "operator++", "operator--", "operator-",
		"operator+", "operator&", "operator->*", "operator/", "operator%", "operator<", "operator<=", "operator>",
		"operator>=", "operator,", "operator()", "operator~", "operator^", "operator|", "operator&&",
		"operator||", "operator*=", "operator+=", "operator-=",
	},
	{
		"operator/=", "operator%=", "operator>>=", "operator<<=", "operator&=", "operator|=", "operator^=",
		"`vftable'", "`vbtable'", "`vcall'",
		[13] = "`vbase dtor'", "`vector deleting dtor'", "`default ctor closure'", "`scalar deleting dtor'",
		"`vector ctor iterator'", "`vector dtor iterator'", "`vector vbase ctor iterator'",
		"`virtual displacement map'", "`eh vector ctor iterator'", "`eh vector dtor iterator'",
		"`eh vector vbase ctor iterator'", "`copy ctor closure'",
		[28] = "`local vftable'", "`local vftable ctor closure'", "operator new[]", "operator delete[]",
		[33] = "`placement delete closure'", "`placement delete[] closure'",
	},
	{
		[10] = "`managed vector ctor iterator'", "`managed vector dtor iterator'", "`EH vector copy ctor iterator'",
		"`EH vector vbase copy ctor iterator'",
		[16] = "`vector copy ctor iterator'", "`vector vbase copy constructor iterator'",
		"`managed vector vbase copy constructor iterator'",
		[21] = "operator co_await", "operator<=>",
	},
};
// clang-format on

// The last name of a symbol, which may not be whole until its scopes or its type are known.
struct leaf {
	enum { PLAIN, CONSTRUCTOR, DESTRUCTOR, CONVERSION } kind;
	const char *name, *arguments;
};

static const char *remember_as(struct msvc_parser *parser, const char *key, const char *name)
{
	struct msvc_memory *memory = &parser->memory;
	for (size_t i = 0; i < memory->name_count; i++)
		if (!strcmp(memory->keys[i], key))
			return name;
	if (memory->name_count < MSVC_REMEMBERED) {
		memory->keys[memory->name_count] = key;
		memory->names[memory->name_count++] = name;
	}
	return name;
}

static const char *remember(struct msvc_parser *parser, const char *name)
{
	return remember_as(parser, name, name);
}

static const char *take_word(struct msvc_parser *parser)
{
	const char *start = parser->next, *end = strchr(start, '@');
	if (!end || end == start)
		return msvc_fail(parser);
	parser->next = end + 1;
	return arena_text(&parser->arena, text_between(start, end));
}

static const char *take_plain_name(struct msvc_parser *parser)
{
	if (!is_digit(*parser->next))
		return remember(parser, take_word(parser));
	size_t number = (size_t)(msvc_take(parser) - '0');
	return number < parser->memory.name_count ? parser->memory.names[number] : msvc_fail(parser);
}

static const char *take_special_name(struct msvc_parser *parser)
{
	if (msvc_eat(parser, "__K"))
		return msvc_join(parser, "operator \"\"", take_word(parser));
	size_t group = msvc_eat(parser, "__") ? 2 : msvc_eat(parser, "_");
	char code = msvc_take(parser);
	int number = is_digit(code) ? code - '0' : code >= 'A' && code <= 'Z' ? code - 'A' + 10 : -1;
	return number >= 0 && special_names[group][number] ? special_names[group][number] : msvc_fail(parser);
}

static struct leaf take_untemplated_leaf(struct msvc_parser *parser)
{
	if (!msvc_eat(parser, "?"))
		return (struct leaf){PLAIN, take_plain_name(parser), ""};
	if (msvc_eat(parser, "0"))
		return (struct leaf){CONSTRUCTOR, "", ""};
	if (msvc_eat(parser, "1"))
		return (struct leaf){DESTRUCTOR, "~", ""};
	if (msvc_eat(parser, "B"))
		return (struct leaf){CONVERSION, "operator", ""};
	return (struct leaf){PLAIN, take_special_name(parser), ""};
}

// --- Templates

static const char *take_decimal(struct msvc_parser *parser)
{
	bool negative = *parser->next == '?';
	uint64_t value = (uint64_t)msvc_number(parser);
	return arena_printf(&parser->arena, "%s%" PRIu64, negative ? "-" : "", negative ? -value : value);
}

// A pointer to a member carries more offsets the more involved the inheritance of its class is.
static const char *take_member_pointer(struct msvc_parser *parser, bool names_member, int offsets)
{
	const char *list = "";
	if (names_member && *parser->next == '?') {
		struct msvc_symbol member = msvc_symbol(parser);
		remember(parser, member.last_name);
		list = member.full;
	}
	if (!offsets)
		return msvc_join(parser, "&", list);
	while (offsets--)
		list = msvc_join(parser, list, *list ? ", " : "", take_decimal(parser));
	return msvc_join(parser, "{", list, "}");
}

static const char *take_value(struct msvc_parser *parser)
{
	char kind = msvc_take(parser);
	switch (kind) {
	case '0':
		return take_decimal(parser);
	case '1':
		return take_member_pointer(parser, true, 0);
	case 'E': // a reference
		return msvc_symbol(parser).full;
	case 'F':
	case 'G':
		return take_member_pointer(parser, false, kind - 'F' + 2);
	case 'H':
	case 'I':
	case 'J':
		return take_member_pointer(parser, true, kind - 'H' + 1);
	default:
		return msvc_fail(parser);
	}
}

static const char *take_argument(struct msvc_parser *parser)
{
	if (msvc_eat(parser, "$$Y")) // an alias template
		return msvc_type_name(parser);
	if (msvc_eat(parser, "$M")) { // declared `auto`, so its type comes first
		msvc_type(parser);
		return take_value(parser);
	}
	if (parser->next[0] == '$' && parser->next[1] != '$') {
		msvc_take(parser);
		return take_value(parser);
	}
	msvc_eat(parser, "$$B"); // marks an array
	return msvc_declare(parser, msvc_type(parser), "");
}

static struct leaf take_template(struct msvc_parser *parser)
{
	if (!msvc_descend(parser))
		return (struct leaf){PLAIN, "", ""};
	struct msvc_memory outer = parser->memory;
	parser->memory = (struct msvc_memory){0};
	struct leaf leaf = take_untemplated_leaf(parser);
	const char *list = "";
	while (!parser->failed && !msvc_eat(parser, "@")) {
		bool is_pack_mark = msvc_eat(parser, "$S") || msvc_eat(parser, "$$V") || msvc_eat(parser, "$$$V") ||
				    msvc_eat(parser, "$$Z");
		if (!is_pack_mark)
			list = msvc_join(parser, list, *list ? ", " : "", take_argument(parser));
	}
	leaf.arguments = msvc_join(parser, "<", list, ">");
	parser->memory = outer;
	parser->depth--;
	return leaf;
}

// --- Scopes

static const char *unscoped_name(struct msvc_parser *parser)
{
	if (!msvc_eat(parser, "?$"))
		return take_plain_name(parser);
	struct leaf leaf = take_template(parser);
	return leaf.kind == PLAIN ? remember(parser, msvc_join(parser, leaf.name, leaf.arguments)) : msvc_fail(parser);
}

// A block of a function is `?`, its number, `?` and the function's symbol.
static bool is_at_block(const char *next)
{
	if (next[0] != '?' || !next[1])
		return false;
	if (is_digit(next[1]))
		return next[2] == '?';
	return !strncmp(next + 1 + strspn(next + 1, "ABCDEFGHIJKLMNOP"), "@??", 3);
}

static const char *take_scope(struct msvc_parser *parser)
{
	if (is_at_block(parser->next)) {
		msvc_take(parser);
		const char *number = take_decimal(parser);
		msvc_take(parser);
		return msvc_join(parser, "`", msvc_symbol(parser).full, "'::`", number, "'");
	}
	if (!strncmp(parser->next, "?A", 2))
		return remember_as(parser, take_word(parser), "`anonymous namespace'");
	return unscoped_name(parser);
}

// They come innermost first.
static const char *enclosing_scopes(struct msvc_parser *parser, const char **innermost)
{
	const char *scopes = "";
	while (!parser->failed && !msvc_eat(parser, "@")) {
		const char *scope = take_scope(parser);
		if (innermost && !*scopes)
			*innermost = scope;
		scopes = msvc_join(parser, scope, "::", scopes);
	}
	return scopes;
}

const char *msvc_type_name(struct msvc_parser *parser)
{
	const char *name = unscoped_name(parser);
	return msvc_join(parser, enclosing_scopes(parser, NULL), name);
}

struct msvc_name msvc_symbol_name(struct msvc_parser *parser)
{
	struct leaf leaf = msvc_eat(parser, "?$") ? take_template(parser) : take_untemplated_leaf(parser);
	const char *class = NULL, *scopes = enclosing_scopes(parser, &class);
	if (leaf.kind == CONSTRUCTOR || leaf.kind == DESTRUCTOR)
		leaf.name = class ? msvc_join(parser, leaf.name, class) : msvc_fail(parser);
	return (struct msvc_name){scopes, msvc_join(parser, leaf.name, leaf.arguments), leaf.kind == CONVERSION};
}
