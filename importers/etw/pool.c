#include "importers/etw/pool.h"

void pool_init(struct pool *pool)
{
	// Windows allows half of a surrogate pair in a name; IGNORE drops it.
	*pool = (struct pool){.from_wide = iconv_open("UTF-8//IGNORE", "UTF-16LE")};
	if (pool->from_wide == (iconv_t)-1)
		mem_exhausted();
	vec_extend(&pool->blobs, 1);
}

void pool_deinit(struct pool *pool)
{
	iconv_close(pool->from_wide);
	vec_free(&pool->blobs);
	vec_free(&pool->text);
	index_deinit(&pool->index);
	arena_deinit(&pool->arena);
}

blob_id pool_add(struct pool *pool, struct bytes bytes)
{
	if (!bytes.len)
		return 0;
	struct index_search search = index_search(&pool->index, hash_bytes(bytes.ptr, bytes.len));
	for (blob_id id; index_next(&search, &id);)
		if (pool->blobs.at[id].len == bytes.len && !memcmp(pool->blobs.at[id].ptr, bytes.ptr, bytes.len))
			return id;
	index_insert(&search, pool->blobs.len);
	bytes.ptr = memcpy(arena_array(&pool->arena, bytes.len, 1), bytes.ptr, bytes.len);
	vec_push(&pool->blobs, bytes);
	return (blob_id)pool->blobs.len - 1;
}

struct text pool_text(struct pool *pool, struct bytes wide)
{
	if (!wide.len)
		return text_of("");
	size_t room = wide.len * 2;
	vec_reserve(&pool->text, room);
	char *from = (char *)wide.ptr, *to = pool->text.at;
	iconv(pool->from_wide, &from, &wide.len, &to, &room);
	return text_between(pool->text.at, to);
}

static bool has_zero_unit(uint64_t four_units)
{
	return (four_units - 0x0001000100010001U) & ~four_units & 0x8000800080008000U;
}

struct bytes cursor_wide(struct cursor *c)
{
	size_t left = cursor_left(c), length = 0;
	if (!left)
		return (struct bytes){0};
	const uint8_t *start = c->file + c->pos;
	while (length + 8 <= left && !has_zero_unit(load_le64(start + length)))
		length += 8;
	while (length + 2 <= left && load_le16(start + length))
		length += 2;
	cursor_take(c, MIN(length + 2, left));
	return (struct bytes){start, length};
}
