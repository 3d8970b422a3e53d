// Header lines, and the parts that they open and close.
#include "importers/callgrind/reader.h"

// Later parts of a file repeat everything but the process. Ids stay too: valgrind uses those of an earlier thread.
void callgrind_begin_part(struct reader *r)
{
	r->part = (struct part){
		.pid = r->part.pid,
		.process_name = r->part.process_name,
		.tid = NO_ID,
		.cpu = NO_CPU,
		.positions = {POSITION_LINE},
		.position_count = 1,
	};
}

// Cachegrind does not name itself.
static bool is_cachegrind(const struct reader *r)
{
	return r->file.has_command && !r->file.beyond_cachegrind && r->part.has_events &&
	       !strcmp(profile_text(r->profile, r->profile->events.at[r->columns.at[0].event].name), "Ir");
}

static bool writer_closes_parts(const struct reader *r)
{
	return r->file.writer != WRITER_OTHER || is_cachegrind(r);
}

// Callgrind gives a summary and an object before any cost. A file without them has only borrowed its header.
static bool is_made_by_hand(const struct reader *r)
{
	return r->file.writer == WRITER_CALLGRIND && r->part.begun && !(r->file.has_summary && r->file.has_objects);
}

bool callgrind_awaits_closing(const struct reader *r)
{
	return !r->part.closed && writer_closes_parts(r) && !is_made_by_hand(r);
}

bool callgrind_end_part(struct reader *r)
{
	callgrind_release_held_cost(r);
	if (callgrind_awaits_closing(r))
		return callgrind_accept_cut(r, "its closing totals are missing");
	return !r->part.in_call || callgrind_accept_cut(r, "the cost of its last call is missing");
}

static struct text program_name(const struct profile *profile)
{
	struct text command = profile->strings.at[profile->command];
	return text_base_name(text_word(&command));
}

static thread_id thread_of_part(struct reader *r)
{
	struct profile *profile = r->profile;
	const struct part *part = &r->part;
	if (part->pid == NO_ID && part->tid == NO_ID)
		return 0;
	profile->has |= WITH_THREADS;
	string_id name = r->file.has_remarks ? part->process_name : profile_intern(profile, program_name(profile));
	uint64_t *process = map_at(&r->processes, pair_key(part->pid, name));
	if (!*process)
		*process = profile_add_process(profile, part->pid, name);
	uint64_t *thread = map_at(&r->threads, pair_key((process_id)*process, part->tid));
	if (!*thread || profile->threads.at[*thread].name != part->thread_name)
		*thread = profile_add_thread(profile, (process_id)*process, part->tid, part->thread_name);
	return (thread_id)*thread;
}

static bool read_events(struct reader *r, struct text names)
{
	if (r->parts && r->first_has_remarks != r->file.has_remarks)
		return reader_fail(r, "profkit's output and another tool's are joined here; give them as two files");
	r->first_has_remarks = r->file.has_remarks;
	r->parts++;
	r->file.parts++;
	r->part.thread = thread_of_part(r);
	r->part.has_events = callgrind_set_columns(r, names);
	return r->part.has_events;
}

static bool read_positions(struct reader *r, struct text names)
{
	struct part *part = &r->part;
	part->position_count = 0;
	for (struct text name; (name = text_word(&names)).len;) {
		int kind = text_is(name, "line")                             ? POSITION_LINE
			   : text_is(name, "bb")                             ? POSITION_BLOCK
			   : text_is(name, "instr") || text_is(name, "addr") ? POSITION_ADDRESS
									     : POSITION_KINDS;
		if (kind == POSITION_KINDS || part->position_count == POSITION_KINDS)
			return reader_fail(r, "positions can only be instr, bb and line; " CURE_DAMAGED);
		part->positions[part->position_count++] = (uint8_t)kind;
		part->has_addresses |= kind == POSITION_ADDRESS;
	}
	return part->position_count || reader_fail(r, "\"positions:\" names none; " CURE_DAMAGED);
}

static void read_creator(struct reader *r, struct text creator)
{
	r->file.writer = text_starts(creator, "callgrind-") ? WRITER_CALLGRIND
			 : text_starts(creator, "xdebug")   ? WRITER_XDEBUG
			 : text_starts(creator, "profkit ") ? WRITER_PROFKIT
							    : WRITER_OTHER;
	r->file.has_remarks = false;
	if (r->file.writer != WRITER_PROFKIT)
		profile_set_fact(r->profile, "recorder", creator);
}

