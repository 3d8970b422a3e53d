#include "analyses/compare/rules.h"

#include <jansson.h>

#include "analyses/pattern.h"
#include "analyses/select.h"
#include "model/base/suggest.h"

enum { RULES_VERSION = 1 };

struct reader {
	struct rules *rules;
	const char *place; // of the object in hand; empty at the top
	struct error *err;
};

static bool wrong(const struct reader *r, const char *key, const char *expected)
{
	return fail(r->err, "%s: %s%s%s is not %s; docs/ci.md describes the rules", r->rules->path, r->place,
		    *r->place && *key ? "." : "", *r->place || *key ? key : "the file", expected);
}

static bool check_keys(const struct reader *r, json_t *object, const char *known)
{
	if (!json_is_object(object))
		return wrong(r, "", "an object");
	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
		struct suggestion suggestion = {.typed = text_of(json_object_iter_key(at))};
		bool found = text_is(suggestion.typed, "comment");
		for (struct text rest = text_of(known), key; (key = text_word(&rest)).len;) {
			found |= text_equal(key, suggestion.typed);
			suggestion_offer(&suggestion, arena_text(&r->rules->arena, key));
		}
		if (!found)
			return fail(r->err, "%s: %s%s%.*s is no known key%s; choose from %s", r->rules->path, r->place,
				    *r->place ? "." : "", TEXT_ARG(suggestion.typed), suggestion_phrase(&suggestion),
				    known);
	}
	return true;
}

static bool read_limit(const struct reader *r, const json_t *object, const char *key, double *limit)
{
	const json_t *value = json_object_get(object, key);
	*limit = value ? json_number_value(value) : -1;
	return !value || (json_is_number(value) && *limit >= 0) || wrong(r, key, "a number from 0 up");
}

static bool parse_size(struct text text, uint64_t *bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
	uint64_t thousandths;
	if (!text_take_scaled(&text, 3, &thousandths) || thousandths > UINT32_MAX)
		return false;
	for (unsigned i = 0; i < COUNT_OF(units); i++) {
		*bytes = (thousandths << 10 * i) / 1000;
		if (text_is(text_trim(text), units[i]))
			return true;
	}
	return false;
}

static bool read_most(const struct reader *r, const json_t *object, struct budget *budget)
{
	const char *text = json_string_value(json_object_get(object, "max"));
	if (!text)
		return read_limit(r, object, "max", &budget->most);
	uint64_t amount = 0;
	bool is_time = text_ends(text_of(text), "s") && parse_duration(text_of(text), &amount);
	if (!is_time && !parse_size(text_of(text), &amount))
		return wrong(r, "max", "a number, a time such as \"250ms\" or a size such as \"2MiB\"");
	budget->most = (double)amount;
	budget->most_unit = is_time ? "ns" : "bytes";
	return true;
}

static bool read_pattern(const struct reader *r, const json_t *object, const char *key, const char **source)
{
	const json_t *value = json_object_get(object, key);
	if (!value)
		return true;
	if (!json_string_length(value))
		return wrong(r, key, "a pattern");
	*source = arena_text(&r->rules->arena, text_of(json_string_value(value)));
	SCOPED(pattern_deinit) struct pattern pattern = {0};
	if (pattern_init(&pattern, *source, r->err))
		return true;
	error_prefix(r->err, arena_printf(&r->rules->arena, "%s: %s.%s", r->rules->path, r->place, key));
	return false;
}

static bool read_budget(const struct reader *r, json_t *object)
{
	struct budget budget = {.place = r->place};
	if (!check_keys(r, object, "function module total cost max max_percent max_increase_percent") ||
	    !read_pattern(r, object, "function", &budget.function) ||
	    !read_pattern(r, object, "module", &budget.module) || !read_most(r, object, &budget) ||
	    !read_limit(r, object, "max_percent", &budget.most_percent) ||
	    !read_limit(r, object, "max_increase_percent", &budget.most_increase_percent))
		return false;
	const json_t *cost = json_object_get(object, "cost");
	const char *kind = !cost ? "self" : json_is_string(cost) ? json_string_value(cost) : "";
	budget.inclusive = !strcmp(kind, "inclusive");
	if (!budget.inclusive && strcmp(kind, "self"))
		return wrong(r, "cost", "\"self\" or \"inclusive\"");
	if (json_is_true(json_object_get(object, "total")) == (budget.function || budget.module))
		return wrong(r, "", "a budget for either a \"function\" or \"module\", or \"total\": true");
	if (budget.most < 0 && budget.most_percent < 0 && budget.most_increase_percent < 0)
		return wrong(r, "", "a budget with \"max\", \"max_percent\" or \"max_increase_percent\"");
	vec_push(&r->rules->budgets, budget);
	return true;
}

static bool read_rules(struct reader *r, json_t *root)
{
	struct rules *rules = r->rules;
	const json_t *version = json_object_get(root, "schema"), *budgets = json_object_get(root, "budgets");
	json_t *health = json_object_get(root, "health");
	if (version && json_number_value(version) != RULES_VERSION)
		return wrong(r, "schema", "1, the version that this profkit reads");
	if (!check_keys(r, root, "schema budgets health"))
		return false;
	if (budgets && !json_is_array(budgets))
		return wrong(r, "budgets", "an array");
	for (size_t i = 0; i < json_array_size(budgets); i++) {
		r->place = arena_printf(&rules->arena, "budgets[%zu]", i);
		if (!read_budget(r, json_array_get(budgets, i)))
			return false;
	}
	r->place = "health";
	if (health && !check_keys(r, health, "max_lost_percent max_unnamed_percent max_broken_percent"))
		return false;
	if (!rules->budgets.len && !json_object_size(health))
		return fail(r->err, "%s: it sets no rule; add \"budgets\" or \"health\" as docs/ci.md shows",
			    rules->path);
	return read_limit(r, health, "max_lost_percent", &rules->most_lost_percent) &&
	       read_limit(r, health, "max_unnamed_percent", &rules->most_unnamed_percent) &&
	       read_limit(r, health, "max_broken_percent", &rules->most_broken_percent);
}

bool rules_parse(struct text json, const char *path, struct rules *rules, struct error *err)
{
	rules->path = path;
	json_error_t fault;
	json_auto_t *root = json_loadb(json.ptr, json.len, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &fault);
	if (!root)
		return fail(err, "%s: line %d: %s; the rules must be JSON", path, fault.line, fault.text);
	return read_rules(&(struct reader){rules, "", err}, root);
}

void rules_deinit(struct rules *rules)
{
	vec_free(&rules->budgets);
	arena_deinit(&rules->arena);
}

bool rules_limit_inclusive_cost(const struct rules *rules)
{
	VEC_EACH(budget, &rules->budgets)
		if (budget->inclusive && (budget->function || budget->module))
			return true;
	return false;
}

unsigned rules_needs(const struct rules *rules)
{
	// With stacks, even a budget for self cost finds a function that only calls others in these runs.
	bool stacks = rules->path && rules->most_broken_percent >= 0;
	VEC_EACH(budget, &rules->budgets)
		stacks |= budget->function || budget->module;
	return stacks ? WITH_STACKS : 0U;
}
