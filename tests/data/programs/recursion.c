// Direct and mutual recursion, in two threads. A larger argument than 10 gives enough work to sample.
#include <pthread.h>
#include <stdlib.h>

#define NOT_INLINED __attribute__((noipa))

NOT_INLINED static int fibonacci(int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static int is_odd(int n);

NOT_INLINED static int is_even(int n)
{
	return n == 0 || is_odd(n - 1);
}

NOT_INLINED static int is_odd(int n)
{
	return n != 0 && is_even(n - 1);
}

static void *work(void *number)
{
	*(int *)number = fibonacci(*(int *)number);
	return NULL;
}

int main(int argc, char **argv)
{
	int size = argc > 1 ? atoi(argv[1]) : 10, result = size;
	pthread_t thread;
	pthread_create(&thread, NULL, work, &result);
	pthread_join(thread, NULL);
	return !is_even(20) || result != fibonacci(size);
}
