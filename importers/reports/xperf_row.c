#include "importers/reports/xperf_row.h"

#include "importers/reports/report.h"

enum xperf_kind xperf_take_kind(struct text *line)
{
	static const char *const names[XPERF_OTHER] = {
		"Stack",      "SampledProfile",          "CSwitch", "ReadyThread", "P-Start", "T-Start",
		"ThreadName", "ProfileFreq-SetInterval", "Mark",
	};
	struct text name = text_trim(text_cut(line, ','));
	if (text_is(name, "Stack")) // nine rows in ten
		return XPERF_STACK;
	for (enum xperf_kind kind = 0; kind < XPERF_OTHER; kind++)
		if (text_is(name, names[kind]))
			return kind;
	return text_starts(name, "ProfileFreq-") ? XPERF_INTERVAL : XPERF_OTHER;
}

static struct xperf_column column_named(struct text heading)
{
	static const struct {
		const char *heading;
		struct xperf_column column;
	} known[] = {
		{"TimeStamp", {XPERF_TIME}},
		{"Process Name ( PID)", {XPERF_PROCESS, XPERF_NAME_AND_ID}},
		{"New Process Name ( PID)", {XPERF_PROCESS, XPERF_NAME_AND_ID}},
		{"Rdy Process Name ( PID)", {XPERF_PROCESS, XPERF_NAME_AND_ID}},
		{"Old Process Name ( PID)", {XPERF_OLD_PROCESS, XPERF_NAME_AND_ID}},
		{"ThreadID", {XPERF_TID}},
		{"New TID", {XPERF_TID}},
		{"Rdy TID", {XPERF_TID}},
		{"Old TID", {XPERF_OLD_TID}},
		{"OldState", {XPERF_OLD_STATE}},
		{"CPU", {XPERF_CPU}},
		{"PrgrmCtr", {XPERF_ADDRESS}},
		{"Address", {XPERF_ADDRESS}},
		{"No.", {XPERF_NUMBER}},
		{"Count", {XPERF_NUMBER}},
		{"New Interval", {XPERF_NUMBER}},
		{"Old Interval", {XPERF_OLD_INTERVAL}},
		{"Source", {XPERF_TEXT}},
		{"ThreadStartImage!Function", {XPERF_UNUSED, XPERF_FRAME_BEFORE_FRAME}},
		{"Image!Function", {XPERF_TEXT, XPERF_FREE}},
		{"ThreadName", {XPERF_TEXT, XPERF_FREE}},
		{"Mark", {XPERF_TEXT, XPERF_FREE}},
	};
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (text_is(heading, known[i].heading))
			return known[i].column;
	return (struct xperf_column){XPERF_UNUSED};
}

void xperf_learn_layout(struct xperf_layout *layout, enum xperf_kind kind, struct text headings)
{
	layout->columns.len = layout->used = 0;
	while (headings.len) {
		struct xperf_column column = column_named(text_trim(text_cut(&headings, ',')));
		if (kind == XPERF_THREAD_START && column.field == XPERF_TEXT)
			column.field = XPERF_UNUSED;
		vec_push(&layout->columns, column);
		if (column.field != XPERF_UNUSED)
			layout->used = layout->columns.len;
	}
}

struct text xperf_take_frame(struct text *rest)
{
	struct text after = *rest;
	for (text_cut(&after, ','); after.len; text_cut(&after, ',')) {
		struct text next = after;
		next = text_cut(&next, ',');
		if (windows_take_module(&next).len) {
			struct text frame = text_between(rest->ptr, after.ptr - 1);
			*rest = after;
			return text_trim(frame);
		}
	}
	struct text last = text_trim(*rest);
	*rest = after;
	return last;
}

static struct text take_name_and_id(struct text *rest)
{
	struct text cell = text_trim(text_cut(rest, ','));
	while (rest->len && !text_ends(cell, ")")) {
		struct text more = text_trim(text_cut(rest, ','));
		cell = text_between(cell.ptr, more.ptr + more.len);
	}
	return cell;
}

static bool take_all_but(struct text *rest, size_t later_columns, struct text *cell)
{
	size_t length = rest->len;
	for (; later_columns; later_columns--) {
		const char *comma = memrchr(rest->ptr, ',', length);
		if (!comma)
			return false;
		length = (size_t)(comma - rest->ptr);
	}
	*cell = text_trim((struct text){rest->ptr, length});
	*rest = text_skip(*rest, length + 1);
	return true;
}

bool xperf_split(const struct xperf_layout *layout, struct text row, struct text fields[XPERF_FIELD_COUNT])
{
	memset(fields, 0, XPERF_FIELD_COUNT * sizeof *fields);
	for (size_t i = 0; i < layout->used; i++) {
		struct xperf_column column = layout->columns.at[i];
		struct text *cell = &fields[column.field];
		if (!row.len)
			return column.extent == XPERF_FREE && i + 1 == layout->columns.len;
		if (column.extent == XPERF_PLAIN)
			*cell = text_trim(text_cut(&row, ','));
		else if (column.extent == XPERF_NAME_AND_ID)
			*cell = take_name_and_id(&row);
		else if (column.extent == XPERF_FRAME_BEFORE_FRAME)
			*cell = xperf_take_frame(&row);
		else if (!take_all_but(&row, layout->columns.len - i - 1, cell))
			return false;
	}
	return true;
}
