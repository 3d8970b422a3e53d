// Numbers as spreadsheets and localised programs write them: `1,234.5`, `1.234,5`, `1 234,5`, `1.2E+03`, `0.560s`.
#pragma once

#include "model/base/text.h"

// A cell, cut into its parts. A share in parentheses after the figure, as in `812 (40.6%)`, is dropped.
struct number {
	struct text figure, suffix;
	bool negative;
};

struct number number_in(struct text cell);

// The figure times 10^decimals, with `mark` as its decimal mark. False if it is no number with that mark, as when its
// digits are not grouped as thousands would be, or if it exceeds 64 bits.
bool number_value(struct text figure, char mark, int decimals, uint64_t *value);

// The decimal mark that the figure proves, or 0 if it is a number with both or with neither.
char number_mark(struct text figure);
