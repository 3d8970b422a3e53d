#include "importers/text/perf_frames.h"

#include "importers/symbols/demangle.h"

// Lines that end in registers never repeat, so the cache starts again when it has grown this far.
enum { MOST_CACHED_BYTES = 64 << 20 };

static module_id module_for(struct profile *profile, const struct frame_line *line)
{
	struct text name = text_base_name(line->module);
	if (text_is(name, "[unknown]"))
		return 0;
	bool kernel = text_starts(name, "[kernel.") || text_starts(name, "[guest.") || text_starts(name, "vmlinux") ||
		      text_ends(name, ".ko") || text_find(name, ".ko.") ||
		      (line->address >> 63 && !text_is(name, "[vsyscall]"));
	struct module module = {.path = profile_intern(profile, line->module), .kernel = kernel};
	return profile_module(profile, module);
}

static function_id function_for(struct profile *profile, const struct frame_line *line)
{
	struct function function = {.module = module_for(profile, line)};
	function.symbol = profile_intern(profile, line->symbol);
	function.unnamed = !function.symbol || function.symbol == profile->functions.at[0].name;
	if (!function.symbol) {
		const char *module = profile_text(profile, profile->modules.at[function.module].name);
		function.name = profile_printf(profile, "%s%s0x%" PRIx64, module, *module ? "+" : "", line->address);
	} else {
		SCOPED_FREE char *readable = demangle(profile_text(profile, function.symbol));
		function.name = readable ? profile_string(profile, readable) : function.symbol;
	}
	if (function.module && !function.unnamed && !profile->modules.at[function.module].named_from)
		profile->modules.at[function.module].named_from = profile_string(profile, "the capture");
	return profile_function(profile, function);
}

static void forget_lines(struct script_frames *frames)
{
	index_deinit(&frames->index);
	vec_free(&frames->lines);
	arena_deinit(&frames->arena);
}

bool script_frames_add(struct script_frames *frames, struct text line)
{
	struct index_search search = index_search(&frames->index, hash_bytes(line.ptr, line.len));
	for (uint32_t id; index_next(&search, &id);) {
		if (text_equal(frames->lines.at[id].text, line)) {
			vec_push(&frames->chain, frames->lines.at[id].frame);
			return true;
		}
	}
	struct frame_line parsed;
	if (!parse_frame_line(line, &parsed))
		return false;
	struct profile *profile = frames->profile;
	uint64_t address = profile->needs & WITH_ADDRESSES ? parsed.address : NO_ADDRESS;
	struct frame frame = {
		.address = parsed.address,
		.location = profile_location(profile, function_for(profile, &parsed), 0, 0, address),
		.inlined = parsed.inlined,
		.has_module = parsed.module.len || parsed.inlined,
	};
	vec_push(&frames->chain, frame);
	index_insert(&search, frames->lines.len);
	vec_push(&frames->lines, (struct known_line){{arena_text(&frames->arena, line), line.len}, frame});
	if (frames->arena.total > MOST_CACHED_BYTES)
		forget_lines(frames);
	return true;
}

void script_frames_add_source(struct script_frames *frames, struct text line)
{
	struct profile *profile = frames->profile;
	struct frame *frame = &vec_last(&frames->chain);
	line = text_trim(line);
	frame->inlined |= text_ends(line, " (inlined)");
	if (!(profile->needs & WITH_LINES))
		return;
	// Without debug information perf prints `??:0` or `MODULE[ADDRESS]`.
	for (struct text rest = line; text_cut(&rest, ':'), rest.len;) {
		struct text file = text_between(line.ptr, rest.ptr - 1);
		uint64_t number;
		if (!text_take_decimal(&rest, &number) || (rest.len && !is_blank(*rest.ptr)))
			continue;
		struct location at = profile->locations.at[frame->location];
		if (number && number <= UINT32_MAX)
			frame->location = profile_location(profile, at.function, profile_intern(profile, file),
							   (uint32_t)number, at.address);
		return;
	}
}

// Frames from `first` up to `host` are inlined in that one.
static location_id join_inlined(struct script_frames *frames, const struct frame *first, const struct frame *host)
{
	struct profile *profile = frames->profile;
	struct location location = profile->locations.at[first->location];
	location.function = profile->locations.at[host->location].function;
	frames->inlined.len = 0;
	for (const struct frame *frame = first; frame < host; frame++) {
		struct function callee = *profile_function_at(profile, frame->location);
		callee.module = profile->functions.at[location.function].module;
		const struct location *call = &profile->locations.at[frame[1].location];
		vec_push(&frames->inlined,
			 (struct inlined_call){profile_function(profile, callee), call->file, call->line});
	}
	return profile_inlined_location(profile, location, frames->inlined.at, frames->inlined.len);
}

// perf also says "inlined" of a function whose debug information names it otherwise than its symbol does. No frame
// at that address follows then, and its module is unknown.
stack_id script_frames_stack(struct script_frames *frames)
{
	const struct frame *chain = frames->chain.at;
	size_t count = frames->chain.len;
	frames->stack.len = 0;
	vec_reserve(&frames->stack, count);
	for (size_t first = 0, host = 0; host < count; host++) {
		if (chain[host].inlined && host + 1 < count && chain[host + 1].address == chain[host].address)
			continue;
		frames->stack.at[frames->stack.len++] =
			first == host ? chain[host].location : join_inlined(frames, chain + first, chain + host);
		first = host + 1;
	}
	return profile_stack(frames->profile, frames->stack.at, frames->stack.len);
}

void script_frames_deinit(struct script_frames *frames)
{
	forget_lines(frames);
	vec_free(&frames->chain);
	vec_free(&frames->inlined);
	vec_free(&frames->stack);
}
