#include "importers/identify.h"

#define OLD_PPROF_TEXT "it is in one of pprof's old text formats; convert it with pprof -proto"

static const struct {
	const char *start, *advice;
} look_alikes[] = {
	{"\xFF\xFE", "it is UTF-16 text, as a PowerShell redirect writes; convert it with iconv -f UTF-16 -t UTF-8"},
	{"\xFE\xFF", "it is UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8"},
	{"\177ELF", "it is a program, not a profile; give the profile, and the program with --exe"},
	{"Microsoft C/C++ MSF", "it is a PDB, not a profile; give the capture, and this file's folder with --symbols"},
	{"\3757zXZ", "it is compressed with xz; unpack it first (gzip and zstd are read as they are)"},
	{"BZh", "it is compressed with bzip2; unpack it first (gzip and zstd are read as they are)"},
	{"7z\xBC\xAF", "it is a 7-Zip archive; unpack it first"},
	{"version https://git-lfs", "it is a Git LFS pointer; fetch the file itself with git lfs pull"},
	{"--- contention", OLD_PPROF_TEXT},
	{"--- mutex:", OLD_PPROF_TEXT},
	{"--- heapz", OLD_PPROF_TEXT},
	{"--- threadz", OLD_PPROF_TEXT},
	{"goroutine profile:", OLD_PPROF_TEXT},
	{"threadcreate profile:", OLD_PPROF_TEXT},
	{"heap_v2/", "it is a heap profile of jemalloc; convert it with jeprof --collapsed"},
};

const char *advice_on_look_alike(struct bytes head)
{
	for (size_t i = 0; i < COUNT_OF(look_alikes); i++)
		if (text_starts((struct text){(const char *)head.ptr, head.len}, look_alikes[i].start))
			return look_alikes[i].advice;
	return NULL;
}

static const char *explain_unknown(struct bytes head)
{
	if (advice_on_look_alike(head))
		return advice_on_look_alike(head);
	if (memchr(head.ptr, '\r', head.len) && !memchr(head.ptr, '\n', head.len) && !memchr(head.ptr, 0, head.len))
		return "its lines end in a lone carriage return; convert it with tr '\\r' '\\n'";
	return "it is in no format that profkit reads; see profkit --help for those, or force one with --from";
}

struct identity identify(struct input *in, const struct request *want, struct error *why)
{
	SCOPED_FREE uint8_t *bytes = mem_alloc(INPUT_HEAD_SIZE, 1);
	struct bytes head = {bytes, 0};
	if (!input_peek(in, want, bytes, &head.len, why))
		return (struct identity){.unreadable = true};
	if (!head.len) {
		input_error(why, in, false, 0, "the file is empty; check that the recording ran and finished");
		return (struct identity){.empty = true};
	}
	struct identity identity = {.importer = want->from ? importer_named(want->from) : importer_for(head)};
	if (!identity.importer)
		input_error(why, in, false, 0, "%s", explain_unknown(head));
	else if (identity.importer->family && !in->loaded)
		identity.family = identity.importer->family(in->path, head);
	return identity;
}
