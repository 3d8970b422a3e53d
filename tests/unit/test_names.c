#include "tests/unit/unit.h"

#include "analyses/class_name.h"
#include "analyses/compare/stable_name.h"
#include "analyses/events.h"
#include "exporters/report/shorten.h"

static void assert_text(struct text found, const char *expected, const char *input)
{
	if (!text_is(found, expected))
		print_error("for %s: \"%.*s\" is not \"%s\"\n", input, TEXT_ARG(found), expected);
	assert_true(text_is(found, expected));
}

TEST(a_class_is_found_in_each_language)
{
	static const char *const cases[][2] = {
		{"main", ""},
		{"grow.isra.0", ""},
		{"operator new(unsigned long)", ""},
		{"libfoo.so+0x12", ""},
		{"app::Parser::next() const", "app::Parser"},
		{"Map<int, a::B>::get(a::B const&)", "Map<int, a::B>"},
		{"std::pair<int, long> app::Table::find<x::Y>(x::Y)", "app::Table"},
		{"unsigned int free_template<a::B>(a::B)", ""},
		{"Vec::operator<(Vec const&) const", "Vec"},
		{"Vec::operator->()", "Vec"},
		{"Vec::operator std::string() const", "Vec"},
		{"Vec::operator()(int) [clone .cold]", "Vec"},
		{"bool std::operator==<char>(std::string const&, char const*)", "std"},
		{"Pool::run(int)::{lambda(a::B)#1}::operator()(a::B) const", "Pool"},
		{"main::{lambda()#2}::operator()() const", ""},
		{"Pool::run()::$_0::operator()() const", "Pool"},
		{"(anonymous namespace)::Hidden::step()", "(anonymous namespace)::Hidden"},
		{"std::function<void (int)>::operator()(int) const", "std::function<void (int)>"},
		{"<alloc::vec::Vec<T> as core::ops::Drop>::drop", "alloc::vec::Vec<T>"},
		{"app::Lexer::scan::{{closure}}", "app::Lexer"},
		{"app::Lexer::scan::<u8>", "app::Lexer"},
		{"app::Lexer::scan::h0123456789abcdef", "app::Lexer"},
		{"java.util.HashMap.get", "java.util.HashMap"},
		{"int java.lang.String.indexOf(int, int)", "java.lang.String"},
		{"Ljava/util/HashMap;::resize", "java/util/HashMap"},
		{"System.Collections.Generic.List`1[System.Int32].Add",
		 "System.Collections.Generic.List`1[System.Int32]"},
		{"System.Text.StringBuilder..ctor", "System.Text.StringBuilder"},
		{"net/http.(*conn).serve.func1", "net/http.(*conn)"},
		{"Cart->total", "Cart"},
		{"__libc_start_main@@GLIBC_2.34", ""},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_text(class_of(text_of(cases[i][0])), cases[i][1], cases[i][0]);
}

TEST(what_a_build_adds_to_a_name_is_dropped)
{
	static const char *const cases[][2] = {
		{"grow.llvm.111", "grow"},
		{"f.isra.0.cold", "f"},
		{"f.part.12.constprop.3", "f"},
		{"f.lto_priv.0", "f"},
		{"f.__uniq.2837492", "f"},
		{"f.cold.1", "f"},
		{"f(int) [clone .isra.0] [clone .cold]", "f(int)"},
		{"f(double) (.llvm.77)", "f(double)"},
		{"core::mem::swap::h8d5cd2518659f0bb", "core::mem::swap"},
		{"app[3f2a9c01d4e5b678]::run", "app::run"},
		{"exp@@GLIBC_2.29", "exp"},
		{"memcpy@GLIBC_2.2.5", "memcpy"},
		{"fib'2", "fib"},
		{"fib'2'main", "fib'main"},
		{"main::{lambda(int)#2}::operator()(int) const", "main::{lambda(int)}::operator()(int) const"},
		{"run()::$_13::operator()()", "run()::$_::operator()()"},
		{"run::<lambda_9f3c>::operator()", "run::<lambda_>::operator()"},
		{"app::run::{closure#3}", "app::run::{closure}"},
		{"App.lambda$main$4", "App.lambda$main$"},
		{"main.run.func2", "main.run.func"},
	};
	static const char *const kept[] = {"memcpy@plt", "func@0x6b2daccf",    "mail.part", "pkg.coldStart",
					   "sha256",     "f<3>(int (&) [16])", "Hash#12"};
	SCOPED_VEC vec_char buffer = {0};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_text(stable_function_name(text_of(cases[i][0]), &buffer), cases[i][1], cases[i][0]);
	for (size_t i = 0; i < COUNT_OF(kept); i++)
		assert_text(stable_function_name(text_of(kept[i]), &buffer), kept[i], kept[i]);
}

TEST(a_library_is_known_without_its_version)
{
	static const char *const cases[][2] = {
		{"libc.so.6", "libc.so"},
		{"libc-2.31.so", "libc.so"},
		{"libstdc++.so.6.0.30", "libstdc++.so"},
		{"perf-4711.map", "perf.map"},
		{"libgtk-x11.so", "libgtk-x11.so"},
		{"app-2", "app-2"},
		{"app.socket", "app.socket"},
		{"libstd-0123456789abcdef.so", "libstd.so"},
	};
	SCOPED_VEC vec_char buffer = {0};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_text(stable_module_name(text_of(cases[i][0]), &buffer), cases[i][1], cases[i][0]);
}

TEST(an_event_is_known_without_its_modifiers)
{
	static const char *const cases[][2] = {
		{"cycles:uppp", "cycles"},
		{"cpu_core/cycles:ppp/", "cycles"},
		{"cpu_atom/cycles/P", "cycles"},
		{"cpu-clock/period=9/", "cpu-clock"},
		{"cpu/instructions,period=9/u", "instructions"},
		{"sched:sched_switch", "sched:sched_switch"},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_text(event_base_name(text_of(cases[i][0])), cases[i][1], cases[i][0]);
}

TEST(a_long_name_loses_its_arguments_before_its_own_name)
{
	const char *name =
		"std::map<int, std::vector<long, std::allocator<long> > >::insert(std::pair<int, long> const&)";
	SCOPED(arena_deinit) struct arena arena = {0};
	assert_string_equal(shorten_name(name, 200, &arena), name);
	assert_string_equal(shorten_name(name, 70, &arena),
			    "std::map<int, std::vector<…> >::insert(std::pair<…> const&)");
	assert_string_equal(shorten_name(name, 30, &arena), "std::map<…>::insert(…)");
	for (size_t width = 3; width < 100; width++)
		assert_true(display_width(shorten_name(name, width, &arena)) <= width);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_class_is_found_in_each_language),
		cmocka_unit_test(what_a_build_adds_to_a_name_is_dropped),
		cmocka_unit_test(a_library_is_known_without_its_version),
		cmocka_unit_test(an_event_is_known_without_its_modifiers),
		cmocka_unit_test(a_long_name_loses_its_arguments_before_its_own_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