static void read_description(struct reader *r, struct text description)
{
	static const char *const kept[] = {"I1 cache", "D1 cache", "L2 cache", "LL cache"};
	struct text topic = text_cut(&description, ':');
	for (size_t i = 0; i < COUNT_OF(kept); i++)
		if (text_is(topic, kept[i]))
			profile_set_fact(r->profile, kept[i], text_trim(description));
}

static bool agrees_with_costs(struct reader *r, struct text totals)
{
	size_t count;
	callgrind_release_held_cost(r);
	if (!callgrind_take_costs(r, totals, &count) || !count)
		return false;
	for (size_t i = 0; i < r->columns.len; i++)
		if (r->totals.at[i] != (i < count ? r->row.at[i] : 0))
			return false;
	return true;
}

// Totals are always summed from the cost lines. Those that the file states only show whether it is whole.
static bool read_totals(struct reader *r, struct text totals)
{
	bool checked =
		r->part.has_events && !r->part.closed && writer_closes_parts(r) && r->file.writer != WRITER_XDEBUG;
	r->part.closed = true;
	if (!checked || agrees_with_costs(r, totals))
		return true;
	if (r->file.lines.unterminated)
		return callgrind_accept_cut(r, "its last line is incomplete");
	if (r->file.writer == WRITER_PROFKIT)
		return reader_fail(r, "the costs do not add up to these totals; " CURE_DAMAGED);
	profile_note(r->profile, "the costs do not add up to the totals that the file states; unless it was edited, "
				 "record it again");
	return true;
}

static uint32_t task_number(struct text value)
{
	uint64_t number;
	return text_take_decimal(&value, &number) && number < NO_ID ? (uint32_t)number : NO_ID;
}

bool callgrind_opens_part(struct text key)
{
	return text_is(key, "version") || text_is(key, "creator") || text_is(key, "pid") || text_is(key, "part") ||
	       text_is(key, "thread") || text_is(key, "positions") || text_is(key, "events");
}

bool callgrind_read_header(struct reader *r, struct text key, struct text value)
{
	if (callgrind_opens_part(key)) {
		r->file.beyond_cachegrind |= !text_is(key, "events");
		// Until its first cost, a part takes its headers in any order.
		if (r->part.has_events && (r->part.begun || r->part.closed)) {
			if (!callgrind_end_part(r))
				return false;
			callgrind_begin_part(r);
		}
	}
	// Callgrind and profkit put a summary first, where it proves nothing; the others put it last.
	bool summary_closes = r->file.writer == WRITER_XDEBUG || r->file.writer == WRITER_OTHER;
	if (text_is(key, "events"))
		return read_events(r, value);
	if (text_is(key, "event"))
		return callgrind_declare_event(r, value);
	if (text_is(key, "positions"))
		return read_positions(r, value);
	if (text_is(key, "totals") || (text_is(key, "summary") && summary_closes && r->part.begun))
		return read_totals(r, value);
	if (text_is(key, "summary")) {
		r->part.closed |= summary_closes;
		r->file.has_summary = true;
	} else if (text_is(key, "creator")) {
		read_creator(r, value);
	} else if (text_is(key, "cmd")) {
		r->profile->command = profile_intern(r->profile, value);
		r->file.has_command = true;
	} else if (text_is(key, "pid") || text_is(key, "thread")) {
		*(text_is(key, "pid") ? &r->part.pid : &r->part.tid) = task_number(value);
		r->part.thread = r->part.has_events ? thread_of_part(r) : 0;
	} else if (text_is(key, "desc")) {
		read_description(r, value);
	} else if (!callgrind_opens_part(key)) {
		r->unknown_headers++;
	}
	return true;
}

// The module that the command names; where that is a link or a script, the one that holds `main`.
void callgrind_mark_main_module(struct profile *profile)
{
	struct text program = program_name(profile);
	module_id main = 0;
	for (module_id id = 1; id < profile->modules.len; id++)
		if (text_equal(profile->strings.at[profile->modules.at[id].name], program))
			main = id;
	for (function_id id = 0; !main && id < profile->functions.len; id++) {
		struct text name = profile->strings.at[profile->functions.at[id].name];
		if (text_is(name, "main") || text_starts(name, "main'"))
			main = profile->functions.at[id].module;
	}
	profile->modules.at[main].main = main != 0;
}
