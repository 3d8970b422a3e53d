#include "importers/pprof/maps.h"

#include <limits.h>
#include <unistd.h>

#include "importers/symbols/elf_file.h"

struct mapping mapping_of_file(struct profile *profile, struct mapped_file file)
{
	struct text path = profile->strings.at[file.path];
	struct mapping mapping = {.start = file.start, .end = file.end, .bias = file.start - file.offset};
	struct module module = {.path = file.path, .kind = MODULE_ELF, .main = file.main};
	const char *build_id = profile_text(profile, file.build_id);
	if (!build_id[strspn(build_id, "0123456789abcdef")]) // Go has build ids of another kind too
		module.identity = file.build_id;

	if (text_starts(path, "[kernel.kallsyms]")) {
		module.path = profile_string(profile, "[kernel.kallsyms]");
		module.kernel = true;
		module.main = false;
		module.kind = MODULE_NAMED; // nothing says where the kernel was loaded
	} else if (text_starts(path, "[") || text_starts(path, "//anon")) {
		module.kind = MODULE_NAMED;
	} else if (!file.start && !file.offset) { // a writer that knows no load address
		module.kind = MODULE_ELF_LINKED;
	}
	mapping.module = profile_module(profile, module);
	return mapping;
}

module_id unmapped_module(struct profile *profile)
{
	return profile_module(profile, (struct module){.path = profile_string(profile, "[unknown]")});
}

// `START-END PERMISSIONS OFFSET DEVICE INODE PATH`, or the older `START-END: PATH`. Leaves the path in `line`.
static bool parse_code_range(struct text *line, struct mapped_file *file)
{
	if (!text_take_hex(line, &file->start) || !text_eat(line, "-") || !text_take_hex(line, &file->end))
		return false;
	if (!text_eat(line, ":")) {
		struct text permissions = text_word(line), offset = text_word(line);
		if (!text_find(permissions, "x") || !text_take_hex(&offset, &file->offset))
			return false;
		text_word(line);
		text_word(line);
	}
	*line = text_trim(*line);
	if (text_ends(*line, " (deleted)"))
		line->len -= strlen(" (deleted)");
	return file->start < file->end && line->len;
}

static bool is_library(struct text path)
{
	struct text name = text_base_name(path);
	return text_starts(path, "[") || text_ends(name, ".so") || text_find(name, ".so.") || text_ends(name, ".dylib");
}

// A line `NAME=VALUE` lets later paths begin with `$NAME`.
static string_id expand_path(struct profile *profile, struct text definition, struct text path)
{
	struct text name = text_cut(&definition, '=');
	if (!name.len || path.len <= name.len || path.len > PATH_MAX || *path.ptr != '$' ||
	    memcmp(path.ptr + 1, name.ptr, name.len))
		return profile_intern(profile, path);
	path = text_skip(path, name.len + 1);
	return profile_printf(profile, "%.*s%.*s", (int)definition.len, definition.ptr, (int)path.len, path.ptr);
}

// The map has no build ids, but a file at the same path whose code ends on another page is another build.
static bool is_another_build(const char *path, struct mapped_file mapped)
{
	SCOPED(elf_file_close) struct elf_file *file = *path == '/' ? elf_file_open(path) : NULL;
	if (!file)
		return false;
	uint64_t end = mapped.offset + (mapped.end - mapped.start);
	VEC_EACH(segment, &file->segments)
		if (end - (segment->offset + segment->size) < (uint64_t)getpagesize())
			return false;
	return true;
}

static void map_file(struct address_space *space, struct profile *profile, const struct request *want,
		     struct mapped_file file)
{
	struct mapping mapping = mapping_of_file(profile, file);
	bool replaced = want->symbol_folders.len || (want->exe && file.main);
	if (!replaced && is_another_build(profile_text(profile, file.path), file)) {
		struct module unnamed = {.path = file.path, .main = file.main};
		unnamed.problem = profile_printf(profile,
						 "%s is another build than the one that ran and was not used; "
						 "put that one in a folder and give that with --symbols",
						 profile_text(profile, file.path));
		mapping.module = profile_module(profile, unnamed);
	}
	address_space_map(space, mapping);
}

void read_memory_map(struct lines lines, const struct request *want, struct profile *profile,
		     struct address_space *space)
{
	struct text definition = {0};
	bool main_seen = false;
	for (struct text line; lines_next(&lines, &line);) {
		struct mapped_file file = {0};
		struct text path = line = text_trim(line);
		if (parse_code_range(&path, &file)) {
			file.path = expand_path(profile, definition, path);
			file.main = !main_seen && !is_library(path);
			main_seen |= file.main;
			map_file(space, profile, want, file);
		} else if (line.len < PATH_MAX && text_find(line, "=")) {
			definition = line;
		}
	}
	if (space->maps.len)
		return;
	if (want->exe) {
		struct mapped_file whole = {
			.end = UINT64_MAX, .path = profile_string(profile, want->exe), .main = true};
		address_space_map(space, mapping_of_file(profile, whole));
	} else {
		profile_note(profile,
			     "it has no memory map, so its addresses have no names; give the program with --exe");
	}
}

location_id locate_address(struct address_space *space, struct profile *profile, uint64_t address)
{
	size_t known = profile->locations.len;
	location_id location = address_space_locate(space, profile, address);
	const struct module *module = &profile->modules.at[profile->locations.at[location].module];
	if (module->problem && location >= known) // worth a message only now that code in it was sampled
		profile_note(profile, "%s: %s", profile_text(profile, module->name),
			     profile_text(profile, module->problem));
	return location ? location : profile_address(profile, unmapped_module(profile), address);
}
