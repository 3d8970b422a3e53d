/* Lines on which adding up the counts of blocks gives the wrong answer. Its layout is what is tested. */
#include <setjmp.h>

#define TWICE(statement) do { int k; for (k = 0; k < 2; k++) { statement; } } while (0)

static jmp_buf escape;
volatile int sink;

int never_called(int x)
{
	return x * 2;
}

static int odd(int x) { return x & 1; } static int even(int x) { return !odd(x); }

static void leave(int x)
{
	if (x == 3)
		longjmp(escape, 1);
}

static int classify(int x)
{
	switch (x % 4) { case 0: return 5; case 1: sink++; /* falls through */ case 2: break; default: return 7; }
	return x > 2 && odd(x) || x == 1 ? 1
					 : 0;
}

int main(void)
{
	int i, j;
	for (i = 0; i < 10; i++)
		sink += classify(i);
	for (i = 0; i < 7; i++) for (j = 0; j < i; j++) if (even(j)) sink++; else sink--;
	TWICE(TWICE(sink += 3));
	i = 0; again: if (++i < 5) goto again;
	while (i-- > 0) { if (i == 1) break; if (odd(i)) continue;
		sink++; }
	if (!setjmp(escape))
		for (sink = 0;; sink++)
			leave(sink);
	return 0;
}
