// Every stated limit. Each lies far above real use; docs/formats.md lists them for users.
#pragma once

#include <stdint.h>

#define LIMIT_STACK_DEPTH (1U << 20) // frames in one stack
#define LIMIT_NAME_BYTES (1U << 20) // one function, file or thread name
#define LIMIT_MANGLED_BYTES 8192 // a longer C++ or Rust symbol is shown as it is
#define LIMIT_DEMANGLED_BYTES (1U << 16) // and so is one that unfolds to more
#define LIMIT_MSVC_DEPTH 96U // and a Visual C++ symbol whose names and types nest deeper
#define LIMIT_PE_SECTIONS 1024U // real images have about ten
#define LIMIT_DWARF_DEPTH 1024U // nested scopes and inlined calls
#define LIMIT_EVENTS 4096U
#define LIMIT_CPUS 16384U
#define LIMIT_ARCHIVE_NESTING 4U // an archive in an archive
#define LIMIT_ETW_BUFFER_BYTES (32U << 20) // Windows stops at 16 MiB
#define LIMIT_MARKER_TEXT_BYTES 4096U // the fields of a TraceLogging event; the rest is left off
#define LIMIT_FORKED_BLOCKS (1U << 25) // of 32 to 64 mappings, that all the forks of a capture pass on
#define LIMIT_FORMULA_DEPTH 16U // derived events of a callgrind file that name one another
#define LIMIT_CALLGRIND_FACTS 256U // about the capture, in a file that we wrote; the rest are passed over
#define LIMIT_XML_DEPTH 64U
#define LIMIT_SOURCE_BYTES (64 << 20) // one source file

// Frames in all the stacks that a report's call tree unfolds to: the allowance plus so many for each byte.
#define LIMIT_TREE_FRAMES_ALLOWANCE (UINT64_C(16) << 20)
#define LIMIT_TREE_FRAMES_PER_BYTE 16U

// Steps in the search for loops on the lines of one .gcno: the allowance plus so many for each byte.
#define LIMIT_GCOV_STEPS_ALLOWANCE (INT64_C(1) << 26)
#define LIMIT_GCOV_STEPS_PER_BYTE 16

// Compressed data may grow to the allowance plus so many times its own size.
#define LIMIT_EXPANSION_ALLOWANCE (UINT64_C(64) << 20)
#define LIMIT_EXPANSION_RATIO 1000U

static inline uint64_t limit_expanded_size(uint64_t packed)
{
	return LIMIT_EXPANSION_ALLOWANCE + packed * LIMIT_EXPANSION_RATIO;
}
