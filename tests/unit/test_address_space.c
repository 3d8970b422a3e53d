#include "tests/unit/unit.h"

#include "importers/address_space.h"

enum { ADDRESSES = 1500, SPACES = 3 };

// The obvious way to keep an address space: the module at each address.
struct pair {
	struct address_space space;
	module_id module_at[ADDRESSES];
};

static void assert_equal_everywhere(struct pair *pair)
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const struct mapping *map = address_space_find(&pair->space, address);
		assert_int_equal(map ? map->module : 0, pair->module_at[address]);
		assert_true(!map || map->bias == map->module);
	}
}

static void change_at_random(struct pair *pair, module_id module, uint64_t *seed)
{
	uint64_t start = random_below(seed, ADDRESSES), length = random_below(seed, random_below(seed, 150) ? 5 : 600);
	uint64_t end = MIN(start + length, ADDRESSES);
	module = random_below(seed, 6) ? module : 0;
	if (module)
		address_space_map(&pair->space, (struct mapping){start, end, module, module});
	else
		address_space_unmap(&pair->space, start, end);
	for (uint64_t address = start; address < end; address++)
		pair->module_at[address] = module;
}

TEST(maps_unmaps_and_copies_agree_with_a_table_of_every_address)
{
	struct pair pairs[SPACES] = {0};
	uint64_t seed = 1;
	for (module_id step = 1; step < 20000; step++) {
		struct pair *pair = &pairs[random_below(&seed, SPACES)], *other = &pairs[random_below(&seed, SPACES)];
		if (step % 100) {
			change_at_random(pair, step, &seed);
			continue;
		}
		assert_equal_everywhere(pair);
		address_space_copy(&pair->space, &other->space);
		memmove(pair->module_at, other->module_at, sizeof pair->module_at);
	}
	for (size_t i = 0; i < SPACES; i++)
		address_space_deinit(&pairs[i].space);
}

TEST(a_space_that_is_emptied_can_be_used_again)
{
	SCOPED(address_space_deinit) struct address_space space = {0};
	address_space_unmap(&space, 0, 10);
	address_space_map(&space, (struct mapping){5, UINT64_MAX, .module = 1});
	assert_non_null(address_space_find(&space, UINT64_MAX - 1));
	address_space_unmap(&space, 0, UINT64_MAX);
	assert_null(address_space_find(&space, UINT64_MAX - 1));
	address_space_map(&space, (struct mapping){1, 2, .module = 2});
	assert_int_equal(address_space_find(&space, 1)->module, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(maps_unmaps_and_copies_agree_with_a_table_of_every_address),
		cmocka_unit_test(a_space_that_is_emptied_can_be_used_again),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
