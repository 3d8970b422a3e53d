#include "importers/symbols/elf_file.h"

#include <errno.h>
#include <libdeflate.h>
#include <zstd.h>

#include "importers/cursor.h"
#include "model/base/file.h"
#include "model/limits.h"

enum { PERF_BUILD_ID_DIGITS = 40, COMPRESSED_WITH_ZSTD = 2 };

struct build_id build_id_of_bytes(struct bytes raw)
{
	struct build_id id = {0};
	for (size_t i = 0; i < 2 * MIN(raw.len, BUILD_ID_MOST_BYTES); i++)
		id.hex[i] = "0123456789abcdef"[raw.ptr[i / 2] >> (i % 2 ? 0 : 4) & 15];
	return id;
}

struct build_id build_id_in_notes(struct bytes notes, bool big_endian)
{
	struct cursor c = {.file = notes.ptr, .end = notes.len, .big_endian = big_endian};
	while (cursor_left(&c)) {
		uint32_t owner_size = cursor_u32(&c), size = cursor_u32(&c), type = cursor_u32(&c);
		struct text owner = cursor_text(&c, owner_size);
		cursor_take(&c, -owner_size & 3);
		const uint8_t *contents = cursor_take(&c, size);
		if (contents && type == NT_GNU_BUILD_ID && text_is(owner, "GNU"))
			return build_id_of_bytes((struct bytes){contents, size});
		cursor_take(&c, -size & 3);
	}
	return (struct build_id){0};
}

bool build_id_matches(const struct build_id *id, const char *recorded)
{
	size_t length = strlen(id->hex), recorded_length = strlen(recorded);
	if (!length || strncmp(id->hex, recorded, MIN(length, recorded_length)) != 0)
		return false;
	if (length > recorded_length)
		return recorded_length == PERF_BUILD_ID_DIGITS;
	return strspn(recorded + length, "0") == recorded_length - length;
}

static struct bytes image_range(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	bool inside = offset <= file->image.len && size <= file->image.len - offset;
	return inside ? (struct bytes){file->image.ptr + offset, size} : (struct bytes){0};
}

static void read_notes(struct elf_file *file, uint64_t offset, uint64_t size)
{
	if (!file->build_id.hex[0])
		file->build_id = build_id_in_notes(image_range(file, offset, size), file->big_endian);
}

static void read_sections(struct elf_file *file)
{
	size_t names = 0;
	elf_getshdrstrndx(file->elf, &names);
	file->has_code = true;
	struct elf_section section = {0};
	while (gelf_getshdr(elf_getscn(file->elf, file->sections.len), &section.header)) {
		const char *name = elf_strptr(file->elf, names, section.header.sh_name);
		section.name = name ? name : "";
		if (section.header.sh_type == SHT_NOTE)
			read_notes(file, section.header.sh_offset, section.header.sh_size);
		if (section.header.sh_type == SHT_NOBITS && !strcmp(section.name, ".text"))
			file->has_code = false;
		vec_push(&file->sections, section);
	}
}

// A debug file keeps the addresses of segments but not their offsets. A linker puts each at the first free offset
// that agrees with its address modulo the alignment, so they can be worked out again.
static struct elf_segment segment_as_linked(const struct elf_file *file, const GElf_Phdr *header)
{
	uint64_t end = file->segments.len ? vec_last(&file->segments).offset + vec_last(&file->segments).size : 0;
	uint64_t padding = (header->p_vaddr - end) & (MAX(header->p_align, 1) - 1);
	return (struct elf_segment){end + padding, header->p_vaddr, header->p_memsz};
}

static void read_segments(struct elf_file *file)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type == PT_NOTE && !file->sections.len)
			read_notes(file, header.p_offset, header.p_filesz);
		if (header.p_type != PT_LOAD)
			continue;
		struct elf_segment stated = {header.p_offset, header.p_vaddr, header.p_filesz};
		struct elf_segment segment = file->has_code ? stated : segment_as_linked(file, &header);
		vec_push(&file->segments, segment);
	}
}

static struct elf_file *create(const char *path)
{
	elf_version(EV_CURRENT);
	struct elf_file *file = mem_zeroed(1, sizeof *file);
	file->path = arena_text(&file->arena, text_of(path));
	return file;
}

