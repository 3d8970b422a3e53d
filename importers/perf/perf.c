// Reads perf.data: files, pipe streams and folders, from perf and from simpleperf.
//
// Records pass through three stages, a batch at a time: order.c sorts them, replay.c follows them, and journal.c folds
// what they cost. In each turn the stages work on successive batches, in parallel if that is allowed. Batches are
// cut, and ids are given, in the same way for any number of threads.
#include "importers/perf/order.h"
#include "importers/perf/replay.h"
#include "importers/perf/turns.h"
#include "model/costs.h"

enum stage { REPLAY, FOLD, ORDER, STAGE_COUNT };
enum { LEAST_BYTES_FOR_THREADS = 1 << 20, MANY_STACKS = 10000 };

struct reader {
	struct recording recording;
	struct record_order order;
	struct replay replay;
	struct schedule schedule;
	struct batch batches[2];
	struct journal journals[2];
	size_t turn; // from 1
	bool in_last_turn, failed;
	struct error *err;
};

static void reader_deinit(struct reader *reader)
{
	for (size_t i = 0; i < 2; i++) {
		perf_batch_deinit(&reader->batches[i]);
		perf_journal_deinit(&reader->journals[i]);
	}
	schedule_deinit(&reader->schedule);
	perf_replay_deinit(&reader->replay);
	perf_record_order_deinit(&reader->order);
	perf_recording_deinit(&reader->recording);
}

static void run_stage(void *context, size_t item)
{
	struct reader *reader = context;
	size_t current = reader->turn % 2, other = 1 - current;
	// Two threads finish soonest if the shortest stage comes last.
	enum stage stage = (enum stage)item;
	if (stage != REPLAY && !(reader->recording.profile->needs & WITH_STACKS))
		stage = stage == FOLD ? ORDER : FOLD;
	if (stage == REPLAY)
		perf_replay_records(&reader->replay, &reader->batches[current].records, &reader->journals[current]);
	else if (stage == FOLD)
		perf_journal_fold(&reader->journals[other], &reader->schedule);
	else if (!reader->order.finished)
		perf_record_order_fill(&reader->order, &reader->batches[other]);
}

static bool begin_turn(struct reader *reader, struct error *err)
{
	struct recording *recording = &reader->recording;
	const struct batch *batch = &reader->batches[reader->turn % 2];
	bool has_build_ids = false;
	VEC_EACH(record, &batch->about_recording) {
		if (!perf_recording_read_record(recording, *record, err))
			return false;
		has_build_ids |= record->type == RECORD_BUILD_ID;
	}
	if (has_build_ids)
		perf_tasks_apply_build_ids(&reader->replay.tasks);
	if (recording->events_unsettled && (batch->records.len || reader->order.finished)) {
		perf_events_settle(&recording->events);
		recording->events_unsettled = false;
	}
	perf_journal_prepare(&reader->journals[1 - reader->turn % 2], &reader->schedule);
	return true;
}

static bool end_turn(const struct reader *reader, struct error *err)
{
	const struct recording *recording = &reader->recording;
	if (reader->replay.tasks.copied_blocks > LIMIT_FORKED_BLOCKS)
		return fail(
			err,
			"%s: its forks pass on more than the limit of about a billion maps; record for a shorter time",
			recording->main->path);
	return !reader->replay.damaged || recording->want->partial ||
	       perf_recording_fail_record(recording, &reader->replay.first_damaged, err);
}

// Nothing else runs meanwhile, so this is where the description of the recording may change.
static bool between_turns(void *context)
{
	struct reader *reader = context;
	reader->failed = !end_turn(reader, reader->err);
	if (reader->failed || reader->in_last_turn || reader->recording.profile->fault)
		return false;
	reader->turn++;
	reader->in_last_turn = reader->order.finished;
	reader->failed = !begin_turn(reader, reader->err);
	return !reader->failed;
}

static bool read_records(struct reader *reader, struct error *err)
{
	const struct recording *recording = &reader->recording;
	bool large = recording->spans.len > 1 || recording->main->data.len >= LEAST_BYTES_FOR_THREADS;
	reader->err = err;
	perf_take_turns(&(struct turns){STAGE_COUNT, run_stage, between_turns, reader},
			large ? recording->want->jobs : 1);
	if (reader->failed)
		return false;
	struct journal *journal = &reader->journals[reader->turn % 2];
	perf_deferred_give_up(&reader->replay.deferred, journal);
	perf_journal_prepare(journal, &reader->schedule);
	perf_journal_fold(journal, &reader->schedule);
	return recording->profile->fault || perf_record_order_check(&reader->order, recording->profile, err);
}

