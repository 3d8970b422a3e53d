// PCRE2 patterns over names. A pattern matches anywhere in a name unless it is anchored.
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "model/profile.h"

// One thread at a time. Safe to release when zeroed.
struct pattern {
	const char *source; // borrowed
	pcre2_code *code;
	pcre2_match_data *match;
	pcre2_match_context *limits;
	bool gave_up; // some match passed the limit on backtracking
};

bool pattern_init(struct pattern *pattern, const char *source, struct error *err);
void pattern_deinit(struct pattern *pattern);

// A name that equals the pattern's own text also matches, so `f(int)` and `libstdc++.so.6` need no backslashes.
bool pattern_matches(struct pattern *pattern, struct text name);
bool pattern_matches_function(struct pattern *pattern, const struct profile *profile, function_id function);
// Replaces every match, with $1 and the like for groups. False if the replacement is malformed.
bool pattern_replace(struct pattern *pattern, struct text name, const char *replacement, vec_char *out,
		     struct error *err);
// False if an answer above was spoilt by the limit.
bool pattern_finished(const struct pattern *pattern, struct error *err);
