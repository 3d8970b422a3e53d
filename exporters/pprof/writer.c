#include "exporters/pprof/writer.h"

// Protocol buffer libraries refuse a string that is not UTF-8.
static void put_table_string(struct pprof_writer *writer, struct text rest)
{
	while (rest.len) {
		const char *start = rest.ptr;
		bool replaced = text_take_character(&rest) == REPLACEMENT_CHARACTER;
		put_text(&writer->string, replaced ? text_of("\xEF\xBF\xBD") : text_between(start, rest.ptr));
	}
	put_nested_field(writer->out, PPROF_STRING, &writer->string);
	writer->string_count++;
}

void pprof_writer_init(struct pprof_writer *writer, struct profile *profile, struct output *out)
{
	*writer = (struct pprof_writer){.profile = profile, .out = out};
	output_open_memory(&writer->message);
	output_open_memory(&writer->inner);
	output_open_memory(&writer->string);
	put_table_string(writer, text_of(""));
}

void pprof_writer_deinit(struct pprof_writer *writer)
{
	output_deinit(&writer->message);
	output_deinit(&writer->inner);
	output_deinit(&writer->string);
	vec_free(&writer->string_index);
}

uint32_t pprof_index(struct pprof_writer *writer, string_id string)
{
	vec_extend(&writer->string_index, (size_t)string + 1);
	if (string && !writer->string_index.at[string]) {
		writer->string_index.at[string] = writer->string_count;
		put_table_string(writer, writer->profile->strings.at[string]);
	}
	return writer->string_index.at[string];
}

void pprof_integer(struct pprof_writer *writer, unsigned number, uint64_t value)
{
	put_integer_field(&writer->message, number, value);
}

void pprof_text(struct pprof_writer *writer, unsigned number, string_id string)
{
	pprof_integer(writer, number, pprof_index(writer, string));
}

void pprof_end_message(struct pprof_writer *writer, unsigned number)
{
	put_nested_field(writer->out, number, &writer->message);
}
