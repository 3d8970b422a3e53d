// Remarks: the "#: KEY VALUE" comments of profkit's own files. docs/formats/callgrind.md lists them.
#include "importers/callgrind/reader.h"
#include "model/callgrind.h"

// A value spells some bytes as %XX.
static string_id unescaped(struct reader *r, struct text value)
{
	if (!text_find(value, "%"))
		return profile_intern(r->profile, value);
	SCOPED_VEC vec_char bytes = {0};
	while (value.len) {
		struct text digits = text_skip((struct text){value.ptr, MIN(value.len, 3)}, 1);
		uint64_t byte = 0;
		bool escaped = *value.ptr == '%' && digits.len == 2 && text_take_hex(&digits, &byte) && !digits.len;
		vec_push(&bytes, (char)(escaped ? (int)byte : *value.ptr));
		value = text_skip(value, escaped ? 3 : 1);
	}
	return profile_intern(r->profile, (struct text){bytes.at, bytes.len});
}

static string_id *string_named(struct reader *r, struct text key)
{
	struct remarks *next = &r->remarks;
	return text_is(key, "symbol")        ? &next->function.symbol
	       : text_is(key, "name")        ? &next->name
	       : text_is(key, "shown-as")    ? &next->module.name
	       : text_is(key, "identity")    ? &next->module.identity
	       : text_is(key, "unit")        ? &next->event.unit
	       : text_is(key, "description") ? &next->event.description
	       : text_is(key, "samples-of")  ? &next->samples_of
	       : text_is(key, "default")     ? &r->profile->default_event
	       : text_is(key, "process")     ? &r->part.process_name
	       : text_is(key, "thread")      ? &r->part.thread_name
					     : NULL;
}

static bool *flag_named(struct reader *r, struct text key)
{
	struct remarks *next = &r->remarks;
	return text_is(key, "uncounted")          ? &next->uncounted
	       : text_is(key, "idle")             ? &next->idle
	       : text_is(key, "unnamed")          ? &next->function.unnamed
	       : text_is(key, "main")             ? &next->module.main
	       : text_is(key, "kernel")           ? &next->module.kernel
	       : text_is(key, "counts-samples")   ? &next->event.counts_samples
	       : text_is(key, "cpu-time")         ? &next->event.cpu_time
	       : text_is(key, "derived")          ? &next->event.derived
	       : text_is(key, "restates")         ? &next->event.restates
	       : text_is(key, "states-inclusive") ? &r->profile->states_inclusive
	       : text_is(key, "partial")          ? &r->profile->partial
	       : text_is(key, "estimated")        ? &r->profile->estimated
						  : NULL;
}

// Files that were joined each give theirs.
static void add_count(struct profile *profile, uint64_t *count, uint64_t more)
{
	*count = *count == NO_COUNT ? 0 : *count;
	profile_sum(profile, count, more);
}

static bool read_number(struct reader *r, struct text key, uint64_t number)
{
	struct profile *profile = r->profile;
	if (text_is(key, "entry")) {
		r->remarks.function.entry = number;
	} else if (text_is(key, "line")) {
		r->remarks.function.line = (uint32_t)number;
	} else if (text_is(key, "parts")) {
		add_count(profile, &r->file.promised_parts, number);
	} else if (text_is(key, "samples")) {
		add_count(profile, &profile->sample_count, number);
	} else if (text_is(key, "lost")) {
		add_count(profile, &profile->lost, number);
	} else if (text_is(key, "duration")) {
		add_count(profile, &profile->duration, number);
	} else if (text_is(key, "cpus") && number <= LIMIT_CPUS) {
		profile->cpu_count = (uint32_t)number;
	} else if (text_is(key, "cpu") && number < LIMIT_CPUS) {
		r->part.cpu = (uint16_t)number;
		profile->has |= WITH_CPUS;
	} else {
		return false;
	}
	return true;
}

static bool read_word(struct reader *r, struct text word)
{
	bool *flag = flag_named(r, word);
	if (flag)
		*flag = true;
	else if (text_is(word, "root") || text_is(word, "repeater"))
		r->remarks.role = text_is(word, "root") ? ROLE_ROOT : ROLE_REPEATER;
	else if (text_is(word, "stacks") || text_is(word, "calls"))
		r->profile->has |= text_is(word, "stacks") ? WITH_STACKS : WITH_CALLS;
	else if (text_is(word, "measured") || text_is(word, "exact"))
		r->remarks.event.kind = text_is(word, "exact") ? EVENT_EXACT : EVENT_MEASURED;
	else
		return text_is(word, "sampled");
	return true;
}

static bool read_fact(struct reader *r, struct text fact)
{
	string_id name = unescaped(r, text_cut(&fact, '=')), value = unescaped(r, fact);
	if (r->profile->facts.len >= LIMIT_CALLGRIND_FACTS)
		return false;
	profile_set_fact(r->profile, profile_text(r->profile, name), r->profile->strings.at[value]);
	return true;
}

static bool read_format(struct reader *r, struct text value)
{
	uint64_t format;
	r->file.has_remarks = true;
	if (!text_take_decimal(&value, &format) || !format)
		return reader_fail(r, "the format's version is no number; " CURE_DAMAGED);
	return format <= CALLGRIND_REMARKS_VERSION ||
	       reader_fail(r, "it is in profkit's format %" PRIu64 ", and this version reads %d; use a newer profkit",
			   format, CALLGRIND_REMARKS_VERSION);
}

bool callgrind_read_remark(struct reader *r, struct text remark)
{
	struct text key = text_word(&remark), value = text_trim(remark);
	if (text_is(key, "format"))
		return read_format(r, value);
	if (!r->file.has_remarks)
		return reader_fail(r, "the \"#: format\" line is missing; " CURE_DAMAGED);
	if (text_is(key, "inclusive"))
		return callgrind_read_inclusive_cost(r, value);
	string_id *string = string_named(r, key);
	uint64_t number;
	bool known = true;
	if (string)
		*string = unescaped(r, value);
	else if (text_is(key, "fact"))
		known = read_fact(r, value);
	else if (!value.len)
		known = read_word(r, key);
	else
		known = text_take_decimal(&value, &number) && !value.len && read_number(r, key, number);
	r->unknown_headers += !known;
	return true;
}
