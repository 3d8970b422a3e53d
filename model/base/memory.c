#include "model/base/memory.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

// The unused end of a huge page is resident too, which smaller blocks do not repay.
enum { LEAST_FOR_HUGE_PAGES = 16 << 20 };
enum { LEAST_TO_POPULATE = 64 << 10 };

static void (*exhaustion_handler)(void);

void mem_on_exhaustion(void (*handler)(void))
{
	exhaustion_handler = handler;
}

void mem_exhausted(void)
{
	if (exhaustion_handler)
		exhaustion_handler();
	abort();
}

// Page faults are a third of a short run, and large tables are probed at random: both want huge pages. The advice
// covers whole pages around the block, since splitting its mapping would keep realloc from moving it cheaply.
static void *checked(void *block, size_t size)
{
	if (!block)
		mem_exhausted();
	if (size >= LEAST_FOR_HUGE_PAGES) {
		size_t before = (uintptr_t)block % (size_t)getpagesize();
		madvise((char *)block - before, before + malloc_usable_size(block), MADV_HUGEPAGE);
	}
	return block;
}

void mem_give_back(void)
{
	malloc_trim(0);
}

void *mem_alloc(size_t count, size_t size)
{
	return mem_resize(NULL, count, size);
}

void *mem_zeroed(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), size), count * size);
}

// A fresh page that is read before it is written faults twice. Mapping all of them in one call is cheaper than even
// one fault each.
void *mem_table(size_t count, size_t size)
{
	char *table = mem_zeroed(count, size);
	size_t before = (uintptr_t)table % (size_t)getpagesize();
	if (count * size >= LEAST_TO_POPULATE)
		madvise(table - before, before + count * size, MADV_POPULATE_WRITE);
	return table;
}

void *mem_resize(void *block, size_t count, size_t size)
{
	return checked(reallocarray(block, MAX(count, 1), size), count * size);
}

char *mem_vprintf(const char *format, va_list args)
{
	char *text;
	if (vasprintf(&text, format, args) < 0)
		mem_exhausted();
	return text;
}

char *mem_printf(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = mem_vprintf(format, args);
	va_end(args);
	return text;
}
