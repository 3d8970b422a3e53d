#include "importers/importer.h"

extern const struct importer perf_importer;
extern const struct importer etl_importer;
extern const struct importer archive_importer;
extern const struct importer gmon_importer;
extern const struct importer gcov_importer;
extern const struct importer gperftools_cpu_importer;
extern const struct importer gperftools_heap_importer;
extern const struct importer callgrind_importer;
extern const struct importer gcov_json_importer;
extern const struct importer lcov_importer;
extern const struct importer gcov_text_importer;
extern const struct importer perfview_importer;
extern const struct importer xperf_importer;
extern const struct importer etw_table_importer;
extern const struct importer vtune_importer;
extern const struct importer visual_studio_importer;
extern const struct importer gprof_importer;
extern const struct importer pprof_importer;
extern const struct importer perf_script_importer;
extern const struct importer folded_importer;

// Magic numbers come before text, and the loosest kinds of text last.
const struct importer *const importers[] = {
	&perf_importer,
	&etl_importer,
	&archive_importer,
	&gmon_importer,
	&gcov_importer,
	&gperftools_cpu_importer,
	&gperftools_heap_importer,
	&callgrind_importer,
	&gcov_json_importer,
	&lcov_importer,
	&gcov_text_importer,
	&perfview_importer,
	&xperf_importer,
	&etw_table_importer,
	&vtune_importer,
	&visual_studio_importer,
	&gprof_importer,
	&pprof_importer,
	&perf_script_importer,
	&folded_importer,
	NULL,
};

const struct importer *importer_named(const char *name)
{
	for (const struct importer *const *importer = importers; *importer; importer++)
		if (!strcmp((*importer)->name, name))
			return *importer;
	return NULL;
}

const struct importer *importer_for(struct bytes head)
{
	for (const struct importer *const *importer = importers; *importer; importer++)
		if ((*importer)->probe(head))
			return *importer;
	return NULL;
}
