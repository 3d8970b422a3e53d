// The files of one ETW capture, as a clock and a list of buffers.
#pragma once

#include "importers/importer.h"

enum { BUFFER_HEADER_SIZE = 72 };

// Each CPU fills buffers of its own, so the buffers of a file overlap in time.
struct buffer {
	struct input *in;
	size_t offset;
	struct bytes body; // what follows the header in the file
	uint32_t length; // of its records, once expanded
	uint16_t cpu;
	uint16_t compression; // an xca_format
	bool compressed, cut;
	bool extracted; // the first pass has replaced the body with a plain copy of its timeline records
	uint64_t first_time; // of its timeline records, or NO_TIME; found by the first pass
};

// From the first record of a file.
struct logfile {
	uint64_t origin; // the clock at `start`
	uint64_t start, end; // FILETIME: 100 ns since 1601
	uint64_t frequency; // ticks a second
	uint32_t cpus, pointer_size, major, minor, build;
	uint32_t buffers_written;
	uint64_t lost_events, lost_buffers;
	uint16_t compression;
	bool circular, merged;
};

struct trace {
	struct logfile header; // of all the files together
	VEC(struct buffer) buffers;
};

// False unless the bytes begin as an .etl file does.
bool trace_probe(struct bytes head);
bool logfile_read(struct bytes head, struct logfile *header);

bool trace_open(struct trace *trace, struct capture *capture, const struct request *want, struct profile *profile,
		struct error *err);
void trace_deinit(struct trace *trace);

// Since the start of the capture; 0 for anything earlier.
uint64_t trace_ns(const struct trace *trace, uint64_t ticks);

// A FILETIME in ISO 8601, to the millisecond.
struct time_text {
	char text[40];
} filetime_text(uint64_t filetime);
