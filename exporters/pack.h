// Streaming compression onto a descriptor. The functions that write give false and set errno if it takes no more.
#pragma once

#include "model/base/text.h"
#include "model/base/vec.h"

enum pack_method { PACK_GZIP, PACK_ZSTD };

struct packer *packer_create(enum pack_method method);
bool packer_write(struct packer *packer, struct bytes data, bool last, int fd);
void packer_destroy(struct packer *packer); // accepts NULL

// A stretch of a gzip stream that was compressed on its own, as any thread can do. The stream stays one member, since
// some readers stop after the first.
struct packed_part {
	vec_char bytes;
	size_t plain_size;
	uint32_t checksum;
};

bool packer_takes_parts(const struct packer *packer);
void pack_part(struct bytes data, struct packed_part *part);
bool packer_write_part(struct packer *packer, const struct packed_part *part, int fd);
