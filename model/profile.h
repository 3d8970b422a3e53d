// The one model that every importer fills and every analysis reads.
//
// Strings, modules, functions, locations, stacks, processes and threads are known by 32-bit ids, and id 0 of each
// stands for "unknown". Adding to a table moves it: hold ids, not pointers. The characters of a string never move.
#pragma once

#include "model/base/arena.h"
#include "model/base/error.h"
#include "model/base/hash.h"
#include "model/limits.h"

typedef uint32_t string_id, module_id, function_id, location_id, stack_id, process_id, thread_id;
typedef uint16_t event_id; // counts from 0; there is no unknown event

#define NO_ID UINT32_MAX // an unknown pid or tid
#define NO_CPU UINT16_MAX
#define NO_TIME UINT64_MAX
#define NO_COUNT UINT64_MAX
#define NO_ADDRESS UINT64_MAX

// What a capture can hold. `profile.needs` is what the command will use, and an importer may leave the rest
// undecoded. `profile.has` is what the capture recorded, needed or not; the importer sets it.
enum aspect {
	WITH_STACKS = 1 << 0, // callers: whole stacks, or the arcs of a graph
	WITH_THREADS = 1 << 1, // threads and processes
	WITH_CPUS = 1 << 2,
	WITH_TIMES = 1 << 3, // when needed, samples are kept one by one
	WITH_SCHEDULE = 1 << 4, // slices
	WITH_MARKERS = 1 << 5,
	WITH_LABELS = 1 << 6,
	WITH_CALLS = 1 << 7, // `arc.calls` counts real calls. As a need: the arcs, with their costs
	// Needs only:
	WITH_FILES = 1 << 8, // each function's source file
	WITH_LINES = 1 << 9, // each location's file and line
	WITH_INLINES = 1 << 10,
	WITH_ADDRESSES = 1 << 11,
	WITH_ALL_EVENTS =
		1 << 12, // without it, an importer may declare an event other than the default and not fill it
	WITH_DETAILS = 1 << 13, // details and facts that take work to find
	WITH_LINK_ADDRESSES = 1 << 14, // naming turns offsets in ELF files into the addresses that a disassembler shows
	WITH_EVERYTHING = (1 << 15) - 1,
};

enum shape {
	SHAPE_STACKS, // samples carry whole stacks; arcs, if any, only count calls
	SHAPE_GRAPH, // samples have one frame and give self cost; arcs give the cost of calls
};

// --- Code

// Says who names a module's locations, and what their addresses mean.
enum module_kind {
	MODULE_NAMED, // the importer does; also for code that nobody can name
	MODULE_ELF, // file offsets
	MODULE_ELF_LINKED, // link-time addresses
	MODULE_VDSO, // offsets in the image
	MODULE_KERNEL, // run-time addresses
	MODULE_KERNEL_MODULE, // offsets from where it was loaded
	MODULE_JIT, // run-time addresses; the path is that of its perf map
	MODULE_PE, // offsets from the image base
};

// A name that the capture itself carries, for addresses as the module's kind defines them.
struct carried_symbol {
	uint64_t address, size;
	string_id symbol;
};

struct module {
	string_id path;
	string_id name; // as reports show it
	string_id identity; // a build id in lower-case hex, or a PDB's GUID and age as symbol stores spell them
	enum module_kind kind;
	bool kernel; // its code runs in kernel mode
	bool main; // the executable of a profiled process

	string_id debug_path; // PE: where the linker wrote the PDB
	uint32_t link_time; // PE
	uint64_t size; // PE: of the image
	string_id anchor_symbol; // kernel: a symbol whose run-time address is known, such as _text
	uint64_t anchor; // kernel: that address. Kernel module: where it was loaded
	VEC(struct carried_symbol) symbols; // in any order; used where no file gives a name

	string_id named_from; // set by naming: the file that gave names
	string_id problem; // set by naming: why names are missing, and the cure
};

