#include "model/base/suggest.h"

#include <ctype.h>
#include <stdio.h>

enum { LONGEST = 64 };

// Insertions, deletions, changes and swaps of neighbours, ignoring case.
static size_t edit_distance(struct text a, struct text b)
{
	uint8_t cost[LONGEST + 1][LONGEST + 1];
	for (size_t i = 0; i <= a.len; i++) {
		for (size_t j = 0; j <= b.len; j++) {
			int best = (int)(i + j);
			if (i && j) {
				bool differs = tolower((uint8_t)a.ptr[i - 1]) != tolower((uint8_t)b.ptr[j - 1]);
				best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
			}
			if (i > 1 && j > 1 && a.ptr[i - 1] == b.ptr[j - 2] && a.ptr[i - 2] == b.ptr[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[a.len][b.len];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	struct text offered = text_of(candidate);
	if (suggestion->typed.len > LONGEST || offered.len > LONGEST)
		return;
	size_t distance = edit_distance(suggestion->typed, offered);
	if (distance <= MAX(offered.len / 3, 1) && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

const char *suggestion_phrase(struct suggestion *suggestion)
{
	if (!suggestion->best)
		return "";
	snprintf(suggestion->phrase, sizeof suggestion->phrase, " (did you mean %s?)", suggestion->best);
	return suggestion->phrase;
}
