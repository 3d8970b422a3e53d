#include "importers/symbols/dwarf_file.h"

#include <dwarf.h>
#include <sys/stat.h>

#include "importers/symbols/places.h"
#include "model/base/file.h"
#include "model/base/sort.h"

#define SECTIONS_FOR_NAMING                                                                                \
	"*debug_info *debug_abbrev *debug_str *debug_str_offsets *debug_line *debug_line_str *debug_addr " \
	"*debug_ranges *debug_rnglists *debug_aranges"

// libdw inflates every section that it knows, and opens whatever .gnu_debugaltlink names. So it is shown only the
// sections that are wanted, already inflated.
static void prepare_section(struct dwarf_handle *handle, size_t index, const char *wanted)
{
	struct elf_section *section = &handle->file->sections.at[index];
	Elf_Scn *shown = elf_getscn(handle->view, index);
	GElf_Shdr header = section->header;
	if (header.sh_type == SHT_STRTAB)
		return;
	if (!file_name_matches(section->name, wanted) || section != elf_file_section(handle->file, section->name) ||
	    !elf_file_contents(handle->file, section).len) {
		header.sh_type = SHT_NOBITS;
	} else if (section->inflated.len) {
		Elf_Data *forms[] = {elf_getdata(shown, NULL), elf_rawdata(shown, NULL)};
		for (size_t i = 0; i < COUNT_OF(forms) && forms[i]; i++) {
			forms[i]->d_buf = (void *)section->inflated.ptr;
			forms[i]->d_size = section->inflated.len;
		}
		header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	}
	gelf_update_shdr(shown, &header);
}

struct dwarf_handle dwarf_handle_open(struct elf_file *file, const char *sections)
{
	struct dwarf_handle handle = {file};
	// Opened anew, as libdw finds the folder in which to seek .dwo files through the descriptor.
	SCOPED(file_close) int fd = file ? file_open_regular(file->path) : -1;
	handle.view = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	if (!handle.view)
		return handle;
	for (size_t i = 1; i < file->sections.len; i++)
		prepare_section(&handle, i, sections);
	handle.dwarf = dwarf_begin_elf(handle.view, DWARF_C_READ, NULL);
	elf_cntl(handle.view, ELF_C_FDDONE);
	return handle;
}

void dwarf_handle_close(struct dwarf_handle *handle)
{
	dwarf_end(handle->dwarf);
	elf_end(handle->view);
}

// The indexes of the entries of .debug_aranges, keyed by the offset of their unit.
static vec_keyed listed_ranges(Dwarf *dwarf, Dwarf_Aranges **list)
{
	vec_keyed by_unit = {0};
	size_t count = 0;
	if (dwarf_getaranges(dwarf, list, &count))
		return by_unit;
	Dwarf_Off unit;
	for (size_t i = 0; i < count && !dwarf_getarangeinfo(dwarf_onearange(*list, i), NULL, NULL, &unit); i++)
		vec_push(&by_unit, (struct keyed){unit, i});
	sort_keyed(by_unit.at, by_unit.len);
	return by_unit;
}

static void add_range(struct dwarf_file *debug, uint64_t low, uint64_t high)
{
	if (low >= debug->code_start)
		vec_push(&debug->ranges, (struct unit_range){low, high, (uint32_t)debug->units.len});
}

// .debug_aranges spares decoding each unit's abbreviations, but lacks the units that clang compiled.
static void list_units(struct dwarf_file *debug)
{
	Dwarf_Aranges *list = NULL;
	SCOPED_VEC vec_keyed listed = listed_ranges(debug->main.dwarf, &list);
	size_t next = 0;
	Dwarf_Die die;
	uint8_t type;
	for (Dwarf_CU *unit = NULL; !dwarf_get_units(debug->main.dwarf, unit, &unit, NULL, &type, &die, NULL);) {
		size_t known = debug->ranges.len, first = next;
		Dwarf_Addr base, low, high;
		for (Dwarf_Word size; next < listed.len && listed.at[next].key <= dwarf_dieoffset(&die); next++)
			if (!dwarf_getarangeinfo(dwarf_onearange(list, listed.at[next].value), &low, &size, NULL))
				add_range(debug, low, low + size);
		if (next == first && (type == DW_UT_compile || type == DW_UT_skeleton))
			for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &low, &high)) > 0;)
				add_range(debug, low, high);
		if (debug->ranges.len > known)
			vec_push(&debug->units, die);
	}
}

void dwarf_file_open(const struct elf_search *search, struct elf_file *file, struct dwarf_file *debug)
{
	*debug = (struct dwarf_file){.code_start = UINT64_MAX};
	if (!file || file->type == ET_REL) // whose DWARF would have to be relocated first
		return;
	VEC_EACH(section, &file->sections)
		if (section->header.sh_flags & SHF_EXECINSTR)
			debug->code_start = MIN(debug->code_start, section->header.sh_addr);
	debug->main = dwarf_handle_open(file, SECTIONS_FOR_NAMING);
	if (!debug->main.dwarf)
		return;
	debug->supplement = dwarf_handle_open(elf_find_supplement(search, file), SECTIONS_FOR_NAMING);
	if (debug->supplement.dwarf)
		dwarf_setalt(debug->main.dwarf, debug->supplement.dwarf);
	list_units(debug);
}

void dwarf_file_deinit(struct dwarf_file *debug)
{
	dwarf_handle_close(&debug->main);
	dwarf_handle_close(&debug->supplement);
	elf_file_close(&debug->supplement.file);
	vec_free(&debug->units);
	vec_free(&debug->ranges);
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

// libdw opens a .dwo file itself, and would block on a FIFO. These are the paths that it tries.
static bool names_only_regular_files(const struct dwarf_file *debug, Dwarf_Die *skeleton)
{
	Dwarf_Attribute found;
	const char *name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &found));
	name = name ? name : dwarf_formstring(dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &found));
	const char *built_in = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &found));
	SCOPED_FREE char *beside = realpath(debug->main.file->path, NULL);
	if (!name || !beside)
		return false;
	*strrchr(beside, '/') = '\0';

	SCOPED(places_deinit) struct places places = {0};
	places_add(&places, "%s/%s", *name == '/' ? "" : beside, name);
	if (built_in)
		places_add(&places, "%s/%s/%s", *built_in == '/' ? "" : beside, built_in, name);
	struct stat status;
	VEC_EACH(path, &places.paths)
		if (!stat(*path, &status) && !S_ISREG(status.st_mode))
			return false;
	return true;
}

Dwarf_Die dwarf_file_unit_root(const struct dwarf_file *debug, Dwarf_Die *unit)
{
	Dwarf_Die split = {0};
	if (names_only_regular_files(debug, unit))
		dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	return split.addr ? split : *unit;
}
