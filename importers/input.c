#include "importers/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "importers/spool.h"
#include "importers/unpack.h"
#include "model/base/file.h"
#include "model/limits.h"

enum { CHUNK_SIZE = 256 << 10, SMALLEST_MAPPED = 128 << 10 };

struct input input_at(const char *path)
{
	return (struct input){.path = mem_printf("%s", path)};
}

void input_error(struct error *err, const struct input *in, bool is_line, size_t place, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED_FREE char *cause = mem_vprintf(format, args);
	va_end(args);
	error_set(err, is_line ? "%s: line %zu: %s" : "%s: offset 0x%zx: %s", in->path, place, cause);
}

static bool named_failure(const struct input *in, struct error *err)
{
	error_prefix(err, in->path);
	return false;
}

static bool unreadable(const struct input *in, struct error *err)
{
	const char *cure = errno == EACCES   ? "make it readable (a recording made with sudo belongs to root)"
			   : errno == ENOMEM ? "allow more memory"
					     : "check the path";
	return fail(err, "%s: cannot read it: %s; %s", in->path, strerror(errno), cure);
}

static bool read_to_end(struct input *in, int fd, struct error *err)
{
	SCOPED(spool_deinit) struct spool spool = {0};
	SCOPED_FREE char *chunk = mem_alloc(INPUT_HEAD_SIZE, 1);
	for (ssize_t got; (got = read(fd, chunk, INPUT_HEAD_SIZE));) {
		if (got < 0 && errno != EINTR)
			return unreadable(in, err);
		if (got > 0 && !spool_write(&spool, chunk, (size_t)got, err))
			return named_failure(in, err);
	}
	return spool_finish(&spool, in, err) || named_failure(in, err);
}

// Loads the bytes as they are stored, and says whether that can be done a second time.
static bool load_stored(struct input *in, bool *repeatable, struct error *err)
{
	bool standard = !strcmp(in->path, "-");
	SCOPED(file_close) int fd = standard ? dup(STDIN_FILENO) : open(in->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return unreadable(in, err);
	if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
		return fail(err, "%s: it is a device or a terminal; give a file, or pipe one in", in->path);
	*repeatable = S_ISREG(status.st_mode) && !standard;
	if (!S_ISREG(status.st_mode) || status.st_size < SMALLEST_MAPPED || lseek(fd, 0, SEEK_CUR))
		return read_to_end(in, fd, err);
	void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return unreadable(in, err);
	in->data = (struct bytes){data, (size_t)status.st_size};
	in->mapped = in->loaded = true;
	return true;
}

static bool check_unpacked(const struct input *in, const struct unpacker *unpacker, const struct request *want,
			   struct error *err)
{
	if (unpacker->state == UNPACK_DAMAGED)
		return fail_at(err, in, unpacker->position, "bad %s data (%s); " CURE_DAMAGED, unpacker->method,
			       unpacker->damage);
	if (unpacker->state == UNPACK_CUT && !want->partial)
		return fail_at(err, in, unpacker->position, "the %s data is cut short; " CURE_PARTIAL,
			       unpacker->method);
	return true;
}

static bool unpack(struct input *in, const struct request *want, struct error *err)
{
	SCOPED(unpacker_deinit) struct unpacker unpacker;
	unpacker_init(&unpacker, in->data);
	SCOPED(spool_deinit) struct spool spool = {0};
	SCOPED_FREE uint8_t *chunk = mem_alloc(CHUNK_SIZE, 1);
	in->progress = want->progress;
	progress_begin(in->progress, "unpacking", in->data.len);
	while (unpacker.state == UNPACK_MORE) {
		if (!spool_write(&spool, chunk, unpacker_read(&unpacker, chunk, CHUNK_SIZE), err))
			return named_failure(in, err);
		if (spool.size > limit_expanded_size(unpacker.position))
			return fail_at(
				err, in, unpacker.position,
				"it expands past the limit of %u times its size; if you trust it, unpack it first",
				LIMIT_EXPANSION_RATIO);
		input_consumed(in, unpacker.position);
	}
	in->cut = unpacker.state == UNPACK_CUT;
	return check_unpacked(in, &unpacker, want, err) && (spool_finish(&spool, in, err) || named_failure(in, err));
}

bool input_load(struct input *in, const struct request *want, struct error *err)
{
	bool repeatable;
	if (!in->loaded && (!load_stored(in, &repeatable, err) || (is_packed(in->data) && !unpack(in, want, err)))) {
		input_unload(in);
		return false;
	}
	in->progress = want->progress;
	input_rewind(in);
	return true;
}

bool input_peek(struct input *in, const struct request *want, uint8_t *head, size_t *length, struct error *err)
{
	bool repeatable = false, stored = !in->loaded, ok = true;
	if (stored && !load_stored(in, &repeatable, err))
		return false;
	if (repeatable && is_packed(in->data)) {
		SCOPED(unpacker_deinit) struct unpacker unpacker;
		unpacker_init(&unpacker, in->data);
		*length = unpacker_read(&unpacker, head, INPUT_HEAD_SIZE);
		ok = check_unpacked(in, &unpacker, want, err);
	} else {
		ok = !stored || !is_packed(in->data) || unpack(in, want, err);
		*length = MIN(in->data.len, INPUT_HEAD_SIZE);
		memcpy(head, in->data.ptr, *length);
	}
	if (repeatable)
		input_unload(in);
	return ok;
}

void input_release(struct input *in, size_t offset)
{
	size_t end = MIN(offset, in->data.len) & ~((size_t)getpagesize() - 1);
	if (end <= in->released)
		return;
	if (in->mapped)
		madvise((void *)(in->data.ptr + in->released), end - in->released, MADV_DONTNEED);
	progress_add(in->progress, end - in->released);
	in->released = end;
}

void input_rewind(struct input *in)
{
	in->released = 0;
	progress_begin(in->progress, "reading", in->data.len);
}

void input_unload(struct input *in)
{
	if (in->mapped)
		munmap((void *)in->data.ptr, in->data.len);
	else
		free((void *)in->data.ptr);
	*in = (struct input){.path = in->path, .cut = in->cut};
}

void input_deinit(struct input *in)
{
	input_unload(in);
	free(in->path);
	in->path = NULL;
}

int input_by_path(const void *a, const void *b)
{
	return strcmp(((const struct input *)a)->path, ((const struct input *)b)->path);
}