struct function {
	uint64_t entry; // keeps apart functions of one name in a module; 0 if unknown
	module_id module;
	string_id name; // readable
	string_id symbol; // as the linker saw it; 0 for the same as `name`
	string_id file;
	// Not part of its identity:
	uint32_t line; // where it begins
	bool unnamed; // `name` is made up from a module and an offset
};

struct inlined_call {
	function_id function; // the inlined callee
	string_id file; // where its caller calls it
	uint32_t line;
};

// A place in the code. In a caller's frame it lies inside the call instruction, not at the return address.
struct location {
	uint64_t address; // or NO_ADDRESS
	module_id module;
	function_id function; // the symbol that holds the code; 0 until named
	string_id file; // file and line are those of the innermost inlined code
	uint32_t line;
	uint32_t first_inlined, inlined_count; // a range of `profile.inlined`, innermost first
};

// Frames are locations, leaf first.
struct stack {
	uint32_t start, depth; // a range of `profile.frames`
	uint32_t first_sample; // plus one; lets most samples fold without a second look-up
};

// --- Tasks. Each is one lifetime: a pid or tid that is used again gets a new entry.

struct process {
	uint32_t pid;
	string_id name; // the last that it had
};

struct thread {
	uint32_t tid;
	process_id process;
	string_id name;
};

// --- Costs

enum event_kind {
	EVENT_SAMPLED,
	EVENT_MEASURED, // read from a timer
	EVENT_EXACT, // counted; the same in every run
};

struct tally {
	uint64_t cost, samples;
};

struct event {
	string_id name;
	string_id unit; // "ns", "bytes", "count", or the source's own word
	string_id description;
	enum event_kind kind;
	bool counts_samples; // the source says how many samples lie behind a cost
	bool cpu_time; // time on a processor: pairs with any other such event
	bool derived; // made by us, as off-cpu is: no part of the capture's samples, and never the default
	bool restates; // a formula that was worked out: its costs are those of other events over again
	struct tally total; // kept up by profile_add_sample
	VEC(struct tally) arcs; // see profile_arc_cost
};

struct term {
	event_id event;
	int64_t factor;
};

// An event that is a weighted sum of others, worked out only if chosen: callgrind's derived events, or the twins of
// a hybrid CPU under their common name.
struct formula {
	string_id name;
	VEC(struct term) terms;
};

enum sample_flag {
	SAMPLE_KERNEL = 1 << 0,
	SAMPLE_INTERRUPT = 1 << 1, // in a DPC or an interrupt handler
	SAMPLE_IDLE = 1 << 2, // its stack gets the root "(idle)"
	SAMPLE_BROKEN = 1 << 3, // the stack does not reach the thread's start
	SAMPLE_TRUNCATED = 1 << 4, // because the recorder kept only so much of it; implies SAMPLE_BROKEN
};

// Start from SAMPLE_INIT, so that what is not set stays unknown.
struct sample {
	uint64_t time; // ns on the capture's clock
	uint64_t weight; // in the event's unit
	uint64_t count; // how many samples this stands for
	stack_id stack;
	thread_id thread;
	string_id labels; // "key=value" lines, sorted by key
	event_id event;
	uint16_t cpu;
	uint32_t flags;
};

#define SAMPLE_INIT ((struct sample){.time = NO_TIME, .count = 1, .cpu = NO_CPU})

// Calls from one place to one function. With site 0 the caller is unknown: such an arc carries entry counts and,
// in a profile that has `states_inclusive`, the callee's whole inclusive cost.
struct arc {
	location_id site;
	location_id callee; // where the function begins
	thread_id thread;
	uint16_t cpu;
	uint64_t calls; // without WITH_CALLS in `profile.has`: samples that passed through, or 0
};

// --- Timeline

// A stretch in which a thread ran on a processor. Idle time has no slices.
struct slice {
	uint64_t start, end;
	thread_id thread;
	uint16_t cpu;
	bool preempted; // it ended with the thread still able to run
};

struct marker {
	uint64_t time, duration;
	thread_id thread;
	string_id name, detail;
};

