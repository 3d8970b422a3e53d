#include "importers/symbols/whole_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/base/file.h"
#include "model/base/vec.h"

enum { READ_BYTES = 1 << 16, MOST_UNMAPPED_BYTES = 256 << 20 };

bool whole_file_read(const char *path, struct whole_file *file)
{
	*file = (struct whole_file){0};
	SCOPED(file_close) int fd = file_open_regular(path);
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return false;
	const void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (mapping != MAP_FAILED) {
		*file = (struct whole_file){{mapping, (size_t)status.st_size}, true};
		return true;
	}
	VEC(uint8_t) bytes = {0};
	for (ssize_t count = 1; count > 0 && bytes.len < MOST_UNMAPPED_BYTES; bytes.len += (size_t)MAX(count, 0)) {
		vec_reserve(&bytes, READ_BYTES);
		count = read(fd, bytes.at + bytes.len, READ_BYTES);
	}
	if (!bytes.len)
		vec_free(&bytes);
	file->contents = (struct bytes){bytes.at, bytes.len};
	return bytes.len;
}

void whole_file_deinit(struct whole_file *file)
{
	if (file->mapped)
		munmap((void *)file->contents.ptr, file->contents.len);
	else
		free((void *)file->contents.ptr);
}
