#include "importers/pprof/java_frames.h"

// `NAME (FILE:LINE)`, `NAME (LIBRARY)`, or a state of the virtual machine such as `GC`.
static location_id locate_frame(struct profile *profile, struct text frame)
{
	const char *open = text_ends(frame, ")") ? memrchr(frame.ptr, '(', frame.len) : NULL;
	if (!open || open == frame.ptr || !is_blank(open[-1]))
		return profile_named_frame(profile, text_find(frame, "generated stub/JIT") ? text_of("STUB") : frame,
					   0);
	struct text place = text_between(open + 1, frame.ptr + frame.len - 1), file = text_base_name(place);
	const char *colon = memrchr(place.ptr, ':', place.len);
	uint64_t line = 0;
	if (colon) {
		file = text_between(place.ptr, colon);
		struct text number = text_skip(place, file.len + 1);
		if (!text_take_decimal(&number, &line) || line > UINT32_MAX) // negative if unknown
			line = 0;
	}
	struct function function = {.name = profile_intern(profile, text_trim(text_between(frame.ptr, open)))};
	function.file = profile_intern(profile, file);
	return profile_location(profile, profile_function(profile, function), function.file, (uint32_t)line,
				NO_ADDRESS);
}

void read_java_frames(struct lines lines, struct profile *profile, struct map *frames)
{
	for (struct text line; lines_next(&lines, &line);) {
		struct text word = text_word(&line), frame = text_trim(line);
		uint64_t number;
		if (text_starts(word, "0x") && text_take_hex(&word, &number) && !word.len && frame.len)
			*map_at(frames, number) = locate_frame(profile, frame);
	}
}
