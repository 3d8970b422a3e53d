// The bytes of a regular file that a capture leads to. Unlike an input, it may be a file of /proc or /sys.
#pragma once

#include "model/base/text.h"

struct whole_file {
	struct bytes contents;
	bool mapped;
};

// False if it cannot be read or is empty; it may be released all the same.
bool whole_file_read(const char *path, struct whole_file *file);
void whole_file_deinit(struct whole_file *file);
