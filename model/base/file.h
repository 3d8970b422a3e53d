#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Opens for reading, but only a regular file: use it for every path that a capture names, so that a FIFO or a device
// can never block or be disturbed. Gives -1 and sets errno otherwise.
int file_open_regular(const char *path);

// Equal for two paths of one file, and 0 if there is none. "-" is standard input.
uint64_t file_identity(const char *path);

// Writes everything, or gives false and sets errno.
bool file_write_all(int fd, const void *bytes, size_t size);

// Whether the last part of the path matches one of some shell patterns, which are separated by spaces and may be NULL.
bool file_name_matches(const char *path, const char *patterns);

// A scope guard for descriptors; ignores -1.
void file_close(const int *fd);
