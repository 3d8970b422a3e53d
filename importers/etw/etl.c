// Event Tracing for Windows captures (.etl). docs/formats/etw.md says what is read.
//
// There are two passes, because a capture explains its samples after the fact: see survey.h and replay.h.
#include <strings.h>

#include "importers/etw/replay.h"

// --- The files of an unmerged capture

static bool cut_suffix(struct text *name, const char *suffix)
{
	size_t length = strlen(suffix);
	if (name->len < length || strncasecmp(name->ptr + name->len - length, suffix, length) != 0)
		return false;
	name->len -= length;
	return true;
}

// Recorders name each session's file after its role: x.kernel.etl, x.user_paged.1.etl, or just kernel.etl.
static struct text without_role(struct text name, const char *separators)
{
	static const char *const roles[] = {
		"kernel", "user", "user_paged", "user_aux",         "clrRundown",      "rundown",
		"clr",    "heap", "userheap",   "System Collector", "Event Collector",
	};
	struct text unnumbered = name;
	while (unnumbered.len && is_digit(unnumbered.ptr[unnumbered.len - 1]))
		unnumbered.len--;
	if (!cut_suffix(&unnumbered, "."))
		unnumbered = name;
	for (size_t i = 0; i < COUNT_OF(roles); i++) {
		struct text stem = unnumbered;
		if (!cut_suffix(&stem, roles[i]))
			continue;
		if (!stem.len || stem.ptr[stem.len - 1] == '/')
			return stem;
		if (strchr(separators, stem.ptr[--stem.len]))
			return stem;
	}
	return name;
}

static char *etl_family(const char *path, struct bytes head)
{
	struct text name = text_of(path);
	struct logfile header;
	cut_suffix(&name, ")"); // of an archive's member
	if (!cut_suffix(&name, ".gz"))
		cut_suffix(&name, ".zst");
	if (!cut_suffix(&name, ".etl") || !logfile_read(head, &header))
		return NULL;
	name = without_role(name, header.merged ? "." : "._- ");
	return mem_printf("%.*s", (int)name.len, name.ptr);
}

// An archive hands over all its captures. Visual Studio's belong together under any names, but they ran at one time.
static bool check_one_run(const struct capture *capture, struct error *err)
{
	const struct input *first = capture->inputs.at;
	SCOPED_FREE char *family = etl_family(first->path, first->data);
	for (const struct input *in = first + 1; in < first + capture->inputs.len; in++) {
		SCOPED_FREE char *other = etl_family(in->path, in->data);
		struct logfile a, b;
		if (family && other && strcmp(family, other) != 0 && logfile_read(first->data, &a) &&
		    logfile_read(in->data, &b) && a.end && b.end && (a.end < b.start || b.end < a.start))
			return fail(err, "%s: it is another recording than %s; unpack the archive, and give the files",
				    in->path, first->path);
	}
	return true;
}

// --- What the capture says about itself

static void describe_machine(struct survey *survey)
{
	struct profile *profile = survey->profile;
	const struct logfile *header = &survey->trace.header;
	// Windows 11 still calls itself 10.0 and "Windows 10".
	SCOPED_FREE char *os = mem_printf("%s (%" PRIu32 ".%" PRIu32 ", build %" PRIu32 ", %" PRIu32 "-bit)",
					  survey->product ? profile_text(profile, survey->product) : "Windows",
					  header->major, header->minor, header->build, header->pointer_size * 8);
	profile_set_fact(profile, "os", text_of(os));
	profile_set_fact(profile, "recorded", text_of(filetime_text(header->start).text));
	profile->cpu_count = header->cpus;
	profile->lost = header->lost_events;
	profile->start = 0;
	// Not from the records: some have time 0, and .NET rundown comes seconds after the end.
	if (header->end >= header->start && header->end - header->start < INT64_MAX / 100)
		profile->duration = (header->end - header->start) * 100;
	if (header->lost_buffers)
		profile_note(profile, "the recorder lost %" PRIu64 " whole buffers; record with more or larger buffers",
			     header->lost_buffers);
}

