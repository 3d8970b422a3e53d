#define INLINE inline __attribute__((always_inline))
#define OUTLINE __attribute__((noinline))

extern volatile unsigned sink;

namespace bits {
INLINE unsigned rotate(unsigned x, unsigned by)
{
	return x << by | x >> (32 - by);
}
} // namespace bits

template <unsigned factor> struct Mixer {
	unsigned state;

	INLINE void add(unsigned x)
	{
		state = bits::rotate(state ^ x, 5) * factor;
		if (state & 1)
			sink = state;
	}
};

unsigned digest(unsigned count);
unsigned digest(const char *text);
extern "C" unsigned __stdcall checksum(unsigned a, unsigned b);
