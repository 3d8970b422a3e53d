// A Windows program that needs no library. Only `leaf` and `entry` are exported.
#include "mix.h"

volatile unsigned sink;

static INLINE void step(unsigned i)
{
	Mixer<7> mixer = {i};
	mixer.add(sink);
	sink = sink + mixer.state;
}

extern "C" __declspec(dllexport) OUTLINE unsigned leaf(unsigned n)
{
	return n > sink ? n * sink : sink / (n | 1);
}

namespace app {
OUTLINE void spin(unsigned n)
{
	for (unsigned i = 0; i < n; i++)
		step(i);
}
} // namespace app

OUTLINE static void local(unsigned n)
{
	app::spin(n);
	sink = leaf(n);
}

extern "C" __declspec(dllexport) int entry()
{
	local(sink);
	step(digest("text"));
	return (int)checksum(sink, 2) + 1;
}