static void describe_target(struct survey *survey)
{
	struct profile *profile = survey->profile;
	task_id id = task_at(&survey->roster.processes, survey->target.pid, survey->target.time);
	roster_rewind(&survey->roster);
	if (!id)
		return;
	const struct task *process = &survey->roster.processes.all.at[id];
	SCOPED_FREE char *text = mem_printf("%s (%" PRIu32 ")", profile_text(profile, process->name), process->number);
	profile_set_fact(profile, "profiled process", text_trim(text_of(text)));
	profile->command = profile_intern(profile, pool_text(&survey->pool, pool_get(&survey->pool, process->command)));
}

static uint64_t switch_count(const struct survey *survey)
{
	return survey->counts[RECORD_SWITCH] + survey->packed_switches;
}

static void count_records(const struct survey *survey)
{
	struct profile *profile = survey->profile;
	const struct logfile *header = &survey->trace.header;
	profile_count_detail(profile, "records", survey_count(survey, UINT64_MAX));
	profile_count_detail(profile, "cpus", header->cpus);
	profile_count_detail(profile, "pointer_size", header->pointer_size);
	profile_count_detail(profile, "lost_events", header->lost_events);
	profile_count_detail(profile, "lost_buffers", header->lost_buffers);
	profile_count_detail(profile, "cswitches", switch_count(survey));
	if (survey_count(survey, MARKER_KINDS))
		profile_count_detail(profile, "marker_records", survey_count(survey, MARKER_KINDS));
	profile_count_skipped(profile, "records of other providers and types", survey->counts[RECORD_OTHER]);
	profile_count_skipped(profile, "records of an unknown version", survey->counts[RECORD_UNKNOWN_VERSION]);
	profile_count_skipped(profile, "records too short for their type", survey->counts[RECORD_TOO_SHORT]);
	profile_count_skipped(profile, "damaged buffers", survey->damaged_buffers);
	profile->stack_advice = profile_string(profile, "record with stack walking on and build 32-bit code with /Oy-, "
							"though Windows always loses some user stacks");
	profile->partial |= survey->damaged_buffers != 0;
	profile->has |= WITH_THREADS | WITH_CPUS | WITH_TIMES;
	profile->has |= survey_count(survey, STACK_KINDS) ? WITH_STACKS : 0;
	profile->has |= survey_count(survey, MARKER_KINDS) ? WITH_MARKERS : 0;
}

static void explain_emptiness(const struct survey *survey)
{
	struct profile *profile = survey->profile;
	VEC_EACH(event, &profile->events)
		if (event->total.cost && !event->derived)
			return;
	profile->why_empty = profile_printf(
		profile,
		"it has no CPU samples among its %" PRIu64 " records (%" PRIu64 " context switches, %" PRIu64
		" marks and TraceLogging events, %" PRIu64 " on processes, threads and code); %srecord samples with "
		"`wpr -start CPU` or `PerfView collect`",
		survey_count(survey, UINT64_MAX), switch_count(survey), survey_count(survey, MARKER_KINDS),
		survey_count(survey, KINDS(RECORD_PROCESS, RECORD_METHOD)),
		switch_count(survey) ? "use --event off-cpu, or " : "");
}

static bool etl_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	SCOPED(survey_deinit) struct survey survey;
	survey_init(&survey, out);
	if (!trace_open(&survey.trace, capture, want, out, err) || !check_one_run(capture, err) ||
	    !survey_trace(&survey, want, err))
		return false;
	describe_machine(&survey);
	describe_target(&survey);
	count_records(&survey);
	replay_trace(&survey, want);
	explain_emptiness(&survey);
	return true;
}

const struct importer etl_importer = {
	.name = "etl",
	.summary = "Event Tracing for Windows, from WPR, xperf, PerfView or Visual Studio",
	.probe = trace_probe,
	.read = etl_read,
	.usual_names = "*.etl",
	.family = etl_family,
};
