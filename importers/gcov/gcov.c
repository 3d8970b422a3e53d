// The .gcno and .gcda files of GCC and clang.
#include "importers/gcov/coverage.h"
#include "importers/gcov/records.h"
#include "importers/gcov/unit.h"
#include "model/base/parallel.h"

enum { UNITS_PER_JOB = 64 }; // in one batch, whose counts wait in memory until they are merged in order

struct batch {
	const struct unit *units;
	struct request want;
	bool with_branches;
	struct outcome {
		struct unit_counts counts;
		struct error err;
		bool ok;
	} * outcomes;
};

static void read_one(void *context, size_t item)
{
	struct batch *batch = context;
	struct outcome *outcome = &batch->outcomes[item];
	outcome->counts = (struct unit_counts){0};
	outcome->ok =
		unit_read(&batch->units[item], &batch->want, batch->with_branches, &outcome->counts, &outcome->err);
}

static void merge(struct coverage *coverage, const struct unit_counts *counts)
{
	struct profile *profile = coverage->profile;
	SCOPED_FREE string_id *files = mem_alloc(counts->files.all.len, sizeof *files);
	SCOPED_FREE function_id *functions = mem_alloc(counts->functions.len, sizeof *functions);
	for (size_t i = 0; i < counts->files.all.len; i++)
		files[i] = profile_string(profile, counts->files.all.at[i]);
	for (size_t i = 0; i < counts->functions.len; i++) {
		const struct unit_function *function = &counts->functions.at[i];
		functions[i] = coverage_function(coverage, profile_string(profile, function->symbol),
						 files[function->file], function->first_line);
		coverage_add_calls(coverage, functions[i], (int64_t)function->calls);
	}
	VEC_EACH(line, &counts->lines)
		coverage_add_line(coverage, (struct place){functions[line->function], files[line->file], line->line},
				  (int64_t)line->count);
	VEC_EACH(branch, &counts->branches)
		coverage_add_branch(coverage,
				    (struct place){functions[branch->function], files[branch->file], branch->line},
				    branch->which, (int64_t)branch->count);
	profile->partial |= counts->cut;
	profile_count_skipped(profile, "functions made up by the compiler", counts->artificial);
	if (counts->functions.len) {
		SCOPED_FREE char *gcc = mem_printf("GCC %u.%u", counts->version / 100, counts->version % 100);
		profile_set_fact(profile, "recorder", text_of(counts->from_gcc ? gcc : "clang"));
	}
}

static bool read_units(const struct units *units, const struct request *want, struct coverage *coverage,
		       struct error *err)
{
	size_t batch_size = MIN(units->list.len, (size_t)MAX(want->jobs, 1) * UNITS_PER_JOB);
	SCOPED_FREE struct outcome *outcomes = mem_alloc(batch_size, sizeof *outcomes);
	struct batch batch = {NULL, *want, coverage_wants_branches(coverage->profile), outcomes};
	batch.want.progress = NULL; // progress is counted in units, not in the bytes of each file
	progress_begin(want->progress, "reading", units->list.len);
	bool ok = true;
	for (size_t first = 0; ok && first < units->list.len; first += batch_size) {
		size_t count = MIN(batch_size, units->list.len - first);
		batch.units = units->list.at + first;
		parallel_for(want->jobs, count, read_one, &batch);
		for (struct outcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
			if (ok && !outcome->ok)
				*err = outcome->err;
			ok &= outcome->ok;
			if (ok)
				merge(coverage, &outcome->counts);
			unit_counts_deinit(&outcome->counts);
		}
		progress_add(want->progress, count);
	}
	return ok;
}

static bool gcov_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	SCOPED(units_deinit) struct units units = {0};
	SCOPED(coverage_deinit) struct coverage coverage;
	coverage_init(&coverage, out);
	coverage.has_branches = true;
	if (!units_find(&units, capture, want, err) || !read_units(&units, want, &coverage, err))
		return false;

	size_t never_run = 0;
	VEC_EACH(unit, &units.list)
		never_run += !unit->data.len;
	profile_count_detail(out, "units", units.list.len);
	profile_count_detail(out, "units.never_run", never_run);
	coverage.lacks_counters = never_run == units.list.len;
	coverage_finish(&coverage);
	return true;
}

// Text may begin with the big-endian magic too, but has no NUL so early.
static bool gcov_probe(struct bytes head)
{
	return gcov_kind_of(head) && (*head.ptr != 'g' || head.len < 24 || memchr(head.ptr, 0, 24));
}

const struct importer gcov_importer = {
	.name = "gcov",
	.summary = ".gcno and .gcda files of GCC and clang, or a build folder",
	.probe = gcov_probe,
	.read = gcov_read,
	.usual_names = "*.gcno *.gcda",
	.family = gcov_family,
	.sums_its_files = true,
	.gathers_folder = true,
};
