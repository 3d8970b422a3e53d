// What a perf recording says about itself: in its header and features or, in a pipe stream, in records of their own.
#pragma once

#include "importers/importer.h"
#include "importers/perf/events.h"

// A run of records in one file.
struct record_span {
	struct input *in;
	size_t start, end;
};

enum processor_family { FAMILY_UNRECORDED, FAMILY_X86, FAMILY_ARM64, FAMILY_OTHER };

enum embedded_kind { EMBEDDED_KERNEL, EMBEDDED_KERNEL_MODULE, EMBEDDED_ELF };

// The symbols that simpleperf stores for one file.
struct embedded_file {
	uint32_t kind; // other kinds count addresses as the profile does
	uint64_t lowest_address, its_offset; // of executable code; the offset may be NO_ADDRESS
	VEC(struct carried_symbol) symbols;
};

struct recording {
	struct profile *profile;
	const struct request *want;
	struct input *main; // the file with the header
	VEC(struct input *) opened; // the files of a folder
	VEC(struct record_span) spans;
	bool big_endian, is_pipe, is_folder;

	struct perf_events events;
	bool events_unsettled;
	struct map build_id_by_path; // string ids
	string_id kernel_build_id, kernel_image_path;
	enum processor_family family;
	bool is_64_bit;
	bool cpu_wide; // whole processors were watched, not single tasks
	bool restricted; // to some processors, users or control groups
	bool from_simpleperf, has_hardware_trace, has_counts;
	VEC(struct embedded_file) embedded;
	struct map embedded_by_path; // indexes plus one
};

// header.c
bool perf_probe(struct bytes head);
bool perf_owns_folder(const char *path);
bool perf_recording_open(struct recording *recording, struct input *in, struct error *err);
// Takes in a record that the recorder wrote about the recording.
bool perf_recording_read_record(struct recording *recording, struct record record, struct error *err);
// Fails, naming the place of a record that does not hold what its type says.
bool perf_recording_fail_record(const struct recording *recording, const struct record *record, struct error *err);
void perf_recording_deinit(struct recording *recording);

// features.c. False if the data is damaged.
bool perf_recording_read_feature(struct recording *recording, uint64_t number, struct cursor data);
void perf_recording_read_build_id(struct recording *recording, struct record entry);
// An empty value is left out.
void perf_recording_set_fact(struct recording *recording, const char *name, const char *prefix, struct text value);
// In lower-case hex; 0 if it is all zeros.
string_id perf_intern_build_id(struct profile *profile, const uint8_t *bytes, size_t size);

// command_line.c: finds what was run and what was watched in the words of `perf record ...`.
void perf_recording_read_command_line(struct recording *recording, const struct text *words, size_t count);

// simpleperf.c. False if the data is damaged.
bool simpleperf_read_files(struct recording *recording, struct cursor data);
bool simpleperf_read_file_messages(struct recording *recording, struct cursor data);
void simpleperf_read_settings(struct recording *recording, struct cursor data);
