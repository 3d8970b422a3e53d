#include "exporters/exporter.h"

#include "model/base/file.h"

#define EACH_EXPORTER(X) X(callgrind) X(chrome) X(csv) X(pprof) X(folded) X(svg) X(dot) X(html)

#define DECLARE(name) extern const struct exporter name##_exporter __attribute__((weak));
#define ROW(name) &name##_exporter,

EACH_EXPORTER(DECLARE)
const struct exporter *const all_exporters[] = {EACH_EXPORTER(ROW)};
#define exporters exporters_present
const struct exporter *exporters_present[32] __asm__("exporters");

__attribute__((constructor)) static void list_exporters(void)
{
	for (size_t i = 0, n = 0; i < COUNT_OF(all_exporters); i++)
		if (all_exporters[i])
			exporters[n++] = all_exporters[i];
}

const struct exporter *exporter_named(const char *name)
{
	for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
		if (!strcmp((*exporter)->name, name))
			return *exporter;
	return NULL;
}

// The last match wins, so that callgrind.out.json is JSON.
static const struct exporter *exporter_for_name(const char *path)
{
	const struct exporter *found = NULL;
	for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
		found = file_name_matches(path, (*exporter)->file_names) ? *exporter : found;
	return found;
}

const struct exporter *exporter_for_path(const char *path)
{
	SCOPED_FREE char *plain = mem_printf("%s", path);
	if (file_name_matches(path, "*.gz *.zst"))
		*strrchr(plain, '.') = '\0';
	const struct exporter *found = exporter_for_name(plain);
	return found ? found : exporter_for_name(path);
}
