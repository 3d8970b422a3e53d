// Columns, the events behind them, and derived events. The format gives no units or kinds: they follow from names.
#include "importers/callgrind/reader.h"

static const struct known_event {
	const char *name, *description, *unit;
	enum event_kind kind;
} known_events[] = {
	{"Ir", "instructions executed", "count", EVENT_EXACT},
	{"Dr", "data reads", "count", EVENT_EXACT},
	{"Dw", "data writes", "count", EVENT_EXACT},
	{"I1mr", "first-level instruction misses", "count", EVENT_EXACT},
	{"D1mr", "first-level data read misses", "count", EVENT_EXACT},
	{"D1mw", "first-level data write misses", "count", EVENT_EXACT},
	{"ILmr", "last-level instruction misses", "count", EVENT_EXACT},
	{"DLmr", "last-level data read misses", "count", EVENT_EXACT},
	{"DLmw", "last-level data write misses", "count", EVENT_EXACT},
	{"I2mr", "second-level instruction misses", "count", EVENT_EXACT},
	{"D2mr", "second-level data read misses", "count", EVENT_EXACT},
	{"D2mw", "second-level data write misses", "count", EVENT_EXACT},
	{"Bc", "conditional branches", "count", EVENT_EXACT},
	{"Bcm", "mispredicted conditional branches", "count", EVENT_EXACT},
	{"Bi", "indirect branches", "count", EVENT_EXACT},
	{"Bim", "mispredicted indirect branches", "count", EVENT_EXACT},
	{"sysTime", "time in system calls", "ms", EVENT_MEASURED},
	{"sysCpuTime", "processor time in system calls", "ns", EVENT_MEASURED},
	{"Time", "", "us", EVENT_MEASURED}, // Xdebug 2
	{"Memory", "", "bytes", EVENT_MEASURED},
	{"Peakmemory", "", "bytes", EVENT_MEASURED},
	{"ns", "", "ns", EVENT_MEASURED}, // pyprof2calltree
	{"Ticks", "", "ticks", EVENT_MEASURED}, // lsprof, yappi
	{"wall_time", "", "ticks", EVENT_MEASURED}, // Ruby
	{"process_time", "", "ticks", EVENT_MEASURED},
	{"Hits", "", "count", EVENT_SAMPLED}, // gperftools
};

// KCachegrind offers these for every file, and takes an event that is missing for 0.
static const char *const predefined[][2] = {
	{"L1m", "I1mr + D1mr + D1mw"},
	{"L2m", "I2mr + D2mr + D2mw"},
	{"LLm", "ILmr + DLmr + DLmw"},
	{"Bm", "Bim + Bcm"},
	{"CEst", "Ir + 10 Bim + 10 Bcm + 10 I1mr + 10 D1mr + 10 D1mw + 20 Ge + "
		 "100 I2mr + 100 D2mr + 100 D2mw + 100 ILmr + 100 DLmr + 100 DLmw"},
};

static struct declaration *find_declaration(const struct reader *r, string_id name)
{
	uint64_t index = map_get(&r->declaration_of, name);
	return index ? &r->declarations.at[index - 1] : NULL;
}

static struct declaration *declaration_for(struct reader *r, struct text name)
{
	string_id column = profile_intern(r->profile, name);
	uint64_t *index = map_at(&r->declaration_of, column);
	if (!*index) {
		vec_push(&r->declarations, (struct declaration){.column = column});
		*index = r->declarations.len;
	}
	return &r->declarations.at[*index - 1];
}

static bool within_limit(struct reader *r)
{
	// An event may have a second column, for its samples.
	return r->declarations.len <= 2 * LIMIT_EVENTS ||
	       reader_fail(r, "it has more than the limit of %u events; record fewer", LIMIT_EVENTS);
}

// NAME [= FORMULA] [: DESCRIPTION]
bool callgrind_declare_event(struct reader *r, struct text definition)
{
	struct text formula = text_cut(&definition, ':');
	struct declaration *declared = declaration_for(r, text_trim(text_cut(&formula, '=')));
	declared->formula = profile_intern(r->profile, text_trim(formula));
	declared->samples_of = r->remarks.samples_of;
	declared->event = r->remarks.event;
	declared->event.name = r->remarks.name;
	if (!r->file.has_remarks)
		declared->event.description = profile_intern(r->profile, text_trim(definition));
	r->remarks = (struct remarks){0};
	return within_limit(r);
}

// The last word between the parentheses that end "cpu(ms)", "Time_(10ns)" or "sysTime (elapsed ns)".
static struct text unit_in(struct text name)
{
	if (!text_ends(name, ")") || !text_find(name, "("))
		return (struct text){0};
	const char *end = name.ptr + name.len - 1, *start = end;
	while (start[-1] != '(' && start[-1] != ' ')
		start--;
	return text_between(start, end);
}

static void infer_event(struct reader *r, struct event *event)
{
	struct profile *profile = r->profile;
	struct text name = profile->strings.at[event->name], unit = unit_in(name);
	bool from_pprof = unit.len && r->file.writer == WRITER_OTHER && r->part.has_addresses;
	event->kind = r->file.writer == WRITER_CALLGRIND ? EVENT_EXACT : from_pprof ? EVENT_SAMPLED : EVENT_MEASURED;
	event->cpu_time = from_pprof && text_starts(name, "cpu(");
	if (r->file.writer == WRITER_CALLGRIND)
		unit = unit_in(profile->strings.at[event->description]);
	for (const struct known_event *known = known_events; known < known_events + COUNT_OF(known_events); known++) {
		if (!text_is(name, known->name))
			continue;
		event->kind = known->kind;
		event->counts_samples = known->kind == EVENT_SAMPLED;
		event->description =
			event->description ? event->description : profile_string(profile, known->description);
		unit = unit.len ? unit : text_of(known->unit);
	}
	event->unit = profile_intern(profile, text_is(unit, "B") ? text_of("bytes") : unit);
	r->counts_are_samples |= event->kind == EVENT_SAMPLED;
}

