// Streaming compression onto a descriptor.
#pragma once

#include "model/base/text.h"

enum pack_method { PACK_GZIP, PACK_ZSTD };

struct packer *packer_create(enum pack_method method);
// Gives false and sets errno if the descriptor takes no more.
bool packer_write(struct packer *packer, struct bytes data, bool last, int fd);
void packer_destroy(struct packer *packer); // accepts NULL
