// Types in Visual C++ symbols.
#include <inttypes.h>

#include "importers/symbols/msvc.h"

enum qualifier { CONST = 1, VOLATILE = 2, RESTRICT = 4, UNALIGNED = 8 };

struct spelling {
	const char *code, *text;
};

// clang-format off
static const struct spelling simple_types[] = {
	{"H", "int"}, {"X", "void"}, {"D", "char"}, {"I", "unsigned int"}, {"_K", "unsigned __int64"}, {"_N", "bool"},
	{"C", "signed char"}, {"E", "unsigned char"}, {"F", "short"}, {"G", "unsigned short"}, {"J", "long"},
	{"K", "unsigned long"}, {"M", "float"}, {"N", "double"}, {"O", "long double"}, {"_J", "__int64"},
	{"_L", "__int128"}, {"_M", "unsigned __int128"}, {"_P", "auto"}, {"_Q", "char8_t"}, {"_S", "char16_t"},
	{"_T", "decltype(auto)"}, {"_U", "char32_t"}, {"_W", "wchar_t"}, {"$$T", "std::nullptr_t"}, {0},
};

static const struct spelling tags[] = {{"V", "class "}, {"U", "struct "}, {"W4", "enum "}, {"T", "union "}, {0}};

static const struct spelling conventions[] = {
	{"A", "__cdecl"}, {"B", "__cdecl"}, {"C", "__pascal"}, {"D", "__pascal"}, {"E", "__thiscall"},
	{"F", "__thiscall"}, {"G", "__stdcall"}, {"H", "__stdcall"}, {"I", "__fastcall"}, {"J", "__fastcall"},
	{"M", "__clrcall"}, {"N", "__clrcall"}, {"O", "__eabi"}, {"P", "__eabi"}, {"Q", "__vectorcall"},
	{"w", "__regcall"}, {0},
};
// clang-format on

static const char *take_listed(struct msvc_parser *parser, const struct spelling *list)
{
	for (; list->code; list++)
		if (msvc_eat(parser, list->code))
			return list->text;
	return NULL;
}

static struct msvc_type named_type(const char *name)
{
	return (struct msvc_type){name, "", .result_after = ""};
}

// --- Qualifiers

// A to D; for a member, Q to T.
unsigned msvc_qualifiers(struct msvc_parser *parser)
{
	char code = msvc_take(parser);
	if ((code < 'A' || code > 'D') && (code < 'Q' || code > 'T'))
		msvc_fail(parser);
	return (unsigned)(code - 'A') & (CONST | VOLATILE);
}

unsigned msvc_pointer_qualifiers(struct msvc_parser *parser)
{
	msvc_eat(parser, "E"); // 64 bits wide
	unsigned restricted = msvc_eat(parser, "I") ? RESTRICT : 0;
	return restricted | (msvc_eat(parser, "F") ? UNALIGNED : 0);
}

// Each has a space before it.
static const char *spell_qualifiers(struct msvc_parser *parser, unsigned qualifiers)
{
	if (!qualifiers)
		return "";
	return msvc_join(parser, qualifiers & CONST ? " const" : "", qualifiers & VOLATILE ? " volatile" : "",
			 qualifiers & RESTRICT ? " __restrict" : "", qualifiers & UNALIGNED ? " __unaligned" : "");
}

static const char *qualified_before(struct msvc_parser *parser, struct msvc_type type)
{
	if (!type.qualifiers)
		return type.before;
	const char *qualifiers = spell_qualifiers(parser, type.qualifiers);
	return msvc_join(parser, type.before, type.is_pointer && *qualifiers ? qualifiers + 1 : qualifiers);
}

static struct msvc_type take_qualified_type(struct msvc_parser *parser)
{
	unsigned qualifiers = msvc_qualifiers(parser);
	struct msvc_type type = msvc_type(parser);
	type.qualifiers |= qualifiers;
	return type;
}

const char *msvc_declare(struct msvc_parser *parser, struct msvc_type type, const char *name)
{
	const char *before = qualified_before(parser, type);
	if (type.convention)
		before = msvc_join(parser, before, *before ? " " : "", type.convention);
	if (!*name && !*type.after)
		return before;
	return msvc_join(parser, before, *name ? msvc_space_after(before) : "", name, type.after, type.result_after);
}

// --- Functions

const char *msvc_convention(struct msvc_parser *parser)
{
	return take_listed(parser, conventions) ?: msvc_fail(parser);
}

static const char *take_parameter(struct msvc_parser *parser)
{
	struct msvc_memory *memory = &parser->memory;
	if (is_digit(*parser->next)) {
		size_t number = (size_t)(msvc_take(parser) - '0');
		return number < memory->parameter_count ? memory->parameters[number] : msvc_fail(parser);
	}
	const char *start = parser->next, *parameter = msvc_declare(parser, msvc_type(parser), "");
	if (parser->next != start + 1 &&
	    memory->parameter_count < MSVC_REMEMBERED) // one letter is no longer than a digit
		memory->parameters[memory->parameter_count++] = parameter;
	return parameter;
}

