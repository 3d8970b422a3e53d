#include "importers/pprof/reader.h"

void pprof_damaged(struct pprof_reader *reader, size_t offset, const char *format, ...)
{
	if (reader->failed)
		return;
	va_list args;
	va_start(args, format);
	SCOPED_FREE char *cause = mem_vprintf(format, args);
	va_end(args);
	reader->failed = !fail_at(reader->err, reader->in, offset, "%s; " CURE_DAMAGED, cause);
}

void pprof_missing(struct pprof_reader *reader, size_t offset, const char *what, uint64_t id)
{
	if (!reader->cut)
		pprof_damaged(reader, offset, "%s %" PRIu64 " is used here but is not in the file", what, id);
}

struct pprof_record pprof_record(struct pprof_reader *reader, struct cursor message)
{
	struct pprof_record record = {.offset = message.pos};
	for (struct protobuf_field field; protobuf_next(&message, &field);) {
		if (field.number < COUNT_OF(record.standard))
			record.standard[field.number] = field.value;
		else if (reader->ours && field.number - PPROF_OWN < COUNT_OF(record.own))
			record.own[field.number - PPROF_OWN] = field.value;
	}
	if (message.failed)
		pprof_damaged(reader, record.offset, "this message has a malformed field");
	return record;
}

string_id pprof_string_at(struct pprof_reader *reader, size_t offset, uint64_t index)
{
	if (index < reader->strings.len)
		return reader->strings.at[index];
	if (index)
		pprof_missing(reader, offset, "string", index);
	return 0;
}
