#include "model/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/base/hash.h"
#include "model/base/text.h"

int file_open_regular(const char *path)
{
	struct stat status;
	if (stat(path, &status))
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	// O_NONBLOCK in case the path has become a FIFO since.
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

uint64_t file_identity(const char *path)
{
	struct stat status;
	if (strcmp(path, "-") ? stat(path, &status) : fstat(STDIN_FILENO, &status))
		return 0;
	return hash_u64(status.st_dev) + status.st_ino;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)bytes + done, size - done);
		if (written < 0 && errno != EINTR)
			return false;
		done += written > 0 ? (size_t)written : 0;
	}
	return true;
}

bool file_name_matches(const char *path, const char *patterns)
{
	const char *slash = strrchr(path, '/');
	struct text rest = text_of(patterns ? patterns : "");
	for (struct text word; (word = text_word(&rest)).len;) {
		char pattern[64];
		snprintf(pattern, sizeof pattern, "%.*s", TEXT_ARG(word));
		if (!fnmatch(pattern, slash ? slash + 1 : path, FNM_CASEFOLD))
			return true;
	}
	return false;
}

void file_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}
