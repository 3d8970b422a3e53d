// The parts of an ETW capture that no report shows whole, and the decompressors. tests/cli/etl_scenes.py has the
// scenes.
#include "tests/unit/unit.h"

#include "importers/etw/xca.h"
#include "importers/importer.h"

enum { MS = 1000000 };

static void read_capture(const char *path, struct profile *profile)
{
	SCOPED(input_deinit) struct input in = input_at(path);
	struct capture capture = {importer_named("etl"), .inputs = {&in, 1}};
	struct error err;
	profile_init(profile, WITH_EVERYTHING);
	assert_true(capture.importer->read(&capture, &(struct request){0}, profile, &err));
}

static void expect_marker(const struct profile *profile, size_t index, const char *name, const char *detail)
{
	assert_string_equal(profile_text(profile, profile->markers.at[index].name), name);
	assert_string_equal(profile_text(profile, profile->markers.at[index].detail), detail);
}

TEST(tracelogging_fields_of_every_type_become_text)
{
	SCOPED(profile_deinit) struct profile profile;
	read_capture("tests/data/etw/markers.etl", &profile);
	expect_marker(&profile, 0, "Shop/Numbers",
		      "a=-1, b=65535, c=-9223372036854775808, d=0.5, e=3.14, f=true, g=0xff, h=0x1000, i=M, j=false");
	expect_marker(&profile, 1, "Shop/Texts",
		      "a=Größe, b=plain, c=x, d=yz, e=01ab, f=01234567-89ab-cdef-0123-456789abcdef, "
		      "g=2024-01-17T21:20:00.000Z, h=2024-02-29T13:05:09.007, i=S-1-5-18");
	expect_marker(&profile, 2, "Shop/Shapes", "a=[1 2], b=[3 4], c={d=5, e={f=6}}, g=07, h=...");
}

TEST(a_start_and_the_stop_of_its_activity_are_one_marker)
{
	SCOPED(profile_deinit) struct profile profile;
	read_capture("tests/data/etw/markers.etl", &profile);
	assert_int_equal(profile.markers.len, 5);
	expect_marker(&profile, 3, "Shop/Load", "file=1, ok=true");
	assert_int_equal(profile.markers.at[3].time, 4 * MS);
	assert_int_equal(profile.markers.at[3].duration, 3 * MS);
	assert_int_equal(profile.threads.at[profile.markers.at[3].thread].tid, 101);
	assert_int_equal(profile.markers.at[4].duration, 0);
}

TEST(switches_become_slices_and_marks_markers)
{
	static const struct {
		uint64_t start, end, tid, cpu, preempted;
	} expected[] = {
		{1 * MS, 4 * MS, 101, 0}, {7 * MS, 7 * MS + 500, 555, 1, true}, {6 * MS, 11 * MS + 100, 101, 0}};
	SCOPED(profile_deinit) struct profile profile;
	read_capture("tests/data/etw/plain.etl", &profile);
	assert_int_equal(profile.slices.len, COUNT_OF(expected));
	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		const struct slice *slice = &profile.slices.at[i];
		uint64_t found[] = {slice->start, slice->end, profile.threads.at[slice->thread].tid, slice->cpu,
				    slice->preempted};
		assert_memory_equal(found, &expected[i], sizeof found);
	}
	expect_marker(&profile, 0, "halfway", "");
	assert_false(profile.all_cpus);
}

#define PACKED(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

TEST(lz77_lengths_take_16_or_32_bits)
{
	static uint8_t out[100000 + XCA_SLACK];
	assert_int_equal(xca_expand(XCA_LZ77, PACKED("\xFF\xFF\xFF\x1Fxyz\x17\x00\x0F\xFF\x26\x01"), out, 300), 300);
	for (size_t i = 0; i < 300; i++)
		assert_int_equal(out[i], "xyz"[i % 3]);
	struct bytes run = PACKED("\xFF\xFF\xFF\x7Fz\x07\x00\x0F\xFF\x00\x00\x9C\x86\x01\x00");
	assert_int_equal(xca_expand(XCA_LZ77, run, out, 100000), 100000);
	assert_int_equal(out[99999], 'z');
}

TEST(a_match_cannot_reach_before_the_start_or_past_the_end)
{
	uint8_t out[8 + XCA_SLACK];
	assert_int_equal(xca_expand(XCA_LZ77, PACKED("\xFF\xFF\xFF\x7Fz\x08\x00"), out, 4), 1);
	assert_int_equal(xca_expand(XCA_LZ77, PACKED("\xFF\xFF\xFF\x7Fz\x06\x00"), out, 8), 1);
	assert_int_equal(xca_expand(XCA_LZNT1, PACKED("\x03\xB0\x02z\x00\x10"), out, 4), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tracelogging_fields_of_every_type_become_text),
		cmocka_unit_test(a_start_and_the_stop_of_its_activity_are_one_marker),
		cmocka_unit_test(switches_become_slices_and_marks_markers),
		cmocka_unit_test(lz77_lengths_take_16_or_32_bits),
		cmocka_unit_test(a_match_cannot_reach_before_the_start_or_past_the_end),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
