#include "mix.h"

unsigned digest(unsigned count)
{
	Mixer<31> mixer = {sink};
	while (count--)
		mixer.add(sink);
	return mixer.state;
}

unsigned digest(const char *text)
{
	Mixer<33> mixer = {0};
	for (; *text; text++) {
		mixer.add(*text);
		mixer.add(sink);
	}
	return mixer.state;
}

extern "C" unsigned __stdcall checksum(unsigned a, unsigned b)
{
	return bits::rotate(a, 3) + digest(b) * sink;
}
