// Whole Visual C++ symbols: functions, thunks, variables and virtual tables. String literals and type information are
// never code, and are left as they are.
#include "importers/symbols/msvc.h"

#include <inttypes.h>

#include "importers/symbols/demangle.h"

enum { TEXT_PER_CHARACTER = 2048 }; // of a symbol, at most; the parts of a name are copied at each level

static const char *const accesses[] = {"private: ", "protected: ", "public: "};

struct function_class {
	const char *access, *storage;
	const char *adjustment; // of `this`, by a thunk
	bool has_this;
};

static const char *take_adjustment(struct msvc_parser *parser, const char *kind, int count)
{
	const char *list = "";
	while (count--)
		list = arena_printf(&parser->arena, "%s%s%" PRId32, list, *list ? ", " : "",
				    (int32_t)msvc_number(parser));
	return msvc_join(parser, "`", kind, "{", list, "}'");
}

// A to X are members: eight letters for each access, in which each kind has a near and a far form.
static struct function_class take_function_class(struct msvc_parser *parser)
{
	enum { MEMBER, STATIC, VIRTUAL, ADJUSTING };
	char code = msvc_take(parser);
	if (code >= 'A' && code <= 'X') {
		int kind = (code - 'A') % 8 / 2;
		return (struct function_class){
			.access = accesses[(code - 'A') / 8],
			.storage = kind == MEMBER   ? ""
				   : kind == STATIC ? "static "
						    : "virtual ",
			.adjustment = kind == ADJUSTING ? take_adjustment(parser, "adjustor", 1) : "",
			.has_this = kind != STATIC,
		};
	}
	if (code == '$') {
		bool extended = msvc_eat(parser, "R");
		code = msvc_take(parser);
		if (code >= '0' && code <= '5')
			return (struct function_class){
				accesses[(code - '0') / 2], "virtual ",
				take_adjustment(parser, extended ? "vtordispex" : "vtordisp", extended ? 4 : 2), true};
		msvc_fail(parser);
	}
	return (struct function_class){"", "", code == 'Y' || code == 'Z' ? "" : msvc_fail(parser)};
}

static struct msvc_symbol take_function(struct msvc_parser *parser, struct msvc_name name)
{
	msvc_eat(parser, "$$h"); // ARM64EC code
	const char *linkage = msvc_eat(parser, "$$J0") ? "extern \"C\" " : "";
	struct function_class class = take_function_class(parser);
	struct msvc_type type = msvc_function_type(parser, class.has_this);
	if (name.converts)
		name.last = msvc_join(parser, name.last, " ", type.before, type.result_after);
	const char *thunk = *class.adjustment ? "[thunk]: " : "";
	const char *whole = msvc_join(parser, name.scopes, name.last, class.adjustment);
	return (struct msvc_symbol){
		.brief = msvc_join(parser, thunk, whole, type.after),
		.full = msvc_join(parser, thunk, class.access, class.storage, linkage,
				  msvc_declare(parser, type, whole)),
		.last_name = name.last,
	};
}

// 0 to 2 are static members, 3 is global and 4 is local.
static const char *take_variable(struct msvc_parser *parser, const char *name)
{
	size_t storage = (size_t)(msvc_take(parser) - '0');
	struct msvc_type type = msvc_type(parser);
	if (type.is_pointer) { // the qualifiers of its target come a second time
		msvc_pointer_qualifiers(parser);
		bool is_member = *parser->next >= 'Q';
		msvc_qualifiers(parser);
		if (is_member)
			msvc_type_name(parser);
	} else {
		type.qualifiers |= msvc_qualifiers(parser);
	}
	bool is_member = storage < COUNT_OF(accesses);
	return msvc_join(parser, is_member ? accesses[storage] : "", is_member ? "static " : "",
			 msvc_declare(parser, type, name));
}

static const char *take_virtual_table(struct msvc_parser *parser, const char *name)
{
	msvc_qualifiers(parser);
	const char *bases = "";
	while (!parser->failed && !msvc_eat(parser, "@"))
		bases = msvc_join(parser, bases, *bases ? "'s `" : "{for `", msvc_type_name(parser));
	return msvc_join(parser, name, bases, *bases ? "'}" : "");
}

// A thunk that calls the virtual function in one slot of the table.
static struct msvc_symbol take_virtual_call(struct msvc_parser *parser, struct msvc_name name)
{
	const char *slot = arena_printf(&parser->arena, "{%" PRId64 ", {flat}}", msvc_number(parser));
	if (!msvc_eat(parser, "A"))
		msvc_fail(parser);
	const char *convention = msvc_convention(parser);
	name.last = msvc_join(parser, name.last, slot);
	return (struct msvc_symbol){msvc_join(parser, "[thunk]: ", name.scopes, name.last),
				    msvc_join(parser, "[thunk]: ", convention, " ", name.scopes, name.last), name.last};
}

static bool is_at_variable(const struct msvc_parser *parser)
{
	return *parser->next >= '0' && *parser->next <= '4';
}

// The code that makes or destroys a global. It names a static member by its whole symbol.
static struct msvc_symbol take_initializer(struct msvc_parser *parser, const char *kind)
{
	bool is_member = msvc_eat(parser, "?");
	struct msvc_name name = msvc_symbol_name(parser);
	const char *subject = msvc_join(parser, name.scopes, name.last), *quote = "'";
	if (is_at_variable(parser)) {
		take_variable(parser, subject);
		quote = "`";
		if (!msvc_eat(parser, is_member ? "@@" : "@"))
			msvc_fail(parser);
	}
	return take_function(
		parser, (struct msvc_name){"", msvc_join(parser, "`dynamic ", kind, " for ", quote, subject, "''")});
}

static struct msvc_symbol take_symbol(struct msvc_parser *parser)
{
	if (!msvc_eat(parser, "?"))
		msvc_fail(parser);
	if (msvc_eat(parser, "?__E"))
		return take_initializer(parser, "initializer");
	if (msvc_eat(parser, "?__F"))
		return take_initializer(parser, "atexit destructor");
	struct msvc_name name = msvc_symbol_name(parser);
	if (msvc_eat(parser, "$B"))
		return take_virtual_call(parser, name);
	if (!is_digit(*parser->next))
		return take_function(parser, name);
	const char *whole = msvc_join(parser, name.scopes, name.last);
	if (is_at_variable(parser))
		return (struct msvc_symbol){whole, take_variable(parser, whole), name.last};
	if (msvc_eat(parser, "9")) // a C function, whose type is left out
		return (struct msvc_symbol){whole, msvc_join(parser, "extern \"C\" ", whole), name.last};
	whole = msvc_eat(parser, "6") || msvc_eat(parser, "7") ? take_virtual_table(parser, whole) : msvc_fail(parser);
	return (struct msvc_symbol){whole, whole, name.last};
}

struct msvc_symbol msvc_symbol(struct msvc_parser *parser)
{
	if (!msvc_descend(parser))
		return (struct msvc_symbol){"", "", ""};
	struct msvc_symbol symbol = take_symbol(parser);
	parser->depth--;
	return symbol;
}

char *demangle_msvc(const char *symbol)
{
	struct msvc_parser parser = {.next = symbol, .most_text = MIN(strlen(symbol) + 64, 8192) * TEXT_PER_CHARACTER};
	const char *brief = msvc_symbol(&parser).brief;
	char *readable = parser.failed || *parser.next ? NULL : mem_printf("%s", brief);
	arena_deinit(&parser.arena);
	return readable;
}
