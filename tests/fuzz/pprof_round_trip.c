// Whatever reads as a pprof file must be written so that it reads back with the same costs.
#include "exporters/exporter.h"
#include "importers/importer.h"
#include "importers/symbols/naming.h"

static bool read_pprof(struct bytes bytes, struct profile *profile)
{
	const struct request want = {0};
	struct input in = {.path = "fuzz", .data = bytes, .loaded = true};
	struct capture capture = {importer_named("pprof"), .inputs = {&in, 1, 1}};
	if (!capture.importer->read(&capture, &want, profile, &(struct error){0}))
		return false;
	name_profile(profile, &want, NULL);
	return !profile->fault;
}

// Leaves out names, whose invalid UTF-8 is repaired.
static uint64_t sum_of_samples(const struct profile *profile)
{
	uint64_t sum = 0;
	VEC_EACH(row, &profile->samples.rows) {
		const struct location *leaf = &profile->locations.at[profile_leaf(profile, row)];
		uint64_t key[] = {row->event,
				  row->cpu,
				  row->flags,
				  profile->threads.at[row->thread].tid,
				  samples_depth(&profile->samples, row->stack),
				  leaf->line,
				  leaf->inlined_count};
		uint64_t count = profile->events.at[row->event].counts_samples ? row->count : 0;
		sum += (3 * row->weight + 5 * count) * hash_bytes(key, sizeof key);
	}
	return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(profile_deinit) struct profile read, read_back;
	profile_init(&read, WITH_EVERYTHING);
	profile_init(&read_back, WITH_EVERYTHING);
	if (!read_pprof((struct bytes){data, size}, &read) || !read.events.len)
		return 0;
	SCOPED(output_deinit) struct output written;
	output_open_memory(&written);
	const struct export_options options = {"fuzz", .instructions = size & 1};
	if (exporter_named("pprof")->write(&read, &options, &written, &(struct error){0}) &&
	    (!read_pprof((struct bytes){(const uint8_t *)written.buffer, written.used}, &read_back) ||
	     sum_of_samples(&read) != sum_of_samples(&read_back)))
		abort();
	return 0;
}