// --- About the capture

struct processor {
	uint32_t core, socket, node; // each may be NO_ID
	string_id type; // of core, on a hybrid CPU
};

struct counter {
	string_id name;
	uint64_t value;
};

struct fact {
	string_id name, value;
};

// A file that travels inside the capture, such as a PDB in an archive. The profile frees its bytes.
struct attachment {
	string_id path;
	uint8_t *bytes;
	size_t size;
};

typedef VEC(struct counter) vec_counter;
typedef VEC(struct sample) vec_sample;

// Samples and the stacks that they refer to.
struct samples {
	vec_sample rows;
	VEC(struct stack) stacks;
	vec_u32 frames;
	struct index row_index, stack_index;
	bool stack_index_dropped;
	vec_u32 lone_stacks; // by location: the stack of that frame alone, plus one. These are not in the index.
};

struct profile {
	const char *format; // the importer's name
	enum shape shape;
	unsigned needs, has; // of enum aspect
	unsigned jobs; // threads that work on it may use; 0 counts as 1
	bool partial; // read from a cut or unfinished capture
	bool states_inclusive; // see struct arc
	bool functions_joined; // the stated costs of those may overlap
	bool estimated; // the costs of calls are estimates, as gprof's are
	bool roots_unchecked; // stacks may be broken without being flagged: judge them by their names
	bool all_cpus; // every processor was sampled throughout, so samples give utilisation
	bool some_cpus_chosen; // the others were filtered out, and are not idle
	const char *fault; // a limit or an overflow that spoils the result; checked once after each step

	VEC(struct text) strings;
	VEC(struct module) modules;
	VEC(struct function) functions;
	VEC(struct location) locations;
	VEC(struct inlined_call) inlined;
	VEC(struct process) processes;
	VEC(struct thread) threads;

	VEC(struct event) events;
	VEC(struct formula) formulas;
	string_id default_event; // an event's or a formula's name; if 0, the first event with cost
	struct samples samples;
	VEC(struct arc) arcs;
	VEC(struct slice) slices; // in time order for each processor
	VEC(struct marker) markers;

	uint64_t sample_count; // sample records in the capture, or NO_COUNT
	uint64_t lost; // samples or events that the recorder dropped, or NO_COUNT
	uint64_t start, duration; // ns, or NO_TIME; `--time` counts from `start`
	uint32_t cpu_count; // 0 if unknown
	VEC(struct processor) processors; // by CPU number; empty if the capture has no topology
	string_id command; // what was run
	VEC(struct fact) facts; // "host", "os", "architecture", "cpu", "recorder" and the like
	vec_counter details; // counts particular to the format
	vec_counter skipped; // what was not read, by reason
	vec_u32 notes; // strings: what the user should hear about, each with its cure
	string_id why_empty; // for a valid capture without cost: what it holds, and how to record samples
	string_id stack_advice; // how to record whole stacks, if not by frame pointers or perf's DWARF mode
	VEC(struct attachment) attachments;

	struct arena arena;
	struct index string_index, module_index, function_index, location_index, arc_index;
	struct map address_index;
	vec_u32 first_function, first_location; // by name and by function; plus one
	location_id idle_root;
};

void profile_init(struct profile *profile, unsigned needs);
void profile_deinit(struct profile *profile);

// False, with how to record it, if the capture lacks one of these aspects.
bool profile_require(const struct profile *profile, unsigned aspects, struct error *err);

// The empty string is id 0. A string ends at its first NUL.
string_id profile_intern(struct profile *profile, struct text text);
PRINTF_LIKE(2, 3) string_id profile_printf(struct profile *profile, const char *format, ...);

static inline string_id profile_string(struct profile *profile, const char *string)
{
	return profile_intern(profile, text_of(string));
}

static inline const char *profile_text(const struct profile *profile, string_id id)
{
	return profile->strings.at[id].ptr;
}

