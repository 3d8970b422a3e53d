// Fuzzes gmon.out, which the general target cannot read for want of its program. Run it from the project's root.
#include <unistd.h>

#include "importers/importer.h"
#include "importers/spool.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	// The last byte of the version is set in a big-endian file.
	const char *exe = size > 7 && data[7] ? "tests/data/gmon/powerpc" : "tests/data/gmon/x86_64";
	struct error err;
	SCOPED(spool_deinit) struct spool spool = {0};
	SCOPED(input_deinit) struct input in = input_at("fuzz");
	if (access(exe, R_OK) || !spool_write(&spool, data, size, &err) || !spool_finish(&spool, &in, &err))
		abort();
	struct capture capture = {importer_named("gmon"), "fuzz", .inputs = {&in, 1}};
	SCOPED(profile_deinit) struct profile profile;
	profile_init(&profile, WITH_STACKS | WITH_CALLS);
	capture.importer->read(&capture, &(struct request){.exe = exe, .partial = size & 1}, &profile, &err);
	return 0;
}
