// Cost lines: a position, then a number for each column. After `calls=` they give the cost of that call.
#include "importers/callgrind/reader.h"
#include "model/graph.h"

static inline const char *scan_positions(const struct part *part, const char *at, uint64_t *positions)
{
	for (size_t i = 0; at && i < part->position_count; i++)
		at = scan_position(at, &positions[part->positions[i]]);
	return at;
}

// Gives the newline. Sets the error if it fails.
__attribute__((always_inline)) static inline const char *scan_costs(struct reader *r, const char *at, size_t *count)
{
	size_t column = 0;
	for (; *at != '\n'; column++) {
		uint64_t cost;
		at = scan_cost(at, &cost, &r->negative_costs);
		if (!at || column == r->columns.len) {
			if (at)
				(void)reader_fail(
					r, "there are more costs than the %zu that \"events:\" names; " CURE_DAMAGED,
					column);
			else
				(void)reader_fail(r, "cost %zu is no whole number of 64 bits; " CURE_DAMAGED,
						  column + 1);
			return NULL;
		}
		r->row.at[column] = cost;
	}
	*count = column;
	return at;
}

bool callgrind_take_costs(struct reader *r, struct text costs, size_t *count)
{
	return scan_costs(r, skip_blanks(costs.ptr), count);
}

static uint32_t line_number(uint64_t position)
{
	return position <= UINT32_MAX ? (uint32_t)position : 0;
}

static struct tally tally_of(struct column column, uint64_t number)
{
	return (struct tally){column.is_cost ? number : 0, column.is_samples ? number : 0};
}

// The last position, as far as it is needed.
static struct location place_here(const struct reader *r)
{
	const struct part *part = &r->part;
	bool has_address = part->has_addresses && r->profile->needs & WITH_ADDRESSES;
	return (struct location){
		.address = has_address ? part->last[POSITION_ADDRESS] : NO_ADDRESS,
		.file = part->file,
		.line = line_number(part->last[POSITION_LINE]),
	};
}

static location_id location_at(struct reader *r, struct location place)
{
	// Our own files write 0 for code without an address.
	uint64_t address = place.address ? place.address : NO_ADDRESS;
	return r->wants_places ? profile_location(r->profile, r->part.function, place.file, place.line, address)
			       : callgrind_entry_of(r, r->part.function);
}

void callgrind_release_held_cost(struct reader *r)
{
	if (!r->held_count)
		return;
	location_id location = location_at(r, r->held_at);
	struct sample sample = SAMPLE_INIT;
	sample.stack = profile_stack(r->profile, &location, 1);
	sample.thread = r->part.thread;
	sample.cpu = r->part.cpu;
	sample.flags = r->held_is_idle ? SAMPLE_IDLE : 0;
	bool any = false;
	for (size_t i = r->held_count; i--;) {
		any |= r->held.at[i] != 0;
		if (!r->held.at[i] && (any || i)) // a line without any cost is kept, as coverage needs
			continue;
		struct tally tally = tally_of(r->columns.at[i], r->held.at[i]);
		sample.event = r->columns.at[i].event;
		sample.weight = tally.cost;
		sample.count = tally.samples;
		profile_add_sample(r->profile, sample);
		r->totals.at[i] += r->held.at[i];
		r->held.at[i] = 0;
	}
	r->held_count = 0;
}

// Lines in a row mostly fall on one location, so their costs are summed here first.
static void hold_self_cost(struct reader *r, const uint64_t *costs, size_t count)
{
	if (r->remarks.idle != r->held_is_idle)
		callgrind_release_held_cost(r);
	r->held_is_idle = r->remarks.idle;
	r->remarks.idle = false;
	if (r->wants_places) {
		struct location place = place_here(r);
		if (place.line != r->held_at.line || place.file != r->held_at.file ||
		    place.address != r->held_at.address)
			callgrind_release_held_cost(r);
		r->held_at = place;
	}
	for (size_t i = 0; i < count; i++)
		profile_sum(r->profile, &r->held.at[i], costs[i]);
	r->held_count = MAX(r->held_count, count);
}

// The first `count` numbers of the row are its cost.
static void add_arc(struct reader *r, location_id site, function_id callee, uint64_t calls, size_t count)
{
	struct arc arc = {site, callgrind_entry_of(r, callee), r->part.thread, r->part.cpu, calls};
	// Valgrind gives a call once in a part. Xdebug gives it each time that it is made.
	bool is_new = r->file.writer == WRITER_CALLGRIND && r->parts <= 1;
	uint32_t index = (is_new ? profile_append_arc : profile_add_arc)(r->profile, arc);
	for (size_t i = 0; i < count; i++)
		if (r->row.at[i])
			profile_charge_arc(r->profile, index, r->columns.at[i].event,
					   tally_of(r->columns.at[i], r->row.at[i]));
}

