/* A cycle, a function that calls itself, and one with two callers. Its layout is what is tested. */
#include <stdlib.h>

volatile unsigned long sink;
static unsigned long turns;

void spin(void)
{
	for (unsigned long i = 0; i < turns; i++) sink += i;
}

void pong(int depth);
void ping(int depth) { if (depth) pong(depth - 1); }
void pong(int depth) { spin(); ping(depth); }
static int count_down(int n) { return n ? 1 + count_down(n - 1) : 0; }

void direct(void)
{
	spin();
	sink++;
	count_down(5);
}

int main(int argc, char **argv)
{
	turns = argc > 1 ? strtoul(argv[1], 0, 10) : 0;
	for (int i = 0; i < 2; i++)
		direct();
	ping(3);
	return 0;
}
