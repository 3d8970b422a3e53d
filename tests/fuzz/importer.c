// Fuzzes any importer: the one that FUZZ_FORMAT names, or else the one whose probe accepts the bytes.
#include "importers/importer.h"
#include "importers/spool.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *format = getenv("FUZZ_FORMAT");
	const struct importer *probed = importer_for((struct bytes){data, MIN(size, INPUT_HEAD_SIZE)});
	struct capture capture = {.importer = format ? importer_named(format) : probed, .name = "fuzz"};
	if (!capture.importer || !size)
		return 0;

	struct error err;
	SCOPED(spool_deinit) struct spool spool = {0};
	SCOPED(input_deinit) struct input in = input_at("fuzz");
	if (!spool_write(&spool, data, size, &err) || !spool_finish(&spool, &in, &err))
		abort();
	capture.inputs.at = &in;
	capture.inputs.len = 1;

	// The size chooses the request, so that every path is reached with files as they are.
	const struct request want = {.partial = size & 1};
	SCOPED(profile_deinit) struct profile profile;
	profile_init(&profile, size % 3 ? WITH_EVERYTHING : 0);
	capture.importer->read(&capture, &want, &profile, &err);
	return 0;
}
