// Allocation that does not return on failure, and scope guards.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF_LIKE(format_arg, first_arg) __attribute__((format(printf, format_arg, first_arg)))

// For a function that only prefetches: gcc finds it without effect, and drops the call unless it is inlined first.
#define PREFETCHER __attribute__((always_inline)) static inline

// Runs release(&variable) when the variable goes out of scope.
#define SCOPED(release) __attribute__((cleanup(release)))
#define SCOPED_FREE SCOPED(mem_free_pointer)

// The handler must not return. Without one, running out of memory aborts.
void mem_on_exhaustion(void (*handler)(void));
_Noreturn void mem_exhausted(void);

__attribute__((returns_nonnull)) void *mem_alloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *mem_zeroed(size_t count, size_t size);
// Zeroed too, for a table that will be read and written all over.
__attribute__((returns_nonnull)) void *mem_table(size_t count, size_t size);
__attribute__((returns_nonnull)) void *mem_resize(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) PRINTF_LIKE(1, 2) char *mem_printf(const char *format, ...);
__attribute__((returns_nonnull)) PRINTF_LIKE(1, 0) char *mem_vprintf(const char *format, va_list args);

// Returns freed memory to the system, after a step whose working set the next cannot reuse.
void mem_give_back(void);

static inline void mem_free_pointer(void *address_of_pointer)
{
	void *pointer;
	memcpy(&pointer, address_of_pointer, sizeof pointer);
	free(pointer);
}
