// The numbers of the perf.data format. They are spelled out here because captures are often newer than the system's
// <linux/perf_event.h>, and half of them belong to the perf tool, not to the kernel.
#pragma once

#include "importers/cursor.h"

enum record_type {
	RECORD_MMAP = 1,
	RECORD_LOST = 2,
	RECORD_COMM = 3,
	RECORD_EXIT = 4,
	RECORD_THROTTLE = 5,
	RECORD_FORK = 7,
	RECORD_SAMPLE = 9,
	RECORD_MMAP2 = 10,
	RECORD_LOST_SAMPLES = 13,
	RECORD_SWITCH = 14,
	RECORD_SWITCH_CPU_WIDE = 15,
	RECORD_KSYMBOL = 17,
	RECORD_CALLCHAIN_DEFERRED = 22,
	RECORD_LAST_KNOWN_OF_KERNEL = 22,

	RECORD_FIRST_OF_TOOL = 64, // from here on records come from the recorder, and have no time
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_THREAD_MAP = 73,
	RECORD_STAT = 76,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	RECORD_LAST_KNOWN_OF_TOOL = 86,

	RECORD_FIRST_OF_SIMPLEPERF = 32768, // these keep the upper half of their size in `misc`
	RECORD_SIMPLEPERF_EVENT_ID = 32774,
	RECORD_LAST_POSSIBLE = 65535,
};

enum { RECORD_HEADER_SIZE = 8 };

enum cpu_mode { MODE_UNKNOWN, MODE_KERNEL, MODE_USER, MODE_HYPERVISOR, MODE_GUEST_KERNEL, MODE_GUEST_USER };

// A record's `misc`. The upper bits depend on its type.
enum {
	MISC_MODE = 7,
	MISC_MMAP_DATA = 1 << 13,
	MISC_COMM_EXEC = 1 << 13,
	MISC_FORK_MADE_UP = 1 << 13,
	MISC_SWITCH_OUT = 1 << 13,
	MISC_SWITCH_PREEMPTED = 1 << 14,
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_SIZE = 1 << 15,
	MISC_LOST_TO_FILTER = 1 << 15,
};

// An attribute's `sample_type`.
enum {
	FIELD_IP = 1 << 0,
	FIELD_TID = 1 << 1,
	FIELD_TIME = 1 << 2,
	FIELD_ADDR = 1 << 3,
	FIELD_READ = 1 << 4,
	FIELD_CALLCHAIN = 1 << 5,
	FIELD_ID = 1 << 6,
	FIELD_CPU = 1 << 7,
	FIELD_PERIOD = 1 << 8,
	FIELD_STREAM_ID = 1 << 9,
	FIELD_RAW = 1 << 10,
	FIELD_BRANCH_STACK = 1 << 11,
	FIELD_REGS_USER = 1 << 12,
	FIELD_STACK_USER = 1 << 13,
	FIELD_IDENTIFIER = 1 << 16,
};

// Its `read_format`, `branch_sample_type` and `type`.
enum { READ_TIME_ENABLED = 1, READ_TIME_RUNNING = 2, READ_ID = 4, READ_GROUP = 8, READ_LOST = 16 };
enum { BRANCH_CALL_STACK = 1 << 11, BRANCH_HARDWARE_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19 };
enum { TYPE_HARDWARE, TYPE_SOFTWARE, TYPE_TRACEPOINT, TYPE_CACHE, TYPE_RAW };
enum { SOFTWARE_CPU_CLOCK = 0, SOFTWARE_TASK_CLOCK = 1, SOFTWARE_CONTEXT_SWITCHES = 3, SOFTWARE_DUMMY = 9 };

enum { BRANCH_ENTRY_SIZE = 24, BUILD_ID_ROOM = 20 };
enum { ABI_NONE, ABI_32, ABI_64 }; // of a sample's user registers

// Call chain entries from here up are markers, which say where the entries after them lie.
#define CONTEXT_FIRST ((uint64_t)-4095)
#define CONTEXT_HYPERVISOR ((uint64_t)-32)
#define CONTEXT_KERNEL ((uint64_t)-128)
#define CONTEXT_USER ((uint64_t)-512)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

// `perf record --off-cpu` sorts its summaries last by giving them times from here up.
#define FIRST_FAKE_TIME UINT64_C(0xFFFFFFFF00000000)

struct record {
	uint32_t type;
	uint16_t misc;
	struct cursor body; // its `file` is the record's header
};

// Whether it changes a task's name, or which code lies where.
static inline bool record_describes_tasks(uint32_t type)
{
	return type == RECORD_MMAP || type == RECORD_MMAP2 || type == RECORD_COMM || type == RECORD_FORK ||
	       type == RECORD_KSYMBOL;
}

// For a record whose bytes are known to be there, and whose size is in its header.
static inline struct record record_at(const uint8_t *at, bool big_endian)
{
	struct cursor body = {at, RECORD_HEADER_SIZE, load_u16(at + 6, big_endian), big_endian};
	return (struct record){load_u32(at, big_endian), load_u16(at + 4, big_endian), body};
}
