#include "importers/importer.h"

// Magic numbers come before text, and the loosest kinds of text last.
#define EACH_IMPORTER(X)                                                                                               \
	X(perf)                                                                                                        \
	X(etl)                                                                                                         \
	X(archive) X(gmon) X(gcov) X(gperftools_cpu) X(gperftools_heap) X(callgrind) X(gcov_json) X(lcov) X(gcov_text) \
		X(perfview) X(xperf) X(etw_table) X(vtune) X(visual_studio) X(gprof) X(pprof) X(perf_script) X(folded)

#define DECLARE(name) extern const struct importer name##_importer __attribute__((weak));
#define ROW(name) &name##_importer,

EACH_IMPORTER(DECLARE)
const struct importer *const all_importers[] = {EACH_IMPORTER(ROW)};
#define importers importers_present
const struct importer *importers_present[32] __asm__("importers");

__attribute__((constructor)) static void list_importers(void)
{
	for (size_t i = 0, n = 0; i < COUNT_OF(all_importers); i++)
		if (all_importers[i])
			importers[n++] = all_importers[i];
}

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
