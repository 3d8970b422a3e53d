#include "exporters/report/findings.h"

#include <libxml/xmlwriter.h>
#include <unistd.h>

#include "exporters/escape.h"

// Valid UTF-8 without control characters, which XML cannot hold even escaped. For the caller to free.
static char *plain_copy(const char *text)
{
	struct output memory;
	output_open_memory(&memory);
	put_plain(&memory, text_of(text));
	put_char(&memory, '\0');
	return memory.buffer;
}

static int append_xml(void *out, const char *bytes, int size)
{
	put_bytes(out, bytes, (size_t)size);
	return size;
}

static void write_attribute(xmlTextWriter *xml, const char *name, const char *value)
{
	SCOPED_FREE char *plain = plain_copy(value);
	xmlTextWriterWriteAttribute(xml, BAD_CAST name, BAD_CAST plain);
}

static void write_count(xmlTextWriter *xml, const char *name, size_t count)
{
	xmlTextWriterWriteFormatAttribute(xml, BAD_CAST name, "%zu", count);
}

static void write_case(xmlTextWriter *xml, const struct finding *finding)
{
	SCOPED_FREE char *class = mem_printf("profkit.%s", finding->kind);
	xmlTextWriterStartElement(xml, BAD_CAST "testcase");
	write_attribute(xml, "classname", class);
	write_attribute(xml, "name", finding->subject);
	if (finding->file)
		write_attribute(xml, "file", finding->file);
	if (finding->outcome != OUTCOME_PASS) {
		SCOPED_FREE char *message = plain_copy(finding->message);
		xmlTextWriterStartElement(xml,
					  BAD_CAST(finding->outcome == OUTCOME_REGRESSION ? "failure" : "skipped"));
		write_attribute(xml, "message", message);
		xmlTextWriterWriteString(xml, BAD_CAST message);
		xmlTextWriterEndElement(xml);
	}
	xmlTextWriterEndElement(xml);
}

void gate_write_junit(const struct gate *gate, const char *suite, struct output *out)
{
	size_t counts[OUTCOME_REGRESSION + 1] = {0};
	VEC_EACH(finding, &gate->findings)
		counts[finding->outcome]++;
	xmlTextWriter *xml = xmlNewTextWriter(xmlOutputBufferCreateIO(append_xml, NULL, out, NULL));
	if (!xml)
		mem_exhausted();
	xmlTextWriterSetIndent(xml, true);
	xmlTextWriterStartDocument(xml, NULL, "UTF-8", NULL);
	xmlTextWriterStartElement(xml, BAD_CAST "testsuites");
	xmlTextWriterStartElement(xml, BAD_CAST "testsuite");
	write_attribute(xml, "name", suite);
	write_count(xml, "tests", gate->findings.len);
	write_count(xml, "failures", counts[OUTCOME_REGRESSION]);
	write_count(xml, "errors", 0);
	write_count(xml, "skipped", counts[OUTCOME_INCONCLUSIVE]);
	VEC_EACH(finding, &gate->findings)
		write_case(xml, finding);
	xmlTextWriterEndDocument(xml);
	xmlFreeTextWriter(xml);
}

static void put_command_text(struct output *out, const char *text, const char *special)
{
	SCOPED_FREE char *plain = plain_copy(text);
	for (const char *c = plain; *c; c++) {
		if (strchr(special, *c))
			put_format(out, "%%%02X", *c);
		else
			put_char(out, *c);
	}
}

// GitHub attaches an annotation to a file only by its path within the repository.
static const char *within_current_folder(const char *path)
{
	SCOPED_FREE char *current = getcwd(NULL, 0);
	struct text rest = text_of(path);
	return current && text_eat(&rest, current) && text_eat(&rest, "/") ? rest.ptr : path;
}

void gate_write_github(const struct gate *gate, struct output *out)
{
	VEC_EACH(finding, &gate->findings) {
		if (finding->outcome == OUTCOME_PASS)
			continue;
		put_string(out, finding->outcome == OUTCOME_REGRESSION ? "::error " : "::warning ");
		if (finding->file) {
			put_string(out, "file=");
			put_command_text(out, within_current_folder(finding->file), "%:,");
			put_format(out, ",line=%u,", MAX(finding->line, 1));
		}
		put_format(out, "title=profkit %s::", outcome_name(finding->outcome));
		put_command_text(out, finding->subject, "%");
		put_string(out, ": ");
		put_command_text(out, finding->message, "%");
		put_char(out, '\n');
	}
	if (gate->outcome == OUTCOME_PASS)
		put_string(out, "::notice title=profkit::pass\n");
}
