// Code of every shape that naming must get right: inlined calls from a header, templates, a lambda, cold paths,
// calls through the PLT, and a large function that the linker discards.
#include "shapes.h"

extern "C" int puts(const char *);
extern "C" int atoi(const char *);
extern "C" void abort();

#define EIGHT(code) code code code code code code code code

void discarded()
{
	EIGHT(EIGHT(EIGHT(sink = sink * 3 + 1;)))
}

namespace geometry
{
struct Square {
	int side;
	__attribute__((noinline)) int area() const
	{
		return twice_scaled(side) * side;
	}
};
} // namespace geometry

template <typename Function> __attribute__((noinline)) static int repeat(int count, Function function)
{
	int sum = 0;
	for (int i = 0; i < count; i++)
		sum += function(i);
	return sum;
}

int main(int argc, char **argv)
{
	auto measure = [&](int side) __attribute__((noinline))
	{
		return geometry::Square{side}.area() + scaled(argc);
	};
	if (argc > 5)
		abort();
	int (*volatile through_pointer)(int) = scaled;
	sink = repeat(argc > 1 ? atoi(argv[1]) : 1, measure) + twice_scaled(through_pointer(argc)) + elsewhere(argc);
	return puts("done") < 0;
}