static void add_call(struct reader *r, size_t count)
{
	struct profile *profile = r->profile;
	const struct part *part = &r->part;
	if (!r->file.has_remarks)
		profile->has |= WITH_STACKS | (part->call_count && !r->counts_are_samples ? WITH_CALLS : 0);
	if (!r->wants_arcs || part->role == ROLE_REPEATER || r->function_names.at[part->callee_name].role != ROLE_REAL)
		return;
	function_id callee = callgrind_resolve_callee(r);
	if (callee && !profile->functions.at[callee].line && !r->functions.at[callee].entry)
		profile->functions.at[callee].line = part->call_target_line;
	if (part->role == ROLE_REAL) {
		location_id site = location_at(r, place_here(r));
		add_arc(r, site ? site : graph_unknown_site(profile), callee, part->call_count, count);
	} else if (profile->has & WITH_CALLS) {
		add_arc(r, 0, callee, part->call_count, 0);
	}
}

static bool begin_costs(struct reader *r)
{
	if (!r->part.has_events)
		return reader_fail(r, "a cost comes before the \"events:\" line; " CURE_DAMAGED);
	if (!r->part.in_function)
		callgrind_enter_function(r);
	return true;
}

// Takes the lines at once if their costs were summed ahead. Gives the last one's newline, or NULL.
static const char *take_summed_lines(struct reader *r, const char *at)
{
	if (r->part.in_call || r->remarks.idle)
		return NULL;
	const uint64_t *sums;
	struct layout layout = {r->part.position_count, r->columns.len};
	const struct run *run = lookahead_find(&r->file.lookahead, at, layout, &sums);
	if (!run)
		return NULL;
	if (run->columns)
		hold_self_cost(r, sums, run->columns);
	r->file.lines.number += run->lines - 1;
	return run->newline;
}

// Gives the newline. Sets the error if it fails.
static inline const char *take_cost_line(struct reader *r, const char *at)
{
	struct part *part = &r->part;
	at = r->wants_places ? scan_positions(part, at, part->last) : skip_positions(part->position_count, at);
	if (!at) {
		(void)reader_fail(
			r, "this line does not start with the position that \"positions:\" calls for; " CURE_DAMAGED);
		return NULL;
	}
	size_t count;
	at = scan_costs(r, at, &count);
	if (at && part->in_call) {
		add_call(r, count);
		part->in_call = part->has_callee_object = part->has_callee_file = false;
	} else if (at && count) { // the line after a jump has none
		hold_self_cost(r, r->row.at, count);
	}
	return at;
}

bool callgrind_read_cost_lines(struct reader *r, const char **next, const char *end)
{
	if (!begin_costs(r))
		return false;
	for (const char *at = *next;; r->file.lines.number++) {
		const char *newline = r->file.lookahead.end && at < end ? take_summed_lines(r, at) : NULL;
		at = newline ? newline : take_cost_line(r, at);
		if (!at)
			return false;
		if (++at >= end || !starts_cost_line(*at)) {
			*next = at;
			return true;
		}
	}
}

// COUNT TARGET. A count of 0 is a call too: one that was under way when the part began.
bool callgrind_read_call(struct reader *r, struct text value)
{
	struct part *part = &r->part;
	if (!part->callee_name)
		return reader_fail(r, "no \"cfn=\" line says what is called here; " CURE_DAMAGED);
	const char *at = scan_field_end(scan_number(value.ptr, &part->call_count));
	if (!at)
		return reader_fail(r, "the number of calls is no whole number of 64 bits; " CURE_DAMAGED);
	if (r->remarks.uncounted)
		part->call_count = 0;
	r->remarks.uncounted = false;
	// Few writers get the target right, and pprof, which counts no calls, is not among them.
	uint64_t target[POSITION_KINDS];
	memcpy(target, part->last, sizeof target);
	bool has_target =
		r->wants_places && part->call_count && !r->file.has_remarks && scan_positions(part, at, target);
	part->call_target_line = has_target ? line_number(target[POSITION_LINE]) : 0;
	part->in_call = true;
	return true;
}

bool callgrind_read_inclusive_cost(struct reader *r, struct text costs)
{
	size_t count;
	if (!begin_costs(r) || !callgrind_take_costs(r, costs, &count))
		return false;
	if (r->wants_arcs)
		add_arc(r, 0, r->part.function, 0, count);
	return true;
}
