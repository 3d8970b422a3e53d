// Fuzzes a .gcno together with its .gcda, which is whatever begins with the second magic number.
#include "importers/importer.h"
#include "importers/spool.h"

static struct input input_of(const char *name, const uint8_t *data, size_t size)
{
	struct error err;
	SCOPED(spool_deinit) struct spool spool = {0};
	struct input in = input_at(name);
	if (!spool_write(&spool, data, size, &err) || !spool_finish(&spool, &in, &err))
		abort();
	return in;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *counters = memmem(data, size, "adcg", 4);
	if (!counters)
		counters = memmem(data, size, "gcda", 4);
	if (!counters || counters == data)
		return 0;
	size_t split = (size_t)(counters - data);
	struct input pair[] = {input_of("fuzz.gcno", data, split), input_of("fuzz.gcda", counters, size - split)};
	struct capture capture = {importer_named("gcov"), "fuzz", .inputs = {pair, COUNT_OF(pair)}};

	struct error err;
	SCOPED(profile_deinit) struct profile profile;
	profile_init(&profile, WITH_EVERYTHING);
	capture.importer->read(&capture, &(struct request){.partial = size & 1}, &profile, &err);
	input_deinit(&pair[0]);
	input_deinit(&pair[1]);
	return 0;
}