static struct elf_file *read_headers(struct elf_file *file)
{
	GElf_Ehdr header;
	if (!gelf_getehdr(file->elf, &header)) {
		elf_file_close(&file);
		errno = ENOEXEC;
		return NULL;
	}
	file->image.ptr = (const uint8_t *)elf_rawfile(file->elf, &file->image.len);
	file->machine = header.e_machine;
	file->type = header.e_type;
	file->address_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	file->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
	read_sections(file);
	read_segments(file);
	return file;
}

struct elf_file *elf_file_open(const char *path)
{
	SCOPED(file_close) int fd = file_open_regular(path);
	if (fd < 0)
		return NULL;
	struct elf_file *file = create(path);
	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	file = read_headers(file);
	if (file)
		elf_cntl(file->elf, ELF_C_FDDONE);
	return file;
}

struct elf_file *elf_file_of_bytes(const char *name, struct bytes image)
{
	struct elf_file *file = create(name);
	file->elf = elf_memory(arena_text(&file->arena, (struct text){(const char *)image.ptr, image.len}), image.len);
	return read_headers(file);
}

void elf_file_close(struct elf_file **file)
{
	if (!*file)
		return;
	elf_end((*file)->elf);
	vec_free(&(*file)->segments);
	VEC_EACH(section, &(*file)->sections)
		free((void *)section->inflated.ptr);
	vec_free(&(*file)->sections);
	arena_deinit(&(*file)->arena);
	free(*file);
	*file = NULL;
}

size_t elf_file_memory(const struct elf_file *file)
{
	if (!file)
		return 0;
	size_t bytes = file->image.len + file->arena.total;
	VEC_EACH(section, &file->sections)
		bytes += section->inflated.len;
	return bytes;
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	VEC_EACH(segment, &file->segments)
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	return false;
}

static const struct elf_segment *segment_at(const struct elf_file *file, uint64_t address)
{
	VEC_EACH(segment, &file->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
	const struct elf_segment *segment = file->has_code ? segment_at(file, address) : NULL;
	if (!segment)
		return (struct bytes){0};
	uint64_t skipped = address - segment->address;
	return image_range(file, segment->offset + skipped, segment->size - skipped);
}

static bool has_gnu_compression(const struct elf_section *section)
{
	return text_starts(text_of(section->name), ".zdebug_");
}

struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	if (!file)
		return NULL;
	VEC_EACH(section, &file->sections) {
		bool named = !strcmp(section->name, name) ||
			     (has_gnu_compression(section) && !strcmp(section->name + 2, name + 1));
		if (named && section->header.sh_type != SHT_NOBITS && section->header.sh_size)
			return section;
	}
	return NULL;
}

static bool inflate_zlib(struct bytes packed, uint8_t *plain, size_t size)
{
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	if (!inflater)
		mem_exhausted();
	bool whole =
		libdeflate_zlib_decompress(inflater, packed.ptr, packed.len, plain, size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return whole;
}

// Not left to libelf: its zlib is several times slower than libdeflate, and it learnt zstd only in 0.189.
static struct bytes inflate_section(const struct elf_file *file, struct bytes stored, bool gnu_style)
{
	struct cursor c = {.file = stored.ptr, .end = stored.len, .big_endian = gnu_style || file->big_endian};
	uint32_t method = cursor_u32(&c); // in the GNU style, the letters ZLIB
	size_t word = gnu_style ? 8 : file->address_size;
	cursor_take(&c, gnu_style ? 0 : word - 4);
	uint64_t size = cursor_word(&c, word);
	cursor_take(&c, gnu_style ? 0 : word);
	size_t packed_size = cursor_left(&c);
	if (!packed_size || size > limit_expanded_size(packed_size))
		return (struct bytes){0};

	uint8_t *plain = mem_alloc(size + 1, 1);
	plain[size] = 0; // libdw does not check that the last string ends
	struct bytes packed = {stored.ptr + c.pos, packed_size};
	bool whole = method == COMPRESSED_WITH_ZSTD ? ZSTD_decompress(plain, size, packed.ptr, packed.len) == size
						    : inflate_zlib(packed, plain, size);
	return (struct bytes){plain, whole ? size : 0};
}

struct bytes elf_file_contents(struct elf_file *file, struct elf_section *section)
{
	if (!section || section->header.sh_type == SHT_NOBITS)
		return (struct bytes){0};
	struct bytes stored = image_range(file, section->header.sh_offset, section->header.sh_size);
	if (!(section->header.sh_flags & SHF_COMPRESSED) && !has_gnu_compression(section))
		return stored;
	if (!section->inflated.ptr)
		section->inflated = inflate_section(file, stored, has_gnu_compression(section));
	return section->inflated;
}