static struct column column_for(struct reader *r, struct declaration *declared)
{
	const struct declaration *counted = declared->samples_of ? find_declaration(r, declared->samples_of) : NULL;
	if (counted && counted != declared && counted->made)
		return (struct column){(event_id)(counted->made - 1), .is_samples = true};
	if (!declared->made) {
		struct event event = declared->event;
		event.name = event.name ? event.name : declared->column;
		if (!r->file.has_remarks)
			infer_event(r, &event);
		declared->made = profile_add_event(r->profile, event) + 1U;
		// Where no other column counts the samples, the cost is their number.
		declared->samples_of =
			event.counts_samples && !r->file.has_remarks ? declared->column : declared->samples_of;
	}
	return (struct column){(event_id)(declared->made - 1), true, declared->samples_of == declared->column};
}

bool callgrind_set_columns(struct reader *r, struct text names)
{
	r->columns.len = r->totals.len = 0;
	for (struct text name; (name = text_word(&names)).len;) {
		struct declaration *declared = declaration_for(r, name);
		if (!within_limit(r))
			return false;
		if (declared->part == r->parts)
			return reader_fail(r, "two columns are called %.*s; give them different names", TEXT_ARG(name));
		declared->part = r->parts;
		struct column column = column_for(r, declared);
		vec_push(&r->columns, column);
	}
	vec_extend(&r->row, r->columns.len);
	vec_extend(&r->held, r->columns.len);
	vec_extend(&r->totals, r->columns.len);
	return r->columns.len || reader_fail(r, "\"events:\" names no event; " CURE_DAMAGED);
}

// [+|-] [FACTOR] [*] NAME
static bool take_term(struct text *rest, int64_t *factor, struct text *name)
{
	bool negative = !text_eat(rest, "+") && text_eat(rest, "-");
	uint64_t size = 1;
	*rest = text_trim(*rest);
	text_take_decimal(rest, &size);
	*rest = text_trim(*rest);
	text_eat(rest, "*");
	*rest = text_trim(*rest);
	*name = (struct text){rest->ptr, 0};
	while (name->len < rest->len && !strchr(" \t+-*", name->ptr[name->len]))
		name->len++;
	*rest = text_trim(text_skip(*rest, name->len));
	if (size > INT64_MAX)
		return false;
	*factor = negative ? -(int64_t)size : (int64_t)size;
	return name->len;
}

static bool add_product(int64_t *sum, int64_t a, int64_t b)
{
	int64_t product;
	return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(*sum, product, sum);
}

// Gives the factor of each event. False if the formula names something that is unknown, or not yet worked out.
static bool expand(struct reader *r, const struct declaration *declared, int64_t *factors)
{
	for (struct text rest = r->profile->strings.at[declared->formula], name; rest.len;) {
		int64_t factor;
		if (!take_term(&rest, &factor, &name))
			return false;
		const struct declaration *used = find_declaration(r, profile_intern(r->profile, name));
		if (!used || !used->made) {
			if (!declared->predefined)
				return false;
		} else if (used->part) {
			if (!add_product(&factors[used->made - 1], factor, 1))
				return false;
		} else {
			VEC_EACH(term, &r->profile->formulas.at[used->made - 1].terms)
				if (!add_product(&factors[term->event], factor, term->factor))
					return false;
		}
	}
	return true;
}

static bool is_open_formula(const struct declaration *declared)
{
	return declared->formula && !declared->made && !declared->part;
}

static void make_formula(struct reader *r, struct declaration *declared)
{
	struct profile *profile = r->profile;
	SCOPED_FREE int64_t *factors = mem_zeroed(profile->events.len, sizeof *factors);
	if (!expand(r, declared, factors))
		return;
	struct formula formula = {declared->event.name ? declared->event.name : declared->column};
	for (size_t event = 0; event < profile->events.len; event++)
		if (factors[event])
			vec_push(&formula.terms, (struct term){(event_id)event, factors[event]});
	if (declared->predefined && formula.terms.len < 2) { // it would be another name for one event
		vec_free(&formula.terms);
		return;
	}
	vec_push(&profile->formulas, formula);
	declared->made = (uint32_t)profile->formulas.len;
}

void callgrind_make_formulas(struct reader *r)
{
	for (size_t i = 0; i < COUNT_OF(predefined) && !r->file.has_remarks; i++) {
		struct declaration *declared = declaration_for(r, text_of(predefined[i][0]));
		if (declared->formula || declared->part)
			continue;
		declared->formula = profile_string(r->profile, predefined[i][1]);
		declared->predefined = true;
	}
	// A formula may name one that is declared after it.
	for (size_t round = 0; round < LIMIT_FORMULA_DEPTH; round++)
		VEC_EACH(declared, &r->declarations)
			if (is_open_formula(declared))
				make_formula(r, declared);
	VEC_EACH(declared, &r->declarations)
		profile_count_skipped(r->profile, "derived events that cannot be worked out",
				      is_open_formula(declared) && !declared->predefined);
}