static const char *take_parameters(struct msvc_parser *parser)
{
	if (msvc_eat(parser, "X"))
		return "void";
	const char *list = "";
	while (!parser->failed && !msvc_eat(parser, "@")) {
		bool is_variadic = msvc_eat(parser, "Z");
		list = msvc_join(parser, list, *list ? ", " : "", is_variadic ? "..." : take_parameter(parser));
		if (is_variadic)
			break;
	}
	return list;
}

struct msvc_type msvc_function_type(struct msvc_parser *parser, bool has_this)
{
	unsigned qualifiers = 0;
	const char *reference = "";
	if (has_this) {
		qualifiers = msvc_pointer_qualifiers(parser);
		reference = msvc_eat(parser, "G") ? " &" : msvc_eat(parser, "H") ? " &&" : "";
		qualifiers |= msvc_qualifiers(parser);
	}
	const char *convention = msvc_convention(parser);
	struct msvc_type result = named_type("");
	if (!msvc_eat(parser, "@")) // as constructors have it
		result = msvc_eat(parser, "?") ? take_qualified_type(parser) : msvc_type(parser);
	const char *parameters = take_parameters(parser);
	const char *throws = msvc_eat(parser, "Z") ? "" : msvc_eat(parser, "_E") ? " noexcept" : msvc_fail(parser);
	return (struct msvc_type){
		.before = qualified_before(parser, result),
		.after = msvc_join(parser, "(", parameters, ")", spell_qualifiers(parser, qualifiers), throws,
				   reference),
		.convention = convention,
		.result_after = result.after,
	};
}

// --- Pointers and arrays

static struct msvc_type take_pointer(struct msvc_parser *parser, const char *sign, unsigned qualifiers)
{
	const char *class = NULL;
	struct msvc_type target;
	if (msvc_eat(parser, "6")) {
		target = msvc_function_type(parser, false);
	} else if (msvc_eat(parser, "8")) {
		class = msvc_type_name(parser);
		target = msvc_function_type(parser, true);
	} else {
		qualifiers |= msvc_pointer_qualifiers(parser);
		bool is_member = *parser->next >= 'Q';
		unsigned target_qualifiers = msvc_qualifiers(parser);
		class = is_member ? msvc_type_name(parser) : NULL;
		target = msvc_type(parser);
		target.qualifiers |= target_qualifiers;
	}
	const char *before = qualified_before(parser, target);
	bool needs_brackets = target.convention || target.is_array;
	return (struct msvc_type){
		.before = msvc_join(parser, before, target.convention ? " " : msvc_space_after(before),
				    qualifiers & UNALIGNED ? "__unaligned " : "", needs_brackets ? "(" : "",
				    target.convention ?: "", target.convention ? " " : "", class ?: "",
				    class ? "::" : "", sign),
		.after = *target.after ? msvc_join(parser, needs_brackets ? ")" : "", target.after, target.result_after)
				       : "",
		.result_after = "",
		.is_pointer = true,
		.qualifiers = qualifiers & ~(unsigned)UNALIGNED,
	};
}

static struct msvc_type take_array(struct msvc_parser *parser)
{
	const char *bounds = "";
	for (int64_t rank = msvc_number(parser); rank > 0 && !parser->failed; rank--) {
		uint64_t bound = (uint64_t)msvc_number(parser);
		bounds = msvc_join(parser, bounds, bound ? arena_printf(&parser->arena, "[%" PRIu64 "]", bound) : "[]");
	}
	struct msvc_type array = msvc_type(parser);
	array.after = msvc_join(parser, bounds, array.after);
	array.is_array = true;
	return array;
}

static struct msvc_type take_type(struct msvc_parser *parser)
{
	char first = *parser->next;
	if (first >= 'P' && first <= 'S')
		return take_pointer(parser, "*", (unsigned)(msvc_take(parser) - 'P'));
	if (msvc_eat(parser, "A"))
		return take_pointer(parser, "&", 0);
	const char *text = take_listed(parser, tags);
	if (text)
		return named_type(msvc_join(parser, text, msvc_type_name(parser)));
	text = take_listed(parser, simple_types);
	if (text)
		return named_type(text);
	if (msvc_eat(parser, "$$Q"))
		return take_pointer(parser, "&&", 0);
	if (msvc_eat(parser, "$$C"))
		return take_qualified_type(parser);
	if (msvc_eat(parser, "Y"))
		return take_array(parser);
	if (msvc_eat(parser, "$$A6"))
		return msvc_function_type(parser, false);
	if (msvc_eat(parser, "$$A8@@"))
		return msvc_function_type(parser, true);
	return named_type(msvc_eat(parser, "?") ? msvc_type_name(parser) : msvc_fail(parser)); // such as <auto>
}

struct msvc_type msvc_type(struct msvc_parser *parser)
{
	if (!msvc_descend(parser))
		return named_type("");
	struct msvc_type type = take_type(parser);
	parser->depth--;
	return type;
}
