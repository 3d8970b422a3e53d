// Work in a forked child, in threads with odd names and in the kernel. With an argument, a sleep and a spin instead.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noipa))

static double cpu_seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

NOT_INLINED static void spin(double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		for (volatile int i = 0; i < 20000; i++)
			;
}

NOT_INLINED static void in_child(void)
{
	spin(0.01);
}

NOT_INLINED static void *in_thread(void *name)
{
	pthread_setname_np(pthread_self(), name);
	spin(0.005);
	for (int i = 0; i < 5000; i++)
		syscall(SYS_getppid);
	return NULL;
}

NOT_INLINED static void doze(void)
{
	usleep(300000);
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1) {
		doze();
		spin(0.1);
		return 0;
	}
	if (!fork()) {
		in_child();
		return 0;
	}
	pthread_t threads[2];
	pthread_create(&threads[0], NULL, in_thread, "DOM Worker 2");
	pthread_create(&threads[1], NULL, in_thread, "[net 0]");
	spin(0.01);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	return wait(NULL) < 0;
}
