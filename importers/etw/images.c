#include "importers/etw/images.h"

#include <strings.h>

enum { MOST_VOLUMES = 64 };

struct volume {
	string_id device, drive; // both end in a backslash
};

void images_note_volume(struct images *images, const struct record *record)
{
	struct cursor c = record_payload(record);
	string_id device = profile_intern(images->profile, pool_text(images->pool, cursor_wide(&c)));
	struct text drive = pool_text(images->pool, cursor_wide(&c));
	if (device && drive.len > 2 && drive.ptr[1] == ':' && images->volumes.len < MOST_VOLUMES)
		vec_push(&images->volumes, (struct volume){device, profile_intern(images->profile, drive)});
}

static string_id path_with_drive(struct images *images, struct text path)
{
	struct profile *profile = images->profile;
	VEC_EACH(volume, &images->volumes) {
		struct text device = profile->strings.at[volume->device];
		if (path.len > device.len && !strncasecmp(path.ptr, device.ptr, device.len))
			return profile_printf(profile, "%s%.*s", profile_text(profile, volume->drive),
					      (int)(path.len - device.len), path.ptr + device.len);
	}
	return profile_intern(profile, path);
}

static string_id intern_lower_case(struct profile *profile, struct text text)
{
	SCOPED_FREE char *lower = mem_alloc(text.len, 1);
	for (size_t i = 0; i < text.len; i++)
		lower[i] = (char)(text.ptr[i] >= 'A' && text.ptr[i] <= 'Z' ? text.ptr[i] + 'a' - 'A' : text.ptr[i]);
	return profile_intern(profile, (struct text){lower, text.len});
}

// As a symbol store spells it: the GUID as printed but without hyphens, then the age.
static void read_debug_id(struct profile *profile, struct bytes id, struct module *module)
{
	if (!id.len)
		return;
	module->identity = profile_printf(profile, "%08" PRIX32 "%04X%04X%016" PRIX64 "%" PRIX32, load_le32(id.ptr),
					  load_le16(id.ptr + 4), load_le16(id.ptr + 6), load_u64(id.ptr + 8, true),
					  load_le32(id.ptr + 16));
	module->debug_path = profile_intern(profile, (struct text){(const char *)id.ptr + 20, id.len - 20});
}

static module_id add_module(struct images *images, const struct span *image)
{
	struct profile *profile = images->profile;
	struct module module = {
		.path = path_with_drive(images, pool_text(images->pool, pool_get(images->pool, image->name))),
		.kind = MODULE_PE,
		.kernel = !image->process,
		.link_time = image->link_time,
		.size = image->size,
	};
	module.name = intern_lower_case(profile, text_base_name(profile->strings.at[module.path]));
	module.main = !module.kernel && text_ends(profile->strings.at[module.name], ".exe");
	read_debug_id(profile, pool_get(images->pool, image->debug_id), &module);

	// One file goes by many paths: \SystemRoot or a device, and in any letter case.
	string_id file = module.identity ? module.name : intern_lower_case(profile, profile->strings.at[module.path]);
	uint64_t *known = map_at(&images->module_of_file, pair_key(file, module.identity));
	if (!*known)
		*known = profile_module(profile, module);
	if (*known && !profile->modules.at[*known].link_time)
		profile->modules.at[*known].link_time = module.link_time;
	return (module_id)*known;
}

module_id images_module(struct images *images, const struct span *image)
{
	uint32_t key[] = {image->name, image->debug_id, image->link_time};
	uint32_t spelling = keyset_intern(&images->spellings, key, sizeof key);
	if (spelling == images->module_of_spelling.len)
		vec_push(&images->module_of_spelling, add_module(images, image));
	return images->module_of_spelling.at[spelling];
}

void images_deinit(struct images *images)
{
	vec_free(&images->volumes);
	keyset_deinit(&images->spellings);
	vec_free(&images->module_of_spelling);
	map_deinit(&images->module_of_file);
}
