// Runs of bytes, each kept once, and Windows strings. A capture repeats its paths, names and stacks many times, and
// most are never needed as text.
#pragma once

#include <iconv.h>

#include "importers/cursor.h"
#include "model/profile.h"

typedef uint32_t blob_id; // 0 is the empty run

struct pool {
	VEC(struct bytes) blobs;
	struct index index;
	struct arena arena;
	iconv_t from_wide;
	vec_char text;
};

void pool_init(struct pool *pool);
void pool_deinit(struct pool *pool);

blob_id pool_add(struct pool *pool, struct bytes bytes);

static inline struct bytes pool_get(const struct pool *pool, blob_id blob)
{
	return pool->blobs.at[blob];
}

// UTF-16 as UTF-8, valid until the next call.
struct text pool_text(struct pool *pool, struct bytes wide);

// UTF-16 up to a NUL, which is taken too, or to the end.
struct bytes cursor_wide(struct cursor *c);
