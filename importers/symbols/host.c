#include "importers/symbols/host.h"

#include <sys/utsname.h>

#include "importers/symbols/elf_file.h"
#include "importers/symbols/whole_file.h"

bool notes_have_build_id(const char *path, const char *build_id)
{
	SCOPED(whole_file_deinit) struct whole_file notes;
	whole_file_read(path, &notes);
	struct build_id found = build_id_in_notes(notes.contents, BYTE_ORDER == BIG_ENDIAN);
	return build_id_matches(&found, build_id);
}

bool is_from_this_host(const struct profile *profile)
{
	struct utsname system;
	if (uname(&system))
		return false;
	bool same_name = false, same_release = false;
	VEC_EACH(fact, &profile->facts) {
		struct text name = profile->strings.at[fact->name], value = profile->strings.at[fact->value];
		same_name |= text_is(name, "host") && text_is(value, system.nodename);
		same_release |= text_is(name, "os") && text_eat(&value, "Linux ") && text_is(value, system.release);
	}
	return same_name && same_release;
}
