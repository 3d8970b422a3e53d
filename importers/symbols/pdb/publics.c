// Public symbols: decorated names without sizes. They are all that a stripped PDB has.
#include "importers/symbols/demangle.h"
#include "importers/symbols/pdb/reader.h"

enum { S_PUB32 = 0x110E, CODE_OR_FUNCTION = 3, MOST_ALIASES_TRIED = 64 };

static struct text name_of(const struct pdb *pdb, const struct keyed *entry)
{
	const struct public_symbol *symbol = &pdb->publics.at[entry->value];
	return (struct text){symbol->name, symbol->length};
}

// Of the symbols at one place, code comes last, and of those the first in the alphabet.
static int best_last(const void *a, const void *b, void *context)
{
	const struct pdb *pdb = context;
	const struct public_symbol *x = &pdb->publics.at[((const struct keyed *)a)->value];
	const struct public_symbol *y = &pdb->publics.at[((const struct keyed *)b)->value];
	if (x->is_code != y->is_code)
		return COMPARE(x->is_code, y->is_code);
	return memcmp(y->name, x->name, MIN(x->length, y->length)) ?: COMPARE(y->length, x->length);
}

static void read_publics(struct pdb *pdb)
{
	pdb->publics_read = true;
	struct record record;
	for (uint32_t at = 0; msf_take_record(&pdb->global_symbols, &at, &record, &pdb->arena);) {
		if (record.kind != S_PUB32)
			continue;
		uint32_t flags = cursor_u32(&record.body), offset = cursor_u32(&record.body);
		uint32_t place = pdb_place(pdb, cursor_u16(&record.body), offset);
		struct text name = cursor_string(&record.body);
		if (place == NO_PLACE || !name.len)
			continue;
		vec_push(&pdb->public_order, (struct keyed){place, pdb->publics.len});
		vec_push(&pdb->publics, (struct public_symbol){name.ptr, (uint16_t)name.len, flags & CODE_OR_FUNCTION});
	}
	struct keyed *order = pdb->public_order.at;
	sort_keyed(order, pdb->public_order.len);
	for (size_t first = 0, end = 0; first < pdb->public_order.len; first = end) {
		while (end < pdb->public_order.len && order[end].key == order[first].key)
			end++;
		if (end - first > 1)
			qsort_r(order + first, end - first, sizeof *order, best_last, pdb);
	}
}

static const struct keyed *last_public_up_to(struct pdb *pdb, uint32_t place)
{
	if (!pdb->publics_read)
		read_publics(pdb);
	return last_keyed_up_to(&pdb->public_order, place);
}

// A symbol's code cannot reach beyond what its unit contributed, or else beyond its section.
static bool reaches(struct pdb *pdb, uint32_t start, uint32_t place)
{
	if (pdb->contributions.len && pdb->units.len) {
		const struct keyed *contribution = pdb_contribution_at(pdb, place);
		return contribution && contribution->key <= start;
	}
	VEC_EACH(section, &pdb->sections)
		if (place - section->start < section->size)
			return section->start <= start;
	return false;
}

bool pdb_find_public(struct pdb *pdb, uint32_t address, struct landmark *found)
{
	uint32_t place = pdb_place_of_address(pdb, address);
	const struct keyed *entry = place == NO_PLACE ? NULL : last_public_up_to(pdb, place);
	if (!entry || !reaches(pdb, (uint32_t)entry->key, place))
		return false;
	*found = (struct landmark){pdb_address_of_place(pdb, (uint32_t)entry->key), name_of(pdb, entry),
				   .has_c_prefix = pdb->is_x86};
	return true;
}

static const char *past_template_arguments(const char *name)
{
	for (size_t depth = 0; *name && (depth || *name == '<'); name++)
		depth = depth + (*name == '<') - (*name == '>');
	return name;
}

// Compilers and demanglers spell template arguments differently, so those do not count.
static bool names_agree(const char *procedure, const char *readable)
{
	for (;; procedure++, readable++) {
		procedure = past_template_arguments(procedure);
		readable = past_template_arguments(readable);
		if (!*procedure || *procedure != *readable)
			return !*procedure && (!*readable || *readable == '(');
	}
}

// A procedure's own name lacks the parameters that tell overloads apart; its public symbol has them. Where the linker
// folded identical functions there are several of those, and only one that agrees with the procedure will do.
void pdb_name_procedure(struct pdb *pdb, uint32_t place, struct text name, struct code_name *out)
{
	struct arena *arena = &pdb->job->arena;
	out->name = out->symbol = arena_text(arena, name);
	const struct keyed *last = last_public_up_to(pdb, place);
	size_t count = 0;
	while (last && count < MOST_ALIASES_TRIED && count <= (size_t)(last - pdb->public_order.at) &&
	       (last - count)->key == place)
		count++;
	for (size_t i = 0; i < count && pdb_spend(pdb, name_of(pdb, last - i).len); i++) {
		struct text decorated = name_of(pdb, last - i);
		SCOPED_FREE char *symbol = mem_printf("%.*s", (int)decorated.len, decorated.ptr);
		SCOPED_FREE char *readable = symbol[0] == '?' ? demangle_msvc(symbol) : NULL;
		if (count > 1 && !(readable && names_agree(out->name, readable)))
			continue;
		out->symbol = arena_text(arena, decorated);
		out->name = readable ? arena_text(arena, text_of(readable)) : out->name;
		return;
	}
}
