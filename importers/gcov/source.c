#include "importers/gcov/source.h"

#include "model/base/sort.h"

static void source_deinit(struct source *source)
{
	coverage_deinit(&source->coverage);
	vec_free(&source->functions);
	map_deinit(&source->function_of_symbol);
	vec_free(&source->counts);
}

bool source_read_reports(struct capture *capture, const struct request *want, struct profile *out, struct error *err,
			 bool (*read_report)(struct source *source, struct input *in))
{
	SCOPED(source_deinit) struct source source = {.want = want, .err = err};
	coverage_init(&source.coverage, out);
	VEC_EACH(in, &capture->inputs) {
		if (!input_load(in, want, err) || !read_report(&source, in))
			return false;
		source_end(&source);
		out->partial |= in->cut;
		input_unload(in);
	}
	coverage_finish(&source.coverage);
	return true;
}

bool source_accept_cut(struct source *source, const struct input *in, size_t line)
{
	source->coverage.profile->partial = true;
	return source->want->partial || fail_line(source->err, in, line, "the file is cut short; " CURE_PARTIAL);
}

void source_begin(struct source *source, struct text folder, struct text name)
{
	source_end(source);
	SCOPED_FREE char *path = coverage_path(folder, name);
	source->file = profile_string(source->coverage.profile, *path ? path : "[unknown]");
}

uint32_t source_function(struct source *source, struct text symbol)
{
	string_id name = profile_intern(source->coverage.profile, symbol);
	uint64_t *number = map_at(&source->function_of_symbol, name);
	if (!*number) {
		vec_push(&source->functions, (struct source_function){.symbol = name});
		*number = source->functions.len;
	}
	return (uint32_t)*number;
}

uint32_t source_function_on_lines(struct source *source, struct text symbol, uint32_t first_line, uint32_t last_line)
{
	uint32_t function = source_function(source, symbol);
	struct source_function *part = source_function_at(source, function);
	if (part->first_line && part->first_line != first_line) {
		struct source_function further = {.symbol = part->symbol, .namesake = function};
		vec_push(&source->functions, further);
		part = &vec_last(&source->functions);
	}
	part->first_line = first_line;
	part->last_line = last_line;
	return function;
}

void source_add_calls(struct source *source, uint32_t function, int64_t calls)
{
	struct source_function *of = source_function_at(source, function);
	of->has_calls = true;
	if (__builtin_add_overflow(of->calls, calls, &of->calls))
		source->coverage.profile->fault =
			"a sum of calls does not fit in 64 bits; the file is probably damaged";
}

void source_add_line(struct source *source, uint32_t function, uint32_t line, int64_t count)
{
	vec_push(&source->counts, (struct source_count){line, function, count, COUNT_OF_LINE});
}

void source_add_branch(struct source *source, uint32_t function, uint32_t line, uint32_t which, int64_t count)
{
	vec_push(&source->counts, (struct source_count){line, function, count, COUNT_OF_BRANCH, which});
}

// Of functions that begin on one line, the last in this order gets the lines: the shortest, then the most called.
static int by_first_line(const void *a, const void *b, void *source)
{
	const struct source_function *x = source_function_at(source, *(const uint32_t *)a);
	const struct source_function *y = source_function_at(source, *(const uint32_t *)b);
	if (x->first_line != y->first_line)
		return COMPARE(x->first_line, y->first_line);
	if (x->last_line != y->last_line)
		return COMPARE(y->last_line, x->last_line);
	return x->calls != y->calls ? COMPARE(x->calls, y->calls) : COMPARE(y, x);
}

static bool has_ended(const struct source_function *function, uint64_t line)
{
	return function->last_line && function->last_line < line;
}

// A line belongs to the function that began last and is not known to have ended.
static void find_functions(struct source *source)
{
	SCOPED_VEC vec_u32 order = {0};
	SCOPED_VEC vec_u32 open = {0};
	SCOPED_VEC vec_keyed lines = {0};
	for (uint32_t function = 1; function <= source->functions.len; function++)
		if (source_function_at(source, function)->first_line)
			vec_push(&order, function);
	vec_sort_with(&order, by_first_line, source);
	for (size_t i = 0; i < source->counts.len; i++)
		if (!source->counts.at[i].function)
			vec_push(&lines, (struct keyed){source->counts.at[i].line, i});
	sort_keyed(lines.at, lines.len);

	size_t next = 0;
	VEC_EACH(line, &lines) {
		while (next < order.len && source_function_at(source, order.at[next])->first_line <= line->key)
			vec_push(&open, order.at[next++]);
		while (open.len && has_ended(source_function_at(source, vec_last(&open)), line->key))
			open.len--;
		source->counts.at[line->value].function = open.len ? vec_last(&open) : 0;
	}
}

void source_end(struct source *source)
{
	struct coverage *coverage = &source->coverage;
	find_functions(source);
	SCOPED_FREE function_id *ids = mem_zeroed(source->functions.len + 1, sizeof *ids);
	for (uint32_t number = 1; number <= source->functions.len; number++) {
		const struct source_function *function = source_function_at(source, number);
		ids[number] = function->namesake ? ids[function->namesake]
						 : coverage_function(coverage, function->symbol, source->file,
								     function->first_line);
		if (function->has_calls)
			coverage_add_calls(coverage, ids[number], function->calls);
	}
	VEC_EACH(count, &source->counts) {
		if (count->kind == COUNT_WITHDRAWN)
			continue;
		if (!ids[count->function])
			ids[count->function] = coverage_function(coverage, 0, source->file, 0);
		struct place place = {ids[count->function], source->file, count->line};
		if (count->kind == COUNT_OF_BRANCH)
			coverage_add_branch(coverage, place, count->which, count->count);
		else
			coverage_add_line(coverage, place, count->count);
	}
	map_deinit(&source->function_of_symbol);
	source->function_of_symbol = (struct map){0};
	source->functions.len = source->counts.len = 0;
	source->file = 0;
}

bool source_parse_line(struct text text, uint32_t *line)
{
	uint64_t number;
	text = text_trim(text);
	if (!text_take_decimal(&text, &number) || text.len || number > UINT32_MAX)
		return false;
	*line = (uint32_t)number;
	return true;
}

bool source_take_line(struct text *rest, uint32_t *line)
{
	struct text after = *rest;
	if (!source_parse_line(text_cut(&after, ','), line) || !after.len)
		return false;
	*rest = after;
	return true;
}

bool source_parse_count(struct text text, int64_t *count)
{
	uint64_t size;
	text = text_trim(text);
	bool negative = text_eat(&text, "-");
	if (!text_take_scaled(&text, 0, &size) || text.len)
		return false;
	*count = (int64_t)(negative ? -size : size); // some writers print a negative count as unsigned
	return true;
}
