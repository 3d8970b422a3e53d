// Names addresses in a Windows module from one file that travels inside the capture.
#pragma once

#include "importers/symbols/naming.h"

// Dense where small images have their code, and sparse beyond.
static inline void name_with_attachment(struct bytes file, const char *name, const char *identity, struct module module)
{
	SCOPED(profile_deinit) struct profile profile;
	profile_init(&profile, file.len % 5 ? WITH_EVERYTHING : 0);
	module.kind = MODULE_PE;
	module.path = profile_string(&profile, "app.exe");
	module.identity = profile_string(&profile, identity);
	module_id id = profile_module(&profile, module);
	for (uint64_t address = 0x1000; address < UINT64_C(1) << 33; address += address < 0x1200 ? 3 : address / 8)
		profile_address(&profile, id, address);
	uint8_t *copy = memcpy(mem_alloc(file.len, 1), file.ptr, file.len);
	string_id path = profile_string(&profile, name);
	vec_push(&profile.attachments, (struct attachment){path, copy, file.len});
	name_profile(&profile, &(struct request){0}, NULL);
}
