// Kinds of symbol records in a unit, under the names that CodeView gives them.
#pragma once

#include "importers/symbols/pdb/msf.h"

enum {
	S_END = 0x0006,
	S_THUNK32 = 0x1102,
	S_BLOCK32 = 0x1103,
	S_LPROC32 = 0x110F,
	S_GPROC32 = 0x1110,
	S_SEPCODE = 0x1132,
	S_LPROC32_ID = 0x1146,
	S_GPROC32_ID = 0x1147,
	S_INLINESITE = 0x114D,
	S_INLINESITE_END = 0x114E,
	S_PROC_ID_END = 0x114F,
	S_INLINESITE2 = 0x115D,
};

static inline bool is_procedure(uint16_t kind)
{
	return kind == S_LPROC32 || kind == S_GPROC32 || kind == S_LPROC32_ID || kind == S_GPROC32_ID;
}

static inline bool opens_piece(uint16_t kind)
{
	return is_procedure(kind) || kind == S_THUNK32 || kind == S_SEPCODE;
}
