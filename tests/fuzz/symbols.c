// Fuzzes naming: the bytes are offered as an ELF file, a perf map, a jitdump, a kallsyms and a mangled symbol.
#include <stdio.h>
#include <unistd.h>

#include "importers/symbols/demangle.h"
#include "importers/symbols/naming.h"

static void name_as(enum module_kind kind, const char *folder, const char *path, size_t size)
{
	SCOPED(profile_deinit) struct profile profile;
	profile_init(&profile, size % 2 ? WITH_EVERYTHING : WITH_FILES | WITH_LINES);
	const char *name = kind == MODULE_KERNEL_MODULE ? "[fuzz]" : path;
	struct module module = {.path = profile_string(&profile, name), .kind = kind};
	module.debug_path = module.path;
	module_id id = profile_module(&profile, module);
	for (uint64_t address = 0; address < 0x1400; address += 13)
		profile_address(&profile, id, address);
	if (kind == MODULE_KERNEL_MODULE) {
		struct module kernel = {.path = profile_string(&profile, "[kernel.kallsyms]"), .kind = MODULE_KERNEL};
		id = profile_module(&profile, kernel);
		for (uint64_t address = 0; address < 0x1400; address += 130)
			profile_address(&profile, id, address);
	}
	const struct request want = {.symbol_folders = {&folder, 1}};
	name_profile(&profile, &want, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char folder[] = P_tmpdir "/profkit-fuzz-XXXXXX";
	SCOPED_FREE char *path = mem_printf("%s/kallsyms", mkdtemp(folder));
	FILE *file = fopen(path, "wb");
	if (!file || fwrite(data, 1, size, file) != size || fclose(file))
		abort();
	static const enum module_kind kinds[] = {MODULE_ELF, MODULE_JIT, MODULE_KERNEL_MODULE};
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		name_as(kinds[i], folder, path, size);
	unlink(path);
	rmdir(folder);

	SCOPED_FREE char *symbol = strndup((const char *)data, size);
	free(demangle(symbol));
	return 0;
}
