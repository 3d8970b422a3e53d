#include "exporters/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporters/pack.h"
#include "model/base/file.h"

// The size grows once a large buffer's worth has been written, and then repays starting a thread for each.
enum { SMALL_BUFFER = 256 << 10, LARGE_BUFFER = 2 << 20 };
enum { MOST_OPEN = 1024 };

// The temporary names of all unfinished files, for the signal handler.
static char *_Atomic unfinished[MOST_OPEN];

static void replace_unfinished(char *old, char *new)
{
	for (size_t i = 0; i < MOST_OPEN; i++) {
		char *expected = old;
		if (atomic_compare_exchange_strong(&unfinished[i], &expected, new))
			return;
	}
}

void output_abandon_all(void)
{
	for (size_t i = 0; i < MOST_OPEN; i++) {
		const char *path = atomic_load(&unfinished[i]);
		if (path)
			unlink(path);
	}
}

static bool unwritable(const struct output *out, int cause, struct error *err)
{
	const char *cure = cause == ENOSPC || cause == EDQUOT || cause == EFBIG ? "make room, or write it elsewhere"
										: "choose another output with -o";
	return fail(err, "%s: cannot write it: %s; %s", out->path, strerror(cause), cure);
}

// The new file takes the place of what a link points to, and the permissions of the file that it replaces.
static int open_beside(struct output *out, const struct stat *existing)
{
	static atomic_uint serial;
	out->target = existing ? realpath(out->path, NULL) : mem_printf("%s", out->path);
	if (!out->target || (existing && access(out->target, W_OK)))
		return -1;
	const char *slash = strrchr(out->target, '/');
	int fd;
	do {
		free(out->temporary);
		out->temporary = mem_printf("%.*s.profkit-%d-%u", slash ? (int)(slash - out->target) + 1 : 0,
					    out->target, getpid(), atomic_fetch_add(&serial, 1));
		replace_unfinished(NULL, out->temporary);
		fd = open(out->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, existing ? 0600 : 0666);
		if (fd < 0)
			replace_unfinished(out->temporary, NULL);
	} while (fd < 0 && errno == EEXIST);
	if (fd >= 0 && existing)
		fchmod(fd, existing->st_mode & 0777);
	return fd;
}

bool output_open(struct output *out, const char *path, struct error *err)
{
	bool standard = !path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
	*out = (struct output){.path = standard ? "standard output" : path, .fd = -1};
	struct stat status;
	if (standard)
		out->fd = dup(STDOUT_FILENO);
	else if (stat(path, &status))
		out->fd = open_beside(out, NULL);
	else
		out->fd = S_ISREG(status.st_mode) ? open_beside(out, &status) : open(path, O_WRONLY | O_CLOEXEC);
	if (out->fd < 0)
		return unwritable(out, errno, err);
	if (!standard && file_name_matches(path, "*.gz *.zst"))
		out->packer = packer_create(file_name_matches(path, "*.gz") ? PACK_GZIP : PACK_ZSTD);
	return true;
}

void output_open_memory(struct output *out)
{
	*out = (struct output){.fd = -1};
}

void output_use_gzip(struct output *out)
{
	if (!out->packer && out->fd >= 0)
		out->packer = packer_create(PACK_GZIP);
}

static void write_leaving(void *context)
{
	struct output *out = context;
	struct bytes pending = {(const uint8_t *)out->leaving.buffer, out->leaving.used};
	if (!out->failure && !(out->packer ? packer_write(out->packer, pending, out->leaving.last, out->fd)
					   : file_write_all(out->fd, pending.ptr, pending.len)))
		out->failure = errno;
}

// The two buffers change places.
static void send_off(struct output *out, bool last)
{
	errand_finish(&out->leaving.errand);
	struct leaving written = out->leaving;
	out->leaving = (struct leaving){out->buffer, out->used, out->capacity, last};
	out->flushed += out->used;
	out->buffer = written.buffer;
	out->capacity = written.capacity;
	out->used = 0;
	errand_start(&out->leaving.errand, last || out->flushed < LARGE_BUFFER ? 1 : out->jobs, write_leaving, out);
}

void output_flush(struct output *out)
{
	if (out->fd >= 0 && out->used)
		send_off(out, false);
	errand_finish(&out->leaving.errand);
}

void output_make_room(struct output *out, size_t size)
{
	if (out->fd >= 0 && out->used)
		send_off(out, false);
	size_t usual = out->fd < 0                   ? out->capacity * 2 + 256
		       : out->flushed < LARGE_BUFFER ? SMALL_BUFFER
						     : LARGE_BUFFER;
	size_t wanted = MAX(out->used + size, usual);
	if (wanted > out->capacity)
		out->buffer = mem_resize(out->buffer, out->capacity = wanted, 1);
}

bool output_commit(struct output *out, struct error *err)
{
	send_off(out, true);
	if (out->failure)
		return unwritable(out, out->failure, err);
	int fd = out->fd;
	out->fd = -1;
	if (close(fd) || (out->temporary && rename(out->temporary, out->target))) {
		int cause = errno;
		if (out->temporary)
			unlink(out->temporary);
		return unwritable(out, cause, err);
	}
	return true;
}

void output_deinit(struct output *out)
{
	errand_finish(&out->leaving.errand);
	if (out->path && out->fd >= 0) {
		close(out->fd);
		if (out->temporary)
			unlink(out->temporary);
	}
	if (out->temporary)
		replace_unfinished(out->temporary, NULL);
	packer_destroy(out->packer);
	free(out->buffer);
	free(out->leaving.buffer);
	free(out->target);
	free(out->temporary);
	*out = (struct output){.fd = -1};
}

void put_repeated(struct output *out, char c, size_t count)
{
	if (count)
		memset(output_room(out, count), c, count);
	out->used += count;
}

void put_u64(struct output *out, uint64_t value)
{
	// The digits end in the middle, so that one copy of fixed size takes them all.
	enum { MOST_DIGITS = 24 };
	char digits[2 * MOST_DIGITS] = {0}, *first = digits + MOST_DIGITS;
	do
		*--first = (char)('0' + value % 10);
	while (value /= 10);
	memcpy(output_room(out, MOST_DIGITS), first, MOST_DIGITS);
	out->used += (size_t)(digits + MOST_DIGITS - first);
}

void put_hex(struct output *out, uint64_t value)
{
	put_string(out, "0x");
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		put_char(out, "0123456789abcdef"[value >> shift & 15]);
}

void put_format(struct output *out, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED_FREE char *text = mem_vprintf(format, args);
	va_end(args);
	put_string(out, text);
}
