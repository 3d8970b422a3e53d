#include "tests/unit/unit.h"

#include "importers/symbols/cache.h"
#include "importers/symbols/claims.h"
#include "importers/symbols/demangle.h"
#include "importers/symbols/symbol_table.h"
#include "model/base/parallel.h"

TEST(each_address_goes_to_the_first_range_that_holds_it)
{
	enum { COUNT = 40, RANGES = 30 };
	for (uint64_t seed = 0; seed < 300; seed++) {
		uint64_t random = seed, addresses[COUNT];
		for (size_t i = 0; i < COUNT; i++)
			addresses[i] = (i ? addresses[i - 1] : 0) + random_below(&random, 6);
		SCOPED(claims_deinit) struct claims claims = claims_over(addresses, COUNT);
		int owners[COUNT] = {0}, expected[COUNT] = {0};
		for (int range = 1; range <= RANGES; range++) {
			uint64_t low = random_below(&random, 120), high = low + random_below(&random, 16) - (low > 0);
			for (size_t i; claims_take(&claims, low, high, &i);)
				owners[i] += range;
			for (size_t i = 0; i < COUNT; i++)
				if (!expected[i] && low <= addresses[i] && addresses[i] < high)
					expected[i] = range;
		}
		assert_memory_equal(owners, expected, sizeof owners);
	}
}

static const char *name_at(struct symbol_table *table, uint64_t address)
{
	const struct symbol *symbol = symbol_table_find(table, address);
	return symbol ? symbol->name : "none";
}

TEST(a_symbol_holds_its_own_bytes_and_no_others)
{
	SCOPED(symbol_table_deinit) struct symbol_table table = {0};
	vec_push(&table.symbols, (struct symbol){300, 1000, "label"});
	vec_push(&table.symbols, (struct symbol){100, 100, "outer", .sized = true});
	vec_push(&table.symbols, (struct symbol){120, 10, "inner", .sized = true});
	vec_push(&table.symbols, (struct symbol){340, 10, "last", .sized = true});
	symbol_table_finish(&table);
	const struct {
		uint64_t address;
		const char *name;
	} cases[] = {{99, "none"},  {100, "outer"}, {119, "outer"}, {120, "inner"}, {130, "outer"},
		     {200, "none"}, {339, "label"}, {349, "last"},  {350, "none"},  {129, "inner"}};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(name_at(&table, cases[i].address), cases[i].name);
}

TEST(build_ids_match_as_perf_stores_them)
{
	const struct build_id eight_bytes = {"0123456789abcdef"}, none = {""};
	const struct build_id long_id = {"0123456789abcdef0123456789abcdef0123456789abcdef"};
	assert_true(build_id_matches(&eight_bytes, "0123456789abcdef"));
	assert_true(build_id_matches(&eight_bytes, "0123456789abcdef000000000000000000000000"));
	assert_true(build_id_matches(&long_id, "0123456789abcdef0123456789abcdef01234567"));
	assert_false(build_id_matches(&eight_bytes, "0123456789abcdef000000000000000000000001"));
	assert_false(build_id_matches(&eight_bytes, "01234567"));
	assert_false(build_id_matches(&eight_bytes, ""));
	assert_false(build_id_matches(&none, "0000"));
}

static void assert_demangles(const char *symbol, const char *expected)
{
	SCOPED_FREE char *name = demangle(symbol);
	assert_string_equal(name ? name : "not mangled", expected);
}

TEST(cpp_and_rust_symbols_are_demangled)
{
	assert_demangles("_ZN3geo4areaEid", "geo::area(int, double)");
	assert_demangles("_Z4growi.isra.0", "grow(int) [clone .isra.0]");
	assert_demangles("_Znwm@plt", "operator new(unsigned long)@plt");
	assert_demangles("_ZN4demo4spin17h0123456789abcdefE", "demo::spin");
	assert_demangles("_RNvCs1234_4demo4spin", "demo::spin");
	assert_demangles("_start", "not mangled");
	assert_demangles("_Zzz", "not mangled");
}

TEST(a_very_long_symbol_is_demangled)
{
	SCOPED_VEC vec_char symbol = {0};
	vec_append(&symbol, "_Z1f", 4);
	for (int i = 0; i < 500; i++)
		vec_append(&symbol, "5Point", 6);
	vec_push(&symbol, '\0');
	SCOPED_FREE char *name = demangle(symbol.at);
	assert_non_null(name);
	assert_int_equal(strlen(name), strlen("f(") + 500 * strlen("Point, ") - 1);
}

TEST(a_symbol_that_would_unfold_without_end_stays_as_it_is)
{
	SCOPED(arena_deinit) struct arena arena = {0};
	const char *symbol = "_Z1f1pIiiE";
	for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
		symbol = arena_printf(&arena, "%sS_IS%c_S%c_E", symbol, *id, *id); // p<T, T> of the type before
	assert_demangles(symbol, "not mangled");
}

// Borrows an entry of 10 bytes that counts its uses.
static int use(struct symbol_cache *cache, const char *key)
{
	SCOPED(symbol_cache_give_back) struct cached *cached = symbol_cache_borrow(cache, key);
	if (!cached->value)
		*cached = (struct cached){mem_zeroed(1, sizeof(int)), free, 10};
	return ++*(int *)cached->value;
}

TEST(a_full_cache_drops_what_has_gone_unused_for_longest)
{
	struct symbol_cache *cache = symbol_cache_create(25);
	use(cache, "a");
	use(cache, "b");
	assert_int_equal(use(cache, "a"), 2);
	use(cache, "c");
	assert_int_equal(use(cache, "a"), 3);
	assert_int_equal(use(cache, "b"), 1);
	symbol_cache_destroy(cache);
}

static void use_one_of_two(void *cache, size_t item)
{
	use(cache, item % 2 ? "odd" : "even");
}

TEST(threads_take_turns_at_an_entry)
{
	struct symbol_cache *cache = symbol_cache_create(100);
	parallel_for(4, 2000, use_one_of_two, cache);
	assert_int_equal(use(cache, "odd"), 1001);
	symbol_cache_destroy(cache);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_address_goes_to_the_first_range_that_holds_it),
		cmocka_unit_test(a_symbol_holds_its_own_bytes_and_no_others),
		cmocka_unit_test(build_ids_match_as_perf_stores_them),
		cmocka_unit_test(cpp_and_rust_symbols_are_demangled),
		cmocka_unit_test(a_very_long_symbol_is_demangled),
		cmocka_unit_test(a_symbol_that_would_unfold_without_end_stays_as_it_is),
		cmocka_unit_test(a_full_cache_drops_what_has_gone_unused_for_longest),
		cmocka_unit_test(threads_take_turns_at_an_entry),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
