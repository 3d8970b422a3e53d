// Functions with every shape of Visual C++ symbol, and the standard library's templates for the everyday ones.
#include <bits/std_function.h>
#include <bits/unique_ptr.h>
#include <map>
#include <vector>

enum class Colour { red };
union Either { int i; };
struct Left { virtual void turn(); virtual ~Left(); int field; void plain(int) const; };
struct Right { virtual void turn(); virtual ~Right(); };
struct Both : Left, Right { void turn() override; ~Both(); void own(); };
struct Diamond : virtual Left { Diamond(); void turn() override; void own(); int data; };
void Both::turn() {}
Both::~Both() {}
Diamond::Diamond() {}
void Diamond::turn() {}
void (Left::*virtual_call)() = &Left::turn;

namespace outer::inner {
#define OPERATOR(sign) void operator sign(int) {}
struct __declspec(dllexport) Number {
	Number(int = 1) {}
	template <class T> Number(T *, T *) {}
	OPERATOR(+) OPERATOR(-) OPERATOR(*) OPERATOR(/) OPERATOR(%) OPERATOR(^) OPERATOR(&) OPERATOR(|) OPERATOR(=)
	OPERATOR(<) OPERATOR(>) OPERATOR(+=) OPERATOR(-=) OPERATOR(*=) OPERATOR(/=) OPERATOR(%=) OPERATOR(^=)
	OPERATOR(&=) OPERATOR(|=) OPERATOR(<<) OPERATOR(>>) OPERATOR(<<=) OPERATOR(>>=) OPERATOR(==) OPERATOR(!=)
	OPERATOR(<=) OPERATOR(>=) OPERATOR(&&) OPERATOR(||) OPERATOR(++) OPERATOR(--) OPERATOR(->*) OPERATOR(())
	OPERATOR([])
	void operator,(int) {}
	void operator!() {}
	void operator~() {}
	Left *operator->() { return nullptr; }
	operator const char *() const { return ""; }
	template <class T> operator std::vector<T>() { return {}; }
	static void *operator new[](std::size_t) noexcept { return nullptr; }
	static void operator delete[](void *) {}
	void moved() && {}
	void kept() const volatile & {}
	void alone() __restrict {}
	static Left shared;

protected:
	virtual void guarded() {}

private:
	static void __vectorcall hidden(float) {}
};
Left Number::shared;
Number global;
} // namespace outer::inner

int operator"" _km(unsigned long long) { return 0; }
void simple(bool, signed char, unsigned char, short, unsigned short, long, unsigned long, long long, float, double,
	    long double, wchar_t, char16_t, char32_t, decltype(nullptr), Colour, Either, ...) {}
void __stdcall pointers(const char *const *, volatile int &, Left &&, int *__restrict, __unaligned int *) {}
void __fastcall arrays(int (&)[3], const char (*)[2][40], int *(*)[1], int (*)[]) {}
void callbacks(int (*)(int), void(__stdcall *&)(), int (*(*)(char))(long), void (*)() noexcept) {}
void members(int Left::*, const int Left::*, void (Left::*)(int) const, Left *, Left *) {}
int (*returns_callback(int))(char) { return nullptr; }

template <auto...> void values() {}
template <int, long long, bool> void numbers() {}
template <int &, int *, void (*)(Left *)> void addresses() {}
template <void (Both::*)(), void (Diamond::*)(), int Diamond::*, int Left::*> void member_pointers() {}
template <class...> void types() {}
template <template <class...> class> void templates() {}
template <class T> using Alias = std::vector<T>;
template <class T> auto deduced(T t) { return t; }
int number;
void callee(Left *) {}

namespace {
struct Private { void work() {} };
} // namespace

void instantiate()
{
	values<1, 'c', true>();
	numbers<-5, 1LL << 40, false>();
	addresses<number, &number, callee>();
	member_pointers<&Both::own, &Diamond::own, &Diamond::data, &Left::field>();
	types<>();
	types<const int, int[4], const char[2][3], void(int), void() const, int *const, Private>();
	templates<std::vector>();
	templates<Alias>();
	deduced(1.0);
	Private().work();
	outer::inner::Number converted(&number, &number);
	std::vector<int> list = converted;
	struct Local { static void run() { [](auto) { [] {}(); }(1); } };
	Local::run();
	static Left lasting;

	std::map<std::pair<int, Colour>, std::vector<std::unique_ptr<Left>>> table;
	table[{1, Colour::red}].emplace_back(new Both);
	table.erase(table.begin());
	std::function<int(const Left &, long)> call = [&](const Left &, long) { return number; };
	call(lasting, 1);
}