static const char *why_empty(const struct recording *recording)
{
	if (recording->profile->partial)
		return "no sample comes before the place where it is cut or damaged; copy or record it again";
	if (recording->has_counts)
		return "it holds the counts of `perf stat record`, and no samples; record with `perf record`";
	if (recording->has_hardware_trace)
		return "it holds a hardware trace, and no samples; make samples from it with `perf inject "
		       "--itrace=i100usg`";
	return "perf took no samples; record for longer, or more often with -F, or an event that occurs, such as -e "
	       "cpu-clock";
}

static void count_losses(const struct replay *replay, struct profile *profile)
{
	profile->lost = replay->lost_samples + MAX(replay->lost_records, replay->lost_restated);
	if (replay->throttled)
		profile_count_detail(profile, "throttled", replay->throttled);
	if (replay->filtered)
		profile_count_detail(profile, "filtered", replay->filtered);
	profile_count_skipped(profile, "records of unknown types", replay->unknown_records);
	profile_count_skipped(profile, "samples of unknown events", replay->unknown_events);
	profile_count_skipped(profile, "damaged records", replay->damaged);
	profile_count_skipped(profile, "stack dumps of a processor other than x86 and arm64",
			      replay->finder.user_stacks.on_other_machines);
	profile->partial |= replay->damaged > 0;
}

static int by_end(const void *a, const void *b)
{
	const struct slice *x = a, *y = b;
	if (x->end != y->end)
		return COMPARE(x->end, y->end);
	return x->start != y->start ? COMPARE(x->start, y->start) : COMPARE(x->thread, y->thread);
}

static void finish(struct reader *reader, struct profile *profile)
{
	const struct replay *replay = &reader->replay;
	schedule_finish(&reader->schedule, replay->last_time);
	if (replay->deferred.threads.len) // switches have waited with their samples
		vec_sort(&profile->slices, by_end);
	perf_events_finish(&reader->recording.events);
	count_losses(replay, profile);
	profile->sample_count = replay->samples;
	if (replay->first_time != NO_TIME) {
		profile->start = replay->first_time;
		profile->duration = replay->last_time - replay->first_time;
	}
	profile->has |= replay->has_markers ? WITH_MARKERS : 0U;
	profile->roots_unchecked = replay->finder.chains > 0;
	if (replay->finder.dumps && !replay->finder.chains)
		profile->stack_advice =
			profile_string(profile, "record more of each stack, as with --call-graph dwarf,32768, and give "
						"any missing binaries with --symbols");
	profile->all_cpus = reader->recording.cpu_wide && !reader->recording.restricted;
	if (!replay->samples && !replay->has_switches)
		profile->why_empty = profile_string(profile, why_empty(&reader->recording));
	if (replay->has_one_sided_switches && profile->needs & WITH_DETAILS)
		profile_note(profile, "the recording has only some of the context switches, so there is no off-cpu "
				      "event; record with --switch-events");
}

static bool read_recording(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	SCOPED(reader_deinit) struct reader reader = {.recording = {out, want}, .schedule = {out}};
	if (!perf_recording_open(&reader.recording, capture->inputs.at, err))
		return false;
	perf_record_order_init(&reader.order, &reader.recording);
	perf_replay_init(&reader.replay, &reader.recording, capture->inputs.at->path);
	if (!read_records(&reader, err))
		return false;
	if (!reader.recording.events.all.len)
		return fail_at(err, reader.recording.main, reader.recording.main->data.len,
			       "the stream ends before it declares an event; record it again");
	finish(&reader, out);
	return true;
}

static bool perf_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	if (!read_recording(capture, want, out, err))
		return false;
	// Memory peaks in naming, which comes next and maps the binaries.
	if (out->samples.stacks.len >= MANY_STACKS) {
		profile_shrink_samples(out);
		mem_give_back();
	}
	return true;
}

const struct importer perf_importer = {
	.name = "perf",
	.summary = "perf.data from perf record or simpleperf: a file, a pipe stream or a folder",
	.probe = perf_probe,
	.read = perf_read,
	.usual_names = "perf.data perf.data.* *.perf.data",
	.owns_folder = perf_owns_folder,
};
