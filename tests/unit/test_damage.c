// Cuts and flips every fixture. Each result must be a refusal in one line, or a profile that every exporter can write.
#include "tests/unit/unit.h"

#include <fts.h>

#include "analyses/events.h"
#include "exporters/exporter.h"
#include "importers/capture.h"
#include "importers/spool.h"

enum { TRIALS = 24, LARGEST_EXPORTED = 8 << 10 };

static size_t exporter_count(void)
{
	size_t count = 0;
	while (exporters[count])
		count++;
	return count;
}

static void export(struct profile *profile, uint64_t *seed)
{
	struct error err;
	SCOPED_VEC vec_event events = {0};
	assert_true(events_choose(profile, NULL, &events, &err));
	if (!events.len || !profile->samples.rows.len)
		return;
	SCOPED(output_deinit) struct output out;
	output_open_memory(&out);
	const struct export_options options = {"damaged", events.at[0], .min_share = -1, .csv = {',', '.'}};
	if (!exporters[random_below(seed, exporter_count())]->write(profile, &options, &out, &err))
		assert_non_null(strstr(err.text, "; "));
}

static void read_damaged(const struct importer *importer, const char *path, struct bytes bytes, uint64_t *seed)
{
	struct error err = {0};
	SCOPED(spool_deinit) struct spool spool = {0};
	SCOPED(input_deinit) struct input in = input_at(path);
	assert_true(spool_write(&spool, bytes.ptr, bytes.len, &err) && spool_finish(&spool, &in, &err));
	struct capture capture = {importer, in.path, in.path, {&in, 1, 1}};
	const struct request want = {.partial = random_below(seed, 2)};
	SCOPED(profile_deinit) struct profile profile;
	profile_init(&profile, WITH_EVERYTHING);
	// Naming is left out: it would read this machine's libraries over and over.
	if (importer->read(&capture, &want, &profile, &err)) {
		if (!profile.fault && bytes.len <= LARGEST_EXPORTED)
			export(&profile, seed);
	} else if (!strstr(err.text, "tests/data/") || !strstr(err.text, "; ")) {
		print_error("no file or no cure in: %s\n", err.text);
		assert_true(false);
	}
}

static bool damage_file(const char *path, uint64_t *seed)
{
	struct error err;
	SCOPED(input_deinit) struct input in = input_at(path);
	assert_true(input_load(&in, &(struct request){0}, &err));
	const struct importer *importer =
		in.data.len ? importer_for((struct bytes){in.data.ptr, MIN(in.data.len, INPUT_HEAD_SIZE)}) : NULL;
	SCOPED_FREE uint8_t *copy = mem_alloc(in.data.len, 1);
	for (size_t trial = 0; importer && trial < TRIALS; trial++) {
		memcpy(copy, in.data.ptr, in.data.len);
		for (size_t flips = trial % 4; flips; flips--)
			copy[random_below(seed, trial % 8 < 4 ? in.data.len : MIN(in.data.len, 512))] ^=
				(uint8_t)(1 << random_below(seed, 8));
		read_damaged(importer, path,
			     (struct bytes){copy, trial % 4 ? in.data.len : 1 + random_below(seed, in.data.len)}, seed);
	}
	return importer;
}

TEST(no_cut_or_flipped_fixture_does_harm)
{
	FTS *tree = fts_open((char *[]){"tests/data", NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	assert_non_null(tree);
	size_t damaged = 0;
	for (FTSENT *entry; (entry = fts_read(tree));) {
		uint64_t seed = hash_bytes(entry->fts_path, entry->fts_pathlen);
		damaged += entry->fts_info == FTS_F && damage_file(entry->fts_path, &seed);
	}
	fts_close(tree);
	assert_in_range(damaged, 40, 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(no_cut_or_flipped_fixture_does_harm)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
