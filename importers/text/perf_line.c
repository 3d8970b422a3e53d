#include "importers/text/perf_line.h"

// Numbers are right-aligned, so a word's width, with the blanks before it, tells which column it is.
enum { PERIOD_WIDTH = 11, ADDRESS_WIDTH = 17, MOST_LEADING_WORDS = 24 };

struct word {
	struct text text;
	size_t width;
};

static inline struct word take_word(struct text *rest)
{
	const char *at = rest->ptr, *end = at + rest->len;
	while (at < end && is_blank(*at))
		at++;
	const char *start = at;
	while (at < end && !is_blank(*at))
		at++;
	struct word word = {text_between(start, at), (size_t)(at - rest->ptr)};
	*rest = text_between(at, end);
	return word;
}

static const char *end_of(struct text text)
{
	return text.ptr + text.len;
}

static bool consists_of(struct text text, const char *characters)
{
	for (size_t i = 0; i < text.len; i++)
		if (!text.ptr[i] || !strchr(characters, text.ptr[i]))
			return false;
	return text.len;
}

static bool is_number(struct text text, uint64_t *value)
{
	return text_take_decimal(&text, value) && !text.len;
}

static bool is_address(struct word word)
{
	uint64_t address;
	return word.width >= ADDRESS_WIDTH && text_take_hex(&word.text, &address) && !word.text.len;
}

bool starts_with_address(struct text line)
{
	struct word word = take_word(&line);
	return word.width > word.text.len && is_address(word);
}

// A task that is exiting has the number -1.
static bool take_task_number(struct text *text, uint32_t *number)
{
	uint64_t value = NO_ID;
	if (!text_eat(text, "-1") && (!text_take_decimal(text, &value) || value > NO_ID))
		return false;
	*number = (uint32_t)value;
	return true;
}

// A lone number is the thread's.
static bool read_task(struct text text, struct sample_line *line)
{
	uint32_t pid = NO_ID, tid;
	if (!take_task_number(&text, &tid))
		return false;
	if (text_eat(&text, "/")) {
		pid = tid;
		if (!take_task_number(&text, &tid))
			return false;
	}
	if (text.len)
		return false;
	line->pid = pid;
	line->tid = tid;
	return true;
}

static bool read_cpu(struct text text, struct sample_line *line)
{
	uint64_t cpu = NO_CPU;
	if (!text_eat(&text, "[") ||
	    !(text_eat(&text, "-01") || text_eat(&text, "-1") || text_take_decimal(&text, &cpu)) || !text_is(text, "]"))
		return false;
	line->cpu = cpu < LIMIT_CPUS ? (uint16_t)cpu : NO_CPU;
	return true;
}

static bool read_time(struct text text, uint64_t *time)
{
	uint64_t seconds, fraction;
	if (!text_take_decimal(&text, &seconds) || !text_eat(&text, "."))
		return false;
	size_t digits = text.len - 1;
	if (!text_take_decimal(&text, &fraction) || !text_is(text, ":") || digits > 9 ||
	    seconds >= INT64_MAX / 1000000000)
		return false;
	for (; digits < 9; digits++)
		fraction *= 10;
	*time = seconds * 1000000000 + fraction;
	return true;
}

static bool is_task_or_cpu(struct text text)
{
	struct sample_line unused;
	return read_task(text, &unused) || read_cpu(text, &unused);
}

static bool is_misc(struct text text)
{
	return text.len <= 3 && consists_of(text, "KUHGgMESp");
}

// A thread's name can have a word that ends in a colon too, as "tmux: server" does.
static bool is_event(const struct word *words, size_t at, struct text rest)
{
	if (!text_ends(words[at].text, ":"))
		return false;
	if ((at && is_task_or_cpu(words[at - 1].text)) || end_of(words[at].text) - words[0].text.ptr >= LONGEST_COMM)
		return true;
	// It is part of the name if the name's columns, or another candidate, follow within that name's reach.
	for (bool within = true; within;) {
		struct word next = take_word(&rest);
		if (!next.text.len || is_address(next))
			return true;
		if (text_ends(next.text, ":") || (is_task_or_cpu(next.text) && !is_tracepoint(words[at].text)))
			return false;
		within = end_of(next.text) - words[0].text.ptr <= LONGEST_COMM;
	}
	return true;
}

// Takes the words that stand before the time or, for want of that, before the event, the record or the frame.
static size_t take_leading_words(struct text *rest, struct word *words, struct sample_line *line)
{
	size_t count = 0;
	for (struct text after = *rest; count < MOST_LEADING_WORDS; *rest = after, count++) {
		struct word word = words[count] = take_word(&after);
		if (text_ends(word.text, ":") && read_time(word.text, &line->time)) {
			*rest = after;
			break;
		}
		if (!word.text.len || is_event(words, count, after) || text_starts(word.text, "PERF_RECORD_") ||
		    is_address(word))
			break;
	}
	return count;
}

