// Threads that are often in a signal handler, in the vdso, in PLT stubs and in the unwinder of exceptions.
#include <csignal>
#include <ctime>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>

__attribute__((noipa)) static void in_handler(int)
{
	timespec now;
	for (int i = 0; i < 500; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

__attribute__((noipa)) static void count_words(int round)
{
	std::map<std::string, int> counts;
	for (int i = 0; i < 300; i++)
		counts[std::to_string(i * round % 97)]++;
	if (round % 8 == 0)
		throw std::runtime_error("now and then");
}

static void work()
{
	for (int round = 0; round < 1000; round++) {
		raise(SIGUSR1);
		try {
			count_words(round);
		} catch (const std::exception &) {
		}
	}
}

int main()
{
	signal(SIGUSR1, in_handler);
	std::thread first(work), second(work);
	work();
	first.join();
	second.join();
}
