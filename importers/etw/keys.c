#include "importers/etw/keys.h"

#include "model/base/sort.h"

struct key_history {
	vec_keyed definitions; // by time: the frames' blob, and the size of their words
	size_t expired;
	struct frames frames; // of the next definition
};

static struct key_history *history_of(const struct stack_keys *keys, uint64_t key)
{
	uint64_t index = map_get(&keys->history_of_key, key);
	return index ? &keys->histories.at[index - 1] : NULL;
}

void keys_note(struct stack_keys *keys, const struct record *definition)
{
	struct cursor c = record_payload(definition);
	uint64_t *index = map_at(&keys->history_of_key, cursor_word(&c, definition->pointer_size));
	if (!*index) {
		vec_extend(&keys->histories, keys->histories.len + 1);
		*index = keys->histories.len;
	}
	size_t size = cursor_left(&c);
	blob_id frames = pool_add(keys->pool, (struct bytes){cursor_take(&c, size), size});
	vec_push(&keys->histories.at[*index - 1].definitions,
		 (struct keyed){definition->time, pair_key(frames, definition->pointer_size)});
}

static void load_next(const struct stack_keys *keys, struct key_history *history)
{
	uint64_t next =
		history->expired < history->definitions.len ? history->definitions.at[history->expired].value : 0;
	struct cursor c = cursor_over(pool_get(keys->pool, (blob_id)(next >> 32)));
	history->frames = frames_to_end(&c, (uint32_t)next);
}

void keys_settle(struct stack_keys *keys)
{
	VEC_EACH(history, &keys->histories) {
		sort_keyed(history->definitions.at, history->definitions.len);
		load_next(keys, history);
	}
}

void keys_expire(struct stack_keys *keys, const struct record *definition)
{
	struct cursor c = record_payload(definition);
	struct key_history *history = history_of(keys, cursor_word(&c, definition->pointer_size));
	if (!history)
		return;
	history->expired++;
	load_next(keys, history);
}

struct frames keys_frames(const struct stack_keys *keys, uint64_t key)
{
	const struct key_history *history = history_of(keys, key);
	return history ? history->frames : (struct frames){0};
}

void keys_deinit(struct stack_keys *keys)
{
	VEC_EACH(history, &keys->histories)
		vec_free(&history->definitions);
	vec_free(&keys->histories);
	map_deinit(&keys->history_of_key);
}