// From right to left, because a thread's name can hold anything.
static void read_leading_words(const struct word *words, size_t count, struct sample_line *line)
{
	uint64_t number;
	if (line->time == NO_TIME && count && words[count - 1].width >= PERIOD_WIDTH &&
	    is_number(words[count - 1].text, &number)) {
		line->period = number;
		count--;
	}
	if (count >= 2 && words[count - 2].text.len == strlen("2000-01-01") && words[count - 2].text.ptr[4] == '-' &&
	    consists_of(words[count - 1].text, "0123456789:.") && text_find(words[count - 1].text, ":"))
		count -= 2;
	if (count >= 2 && is_misc(words[count - 1].text) && is_task_or_cpu(words[count - 2].text))
		line->kernel = text_find(words[--count].text, "K");
	count -= count && read_cpu(words[count - 1].text, line);
	count -= count && read_task(words[count - 1].text, line);
	if (count)
		line->comm = text_between(words[0].text.ptr, end_of(words[count - 1].text));
}

// Other columns, such as a data address, can precede the frame, and a physical address can end the line.
static struct text find_frame(struct text rest, bool tracepoint)
{
	struct text frame = {0}, after = rest;
	for (struct word word, previous = {0}; (word = take_word(&after)).text.len; previous = word) {
		bool physical = frame.len && text_ends(previous.text, ")") && !text_trim(after).len;
		if (is_address(word) && !physical)
			frame = text_between(word.text.ptr, end_of(rest));
	}
	struct frame_line squeezed; // by a tool that does not keep runs of blanks
	if (!frame.len && !tracepoint && parse_frame_line(rest, &squeezed) && squeezed.module.len)
		return text_trim(rest);
	return frame;
}

struct sample_line parse_sample_line(struct text rest)
{
	struct sample_line line = {.time = NO_TIME, .period = NO_COUNT, .pid = NO_ID, .tid = NO_ID, .cpu = NO_CPU};
	struct word words[MOST_LEADING_WORDS];
	read_leading_words(words, take_leading_words(&rest, words, &line), &line);

	struct text after = rest;
	struct word word = take_word(&after);
	uint64_t period;
	if (line.time != NO_TIME && word.width < ADDRESS_WIDTH && is_number(word.text, &period)) {
		line.period = period;
		rest = after;
		word = take_word(&after);
	}
	line.record = text_starts(word.text, "PERF_RECORD_");
	if (!line.record && text_ends(word.text, ":")) {
		line.event = (struct text){word.text.ptr, word.text.len - 1};
		rest = after;
	}
	if (!line.record && text_trim(rest).len)
		line.frame = find_frame(rest, is_tracepoint(line.event));
	line.detail =
		text_trim((struct text){rest.ptr, line.frame.len ? (size_t)(line.frame.ptr - rest.ptr) : rest.len});
	return line;
}

unsigned sample_line_columns(const struct sample_line *line)
{
	return (unsigned)((line->tid != NO_ID) + (line->pid != NO_ID) + (line->cpu != NO_CPU) +
			  (line->time != NO_TIME) + (line->period != NO_COUNT) + (line->event.len > 0) +
			  (line->frame.len > 0) + line->record);
}

bool is_tracepoint(struct text event)
{
	struct text system = text_cut(&event, ':');
	return event.len && !text_find(system, "/") && !text_is(system, "mem") &&
	       !consists_of(event, "ukhIGHpPSDWebR:");
}

// The bracket that the last character closes, or NULL.
static const char *matching_bracket(struct text text)
{
	size_t open = 0;
	for (size_t i = text_ends(text, ")") ? text.len : 0; i--;) {
		open += text.ptr[i] == ')';
		if (text.ptr[i] == '(' && !--open)
			return text.ptr + i;
	}
	return NULL;
}

// Symbols hold blanks and brackets, and paths can too. Registers or an instruction can follow the module.
static struct text cut_module(struct text *rest)
{
	const char *open = matching_bracket(*rest), *close = end_of(*rest) - 1;
	if (!open || !is_blank(open[-1])) {
		const char *path = text_find(*rest, " (/"), *start = path ? path : text_find(*rest, " ([");
		struct text tail = start ? text_between(start, end_of(*rest)) : text_of("");
		close = text_find(tail, ") ");
		close = close || !text_ends(tail, ")") ? close : end_of(tail) - 1;
		if (!close)
			return text_of("");
		open = start + 1;
	}
	*rest = text_between(rest->ptr, open);
	return text_between(open + 1, close);
}

static struct text without_offset(struct text name)
{
	const char *plus = name.len ? memrchr(name.ptr, '+', name.len) : NULL;
	struct text offset = plus ? text_between(plus, end_of(name)) : text_of("");
	bool is_offset = text_eat(&offset, "+0x") && consists_of(offset, "0123456789abcdef");
	return is_offset ? text_between(name.ptr, plus) : name;
}

bool parse_frame_line(struct text line, struct frame_line *frame)
{
	*frame = (struct frame_line){0};
	line = text_trim(line);
	if (!text_take_hex(&line, &frame->address) || (line.len && !is_blank(*line.ptr)))
		return false;
	struct text module = cut_module(&line);
	frame->symbol = without_offset(text_trim(line));
	frame->inlined = text_is(module, "inlined");
	if (text_ends(module, " (deleted)"))
		module.len -= strlen(" (deleted)");
	frame->module = frame->inlined ? text_of("") : without_offset(module);
	return true;
}
