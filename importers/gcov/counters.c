#include "importers/gcov/counters.h"

enum { COUNTER_SIZE = 8 };

static void add_set(struct counters *counters, struct counter_set set, const struct gcov_record *record)
{
	uint64_t *first = map_at(&counters->first_set, set.key.ident);
	set.values = record->body;
	set.count = (record->zero_bytes + cursor_left(&record->body)) / COUNTER_SIZE;
	set.next = (uint32_t)*first;
	vec_push(&counters->sets, set);
	*first = counters->sets.len;
}

bool counters_read(struct counters *counters, const struct input *in, const struct gcov_file *notes, bool partial,
		   struct error *err)
{
	struct gcov_file file;
	if (!gcov_open(&file, in, GCOV_DATA, err))
		return false;
	if (file.stamp != notes->stamp || file.version != notes->version)
		return fail_at(err, in, file.version == notes->version ? 8 : 4,
			       "it comes from another build than %s (their stamps differ); " CURE_OTHER_BUILD,
			       notes->in->path);

	struct gcov_record record;
	struct counter_set pending = {0};
	bool in_function = false; // between its record and its counters
	size_t functions = 0;
	while (gcov_next_record(&file, &record)) {
		if (record.tag == TAG_FUNCTION && in_function)
			return fail_at(err, in, pending.offset, "a function has no counters; " CURE_DAMAGED);
		functions += record.tag == TAG_FUNCTION;
		// An empty record stands for a function whose code the linker took from another unit.
		if (record.tag == TAG_FUNCTION && cursor_left(&record.body)) {
			pending = (struct counter_set){in, record.offset, gcov_function_key(&file, &record.body)};
			in_function = true;
			if (record.body.failed)
				return fail_at(err, in, record.offset, "a function record is too short; " CURE_DAMAGED);
		} else if (record.tag == TAG_ARC_COUNTERS) {
			if (!in_function)
				return fail_at(err, in, record.offset, "counters belong to no function; " CURE_DAMAGED);
			add_set(counters, pending, &record);
			in_function = false;
		}
	}
	if (in->cut || file.rest.failed || in_function) {
		counters->cut = true;
		return partial || fail_at(err, in, record.offset, "the file is cut short; " CURE_PARTIAL);
	}
	if (!file.terminated && (!counters->unterminated || functions < counters->unterminated_functions)) {
		counters->unterminated = in;
		counters->unterminated_functions = functions;
	}
	return true;
}

static struct counter_set *claim(struct counters *counters, uint64_t index_plus_one)
{
	struct counter_set *set = index_plus_one ? &counters->sets.at[index_plus_one - 1] : NULL;
	if (!set || set->claimed)
		return NULL;
	set->claimed = true;
	return set;
}

struct counter_set *counters_claim(struct counters *counters, uint32_t ident)
{
	return claim(counters, map_get(&counters->first_set, ident));
}

struct counter_set *counters_next(struct counters *counters, const struct counter_set *set)
{
	return claim(counters, set->next);
}

// The low word comes first in either byte order.
uint64_t counter_take(struct counter_set *set)
{
	uint32_t low = cursor_u32(&set->values);
	return pair_key(cursor_u32(&set->values), low);
}

void counters_deinit(struct counters *counters)
{
	vec_free(&counters->sets);
	map_deinit(&counters->first_set);
}