// Modules of one path, identity and kind are one. Without a name, the module gets the last part of its path.
module_id profile_module(struct profile *profile, struct module module);
function_id profile_function(struct profile *profile, struct function function);

// An address that the naming step will name later. In module 0 all addresses are one location.
location_id profile_address(struct profile *profile, module_id module, uint64_t address);
// A location that the importer has named. Its module is its function's.
location_id profile_location(struct profile *profile, function_id function, string_id file, uint32_t line,
			     uint64_t address);
// The same inside inlined calls, innermost first.
location_id profile_inlined_location(struct profile *profile, struct location location,
				     const struct inlined_call *calls, size_t count);
// For formats that know a frame by its function's name alone.
location_id profile_named_frame(struct profile *profile, struct text name, module_id module);

process_id profile_add_process(struct profile *profile, uint32_t pid, string_id name);
thread_id profile_add_thread(struct profile *profile, process_id process, uint32_t tid, string_id name);

// Always adds one: names can repeat. Past LIMIT_EVENTS it sets the fault and gives 0.
event_id profile_add_event(struct profile *profile, struct event event);
bool profile_find_event(const struct profile *profile, struct text name, event_id *found);

// Keeps only the leaf unless stacks are needed. No frames give a stack of the unknown location.
stack_id profile_stack(struct profile *profile, const location_id *frames, size_t depth);
// Folds the sample into an earlier one that is equal in all that is needed. A weight of 0 still makes a row.
void profile_add_sample(struct profile *profile, struct sample sample);
// Self cost at one place, for graphs.
void profile_add_cost(struct profile *profile, location_id location, thread_id thread, event_id event,
		      struct tally tally);
// Hands over the samples and leaves none, with totals at zero, so that a step can add them again in a new form.
struct samples profile_take_samples(struct profile *profile);
void samples_deinit(struct samples *samples);
// After rows were edited or dropped in place, leaving `count` of them: works out the totals again.
void profile_rows_changed(struct profile *profile, size_t count);

static inline const location_id *samples_frames(const struct samples *samples, stack_id stack)
{
	return samples->frames.at + samples->stacks.at[stack].start;
}

static inline uint32_t samples_depth(const struct samples *samples, stack_id stack)
{
	return samples->stacks.at[stack].depth;
}

static inline location_id profile_leaf(const struct profile *profile, const struct sample *sample)
{
	return samples_frames(&profile->samples, sample->stack)[0];
}

static inline const struct function *profile_function_at(const struct profile *profile, location_id location)
{
	return &profile->functions.at[profile->locations.at[location].function];
}

// Finds or adds the arc, adds its calls, and gives its index. Set `cpu` to NO_CPU where there is none.
uint32_t profile_add_arc(struct profile *profile, struct arc arc);
// The same without the search, for a source that seldom repeats an arc. Equal arcs add up wherever they are read.
uint32_t profile_append_arc(struct profile *profile, struct arc arc);
void profile_charge_arc(struct profile *profile, uint32_t arc, event_id event, struct tally tally);

// The inclusive cost of the arc's calls.
static inline struct tally profile_arc_cost(const struct profile *profile, size_t arc, event_id event)
{
	const struct event *of = &profile->events.at[event];
	return arc < of->arcs.len ? of->arcs.at[arc] : (struct tally){0};
}

// Adds, and sets the fault on overflow.
static inline void profile_sum(struct profile *profile, uint64_t *sum, uint64_t more)
{
	if (__builtin_add_overflow(*sum, more, sum))
		profile->fault = "a sum of costs does not fit in 64 bits; the file is probably damaged";
}

// Names are literals. Both add to what is there; a detail of 0 is listed, a skipped count of 0 is not.
void profile_count_detail(struct profile *profile, const char *name, uint64_t count);
void profile_count_skipped(struct profile *profile, const char *reason, uint64_t count);
// An empty value is left out.
void profile_set_fact(struct profile *profile, const char *name, struct text value);
// Equal notes are kept once.
PRINTF_LIKE(2, 3) void profile_note(struct profile *profile, const char *format, ...);
