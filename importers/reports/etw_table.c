// Exports of an ETW capture that hold less than the capture: tracerpt's have no names, and WPA's have whatever columns
// the view had. They are recognised only to say so.
#include "importers/reports/table.h"

static bool is_tracerpt_heading(const struct table *table)
{
	return table_has(table, "Event Name") && table_has(table, "Clock-Time");
}

// WPA puts units in its headings, and numbers the rows that are copied from its window.
static bool is_wpa_heading(const struct table *table)
{
	static const char *const units[] = {"(s)", "(ms)", "(us)", "(\xC2\xB5s)", "(ns)", "(B)"};
	if (table_has(table, "% Weight|Weight (in view)|Weight (in view) (ms)|Line #"))
		return true;
	if (!table_has(table, "Process|New Process") || table_has(table, "CPU Time|CPU Time (s)"))
		return false;
	VEC_EACH(cell, &table->heading.list)
		for (size_t i = 0; i < COUNT_OF(units); i++)
			if (text_ends(cell->text, units[i]))
				return true;
	return false;
}

static bool is_tracerpt_xml(struct bytes head)
{
	struct text text = bytes_as_text(head);
	return text_starts(text, "<") && text_find(text, "<Events") &&
	       text_find(text, "schemas.microsoft.com/win/2004/08/events");
}

static bool is_heading(const struct table *table)
{
	return is_tracerpt_heading(table) || is_wpa_heading(table);
}

static bool etw_table_probe(struct bytes head)
{
	return is_tracerpt_xml(head) || table_probe(head, is_heading);
}

static bool etw_table_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	struct report report;
	if (!report_open(&report, capture, want, out, err))
		return false;
	struct bytes head = {report.in->data.ptr, MIN(report.in->data.len, INPUT_HEAD_SIZE)};
	bool tracerpt = is_tracerpt_xml(head) || table_probe(head, is_tracerpt_heading);
	return report_fail(&report, 1, "this is %s, which holds less than its capture; give the .etl itself",
			   tracerpt ? "a dump by tracerpt" : "a table from Windows Performance Analyzer");
}

const struct importer etw_table_importer = {
	.name = "etw-table",
	.summary = "tracerpt dump or WPA table (recognised, not read)",
	.probe = etw_table_probe,
	.read = etw_table_read,
};
