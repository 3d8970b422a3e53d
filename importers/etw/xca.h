// The three compression formats of Microsoft's [MS-XCA].
#pragma once

#include "model/base/text.h"

// The numbers that Windows gives them.
enum xca_format { XCA_LZNT1 = 2, XCA_LZ77 = 3, XCA_HUFFMAN = 4 };

// Copies move whole blocks, so the output needs this much room beyond `size`.
enum { XCA_SLACK = 64 };

// Gives the number of bytes made, which is less than `size` if the data is cut or damaged.
size_t xca_expand(enum xca_format format, struct bytes packed, uint8_t *out, size_t size);
