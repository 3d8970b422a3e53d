// What costs can be grouped by.
#pragma once

#include "model/report.h"

enum key {
	// Of a frame:
	KEY_FUNCTION,
	KEY_LINE,
	KEY_ADDRESS,
	KEY_CLASS,
	KEY_FILE,
	KEY_MODULE,
	// Of a whole sample:
	KEY_PROCESS,
	KEY_THREAD,
	KEY_CPU,
	KEY_LABELS,
	KEY_COUNT,
};

#define KEY_BIT(key) (1U << (key))
#define FRAME_KEYS (KEY_BIT(KEY_PROCESS) - 1)

struct keys {
	enum key at[KEY_COUNT];
	size_t len;
	unsigned bits;
};

#define KEYS_OF(...) keys_from((const enum key[]){__VA_ARGS__}, COUNT_OF(((const enum key[]){__VA_ARGS__})))
struct keys keys_from(const enum key *list, size_t count);
bool keys_parse(const char *list, struct keys *keys, struct error *err);
const char *key_name(enum key key);

// Of enum aspect.
unsigned keys_needs(const struct keys *keys);
// False, with how to record it, if the profile lacks what a key needs.
bool keys_available(const struct keys *keys, const struct profile *profile, struct error *err);

// A group is known by one of its members.
struct place {
	location_id location;
	thread_id thread;
	string_id labels;
	uint16_t cpu;
};

void keys_add_columns(const struct keys *keys, struct table *table);
void keys_put_cells(const struct keys *keys, const struct profile *profile, struct place place, struct report *report,
		    struct table *table);
// One short text for a group under one key, such as "app (1234)" or "main.c:12".
const char *key_label(enum key key, const struct profile *profile, struct place place, struct arena *arena);

static inline string_id file_at(const struct profile *profile, location_id location)
{
	string_id file = profile->locations.at[location].file;
	return file ? file : profile_function_at(profile, location)->file;
}

static inline string_id module_name_at(const struct profile *profile, location_id location)
{
	return profile->modules.at[profile->locations.at[location].module].name;
}
