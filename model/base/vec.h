// Growable arrays: `VEC(int) numbers = {0};`. Growth moves the elements. The macros evaluate `v` more than once.
#pragma once

#include "model/base/memory.h"

#define VEC(type)                \
	struct {                 \
		type *at;        \
		size_t len, cap; \
	}

typedef VEC(uint32_t) vec_u32;
typedef VEC(uint64_t) vec_u64;
typedef VEC(char) vec_char;
typedef VEC(const char *) vec_string;

// Frees a local vector at the end of its scope.
#define SCOPED_VEC SCOPED_FREE

// Makes room for `more` elements after the last.
#define vec_reserve(v, more)                            \
	((void)((size_t)(more) > (v)->cap - (v)->len && \
		((v)->at = vec_grow((v)->at, &(v)->cap, (v)->len, (more), sizeof *(v)->at))))

// The value must not read `v` itself.
#define vec_push(v, ...) (vec_reserve(v, 1), (v)->at[(v)->len] = (__VA_ARGS__), (void)(v)->len++)

#define vec_append(v, items, count)                                                \
	do {                                                                       \
		size_t vec_count_ = (count);                                       \
		if (!vec_count_)                                                   \
			break;                                                     \
		vec_reserve(v, vec_count_);                                        \
		memcpy((v)->at + (v)->len, (items), vec_count_ * sizeof *(v)->at); \
		(v)->len += vec_count_;                                            \
	} while (0)

// Grows to at least `length` elements; the new ones are zero.
#define vec_extend(v, length)                                                              \
	do {                                                                               \
		size_t vec_length_ = (length);                                             \
		if (vec_length_ <= (v)->len)                                               \
			break;                                                             \
		vec_reserve(v, vec_length_ - (v)->len);                                    \
		memset((v)->at + (v)->len, 0, (vec_length_ - (v)->len) * sizeof *(v)->at); \
		(v)->len = vec_length_;                                                    \
	} while (0)

#define vec_last(v) ((v)->at[(v)->len - 1])
#define vec_free(v) (free((v)->at), (v)->at = NULL, (void)((v)->len = (v)->cap = 0))
#define vec_sort(v, compare) ((v)->len > 1 ? qsort((v)->at, (v)->len, sizeof *(v)->at, compare) : (void)0)
#define vec_sort_with(v, compare, context) \
	((v)->len > 1 ? qsort_r((v)->at, (v)->len, sizeof *(v)->at, compare, (void *)(context)) : (void)0)

// `item` points at each element in turn. The loop must not grow the vector.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `item` is the name being declared
#define VEC_EACH(item, v) for (__typeof__(*(v)->at) *item = (v)->at; item && item < (v)->at + (v)->len; item++)

__attribute__((returns_nonnull)) void *vec_grow(void *at, size_t *cap, size_t len, size_t more, size_t size);
