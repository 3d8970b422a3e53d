// ZIP archives: PerfView's .etl.zip, and Visual Studio's .vspx and one form of .diagsession.
#include <archive.h>
#include <archive_entry.h>

#include "importers/archive/members.h"

enum { END_RECORD_SIZE = 22 };

static void close_archive(struct archive **zip)
{
	archive_read_free(*zip);
}

// A whole archive ends in this record and a comment of at most 64 KiB.
static bool has_end_record(struct bytes data)
{
	size_t tail = MIN(data.len, END_RECORD_SIZE + UINT16_MAX);
	return tail >= END_RECORD_SIZE &&
	       memmem(data.ptr + data.len - tail, tail - END_RECORD_SIZE + 4, "PK\x05\x06", 4);
}

static size_t position_in(struct archive *zip)
{
	return (size_t)archive_filter_bytes(zip, 0);
}

static bool unreadable(struct archive *zip, const struct input *in, struct error *err)
{
	if (archive_read_has_encrypted_entries(zip) > 0)
		return fail_at(err, in, position_in(zip), "the archive is encrypted; unpack it first");
	const char *cause = archive_error_string(zip);
	struct text lines = text_of(cause ? cause : "no reason given"), first = text_cut(&lines, '\n');
	return fail_at(err, in, position_in(zip),
		       "the ZIP archive cannot be read (%.*s); copy it again, or unpack it with another tool",
		       TEXT_ARG(first));
}

static bool unpack_member(struct archive *zip, struct members *members, bool cut, struct error *err)
{
	const void *block;
	size_t size;
	int status = ARCHIVE_EOF;
	for (la_int64_t offset; members->role != MEMBER_UNWANTED &&
				(status = archive_read_data_block(zip, &block, &size, &offset)) == ARCHIVE_OK;) {
		if (!member_write(members, block, size, err))
			return false;
		input_consumed(members->archive, position_in(zip));
	}
	bool broken = status != ARCHIVE_OK && status != ARCHIVE_EOF;
	return broken && !cut ? unreadable(zip, members->archive, err) : member_end(members, broken, err);
}

bool unpack_zip(struct members *members, struct error *err)
{
	struct input *in = members->archive;
	bool cut = !has_end_record(in->data);
	if (cut && !members->want->partial)
		return fail_at(err, in, in->data.len, "the ZIP archive is cut short; " CURE_PARTIAL);
	members->profile->partial |= cut;

	SCOPED(close_archive) struct archive *zip = archive_read_new();
	if (!zip || archive_read_support_format_zip(zip) != ARCHIVE_OK)
		mem_exhausted();
	if (archive_read_open_memory(zip, in->data.ptr, in->data.len) != ARCHIVE_OK)
		return unreadable(zip, in, err);
	struct archive_entry *entry;
	int status;
	// A warning is about a name that the locale cannot show.
	while ((status = archive_read_next_header(zip, &entry)) == ARCHIVE_OK || status == ARCHIVE_WARN) {
		if (archive_entry_filetype(entry) != AE_IFREG)
			continue;
		const char *name = archive_entry_pathname(entry);
		member_begin(members, name ? name : "member");
		if (!unpack_member(zip, members, cut, err))
			return false;
	}
	return status == ARCHIVE_EOF || cut || unreadable(zip, in, err);
}
