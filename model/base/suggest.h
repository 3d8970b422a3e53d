// "Did you mean": finds the nearest of some candidates to a mistyped word.
#pragma once

#include "model/base/text.h"

// Set `typed` and offer each candidate.
struct suggestion {
	struct text typed;
	const char *best; // NULL while none is near enough
	size_t distance;
	char phrase[128];
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
// " (did you mean X?)", or nothing.
const char *suggestion_phrase(struct suggestion *suggestion);
