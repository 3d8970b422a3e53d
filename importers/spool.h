// Collects bytes of unknown length into an input: in memory while they are few, then in a nameless temporary file.
#pragma once

#include "importers/input.h"

// Ready when zeroed.
struct spool {
	vec_char buffer;
	bool on_disk;
	int fd;
	uint64_t size;
};

// The messages of both lack the input's name.
bool spool_write(struct spool *spool, const void *bytes, size_t size, struct error *err);
// Replaces the data of `into`, which is then loaded.
bool spool_finish(struct spool *spool, struct input *into, struct error *err);
void spool_deinit(struct spool *spool);
