#include "importers/symbols/claims.h"

#include "model/base/sort.h"

struct claims claims_over(const uint64_t *addresses, size_t count)
{
	struct claims claims = {addresses, count, count, mem_alloc(count + 1, sizeof *claims.next_free)};
	for (size_t i = 0; i <= count; i++)
		claims.next_free[i] = i;
	claims.gap_high = count ? addresses[0] : UINT64_MAX;
	return claims;
}

void claims_deinit(struct claims *claims)
{
	free(claims->next_free);
}

static size_t first_at_or_above(const struct claims *claims, uint64_t address)
{
	return COUNT_LEADING(i, claims->count, claims->addresses[i] < address);
}

void claims_seek(struct claims *claims, uint64_t low)
{
	bool in_gap = low >= claims->gap_low && low <= claims->gap_high;
	size_t at = in_gap ? claims->after_gap : first_at_or_above(claims, low);
	while (claims->next_free[at] != at)
		at = claims->next_free[at] = claims->next_free[claims->next_free[at]];
	claims->gap_low = low;
	claims->gap_high = at < claims->count ? claims->addresses[at] : UINT64_MAX;
	claims->after_gap = at;
}
