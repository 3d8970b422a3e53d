#include "analyses/pattern.h"

#include <ctype.h>

enum { MATCH_LIMIT = 5000000 };

struct reason {
	PCRE2_UCHAR text[160];
};

static struct reason reason_for(int code)
{
	struct reason reason;
	pcre2_get_error_message(code, reason.text, sizeof reason.text);
	return reason;
}

// Such as [kernel.kallsyms] or [unknown]. As a class of characters, it would match nearly every name.
static bool is_bracketed_name(const char *source)
{
	return source[0] == '[' && isalpha((uint8_t)source[1]) && (isalnum((uint8_t)source[2]) || source[2] == '_') &&
	       strchr(source, ']') == source + strlen(source) - 1;
}

bool pattern_init(struct pattern *pattern, const char *source, struct error *err)
{
	int code;
	PCRE2_SIZE offset;
	*pattern = (struct pattern){.source = source};
	pattern->code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
				      is_bracketed_name(source) ? PCRE2_LITERAL : 0, &code, &offset, NULL);
	if (!pattern->code)
		return fail(err, "pattern %s: character %zu: %s; put \\Q before text that is meant literally", source,
			    offset, reason_for(code).text);
	pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);
	pattern->match = pcre2_match_data_create_from_pattern(pattern->code, NULL);
	pattern->limits = pcre2_match_context_create(NULL);
	if (!pattern->match || !pattern->limits)
		mem_exhausted();
	pcre2_set_match_limit(pattern->limits, MATCH_LIMIT);
	return true;
}

void pattern_deinit(struct pattern *pattern)
{
	pcre2_match_context_free(pattern->limits);
	pcre2_match_data_free(pattern->match);
	pcre2_code_free(pattern->code);
	*pattern = (struct pattern){0};
}

bool pattern_matches(struct pattern *pattern, struct text name)
{
	if (pattern->gave_up)
		return false;
	int result = pcre2_match(pattern->code, (PCRE2_SPTR)name.ptr, name.len, 0, 0, pattern->match, pattern->limits);
	pattern->gave_up = result < PCRE2_ERROR_NOMATCH;
	return result >= 0 || text_is(name, pattern->source);
}

bool pattern_matches_function(struct pattern *pattern, const struct profile *profile, function_id id)
{
	const struct function *function = &profile->functions.at[id];
	return pattern_matches(pattern, profile->strings.at[function->name]) ||
	       (function->symbol && text_is(profile->strings.at[function->symbol], pattern->source));
}

bool pattern_replace(struct pattern *pattern, struct text name, const char *replacement, vec_char *out,
		     struct error *err)
{
	const uint32_t options =
		PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH | PCRE2_SUBSTITUTE_UNSET_EMPTY;
	int result;
	PCRE2_SIZE size = name.len + 1;
	out->len = 0;
	do {
		vec_reserve(out, size);
		size = out->cap;
		result = pcre2_substitute(pattern->code, (PCRE2_SPTR)name.ptr, name.len, 0, options, pattern->match,
					  pattern->limits, (PCRE2_SPTR)replacement, PCRE2_ZERO_TERMINATED,
					  (PCRE2_UCHAR *)out->at, &size);
	} while (result == PCRE2_ERROR_NOMEMORY && size > out->cap);
	if (result < 0)
		return fail(err, "replacement %s: %s; write $1 for a group and $$ for a dollar sign", replacement,
			    reason_for(result).text);
	out->len = size;
	return true;
}

bool pattern_finished(const struct pattern *pattern, struct error *err)
{
	return !pattern->gave_up || fail(err, "pattern %s: it backtracks too much; simplify it", pattern->source);
}
