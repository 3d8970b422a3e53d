#include "model/base/sort.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, FEW = 48 };

static void insertion_sort(struct keyed *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct keyed item = items[i];
		size_t at = i;
		for (; at && items[at - 1].key > item.key; at--)
			items[at] = items[at - 1];
		items[at] = item;
	}
}

static void distribute(const struct keyed *from, size_t count, unsigned shift, struct keyed *to)
{
	size_t next[DIGITS] = {0};
	for (size_t i = 0; i < count; i++)
		next[from[i].key >> shift & (DIGITS - 1)]++;
	for (size_t digit = 0, start = 0; digit < DIGITS; digit++) {
		start += next[digit];
		next[digit] = start - next[digit];
	}
	for (size_t i = 0; i < count; i++)
		to[next[from[i].key >> shift & (DIGITS - 1)]++] = from[i];
}

void sort_keyed(struct keyed *items, size_t count)
{
	if (count <= FEW) {
		insertion_sort(items, count);
		return;
	}
	uint64_t varying = 0;
	bool sorted = true;
	for (size_t i = 1; i < count; i++) {
		varying |= items[i].key ^ items[0].key;
		sorted &= items[i - 1].key <= items[i].key;
	}
	if (sorted)
		return;
	SCOPED_FREE struct keyed *spare = mem_alloc(count, sizeof *spare);
	struct keyed *current = items;
	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		struct keyed *other = current == items ? spare : items;
		distribute(current, count, shift, other);
		current = other;
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
	}
	if (current != items)
		memcpy(items, current, count * sizeof *items);
}
