#include "model/base/memory.h"

#include <stdio.h>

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

static void *checked(void *block)
{
	if (!block)
		mem_exhausted();
	return block;
}

void *mem_alloc(size_t count, size_t size)
{
	return mem_resize(NULL, count, size);
}

void *mem_zeroed(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), size));
}

void *mem_resize(void *block, size_t count, size_t size)
{
	return checked(reallocarray(block, MAX(count, 1), size));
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
