#include "exporters/exporter.h"

#include "model/base/file.h"

extern const struct exporter callgrind_exporter;
extern const struct exporter chrome_exporter;
extern const struct exporter csv_exporter;
extern const struct exporter pprof_exporter;
extern const struct exporter folded_exporter;
extern const struct exporter svg_exporter;
extern const struct exporter dot_exporter;
extern const struct exporter html_exporter;

const struct exporter *const exporters[] = {
	&callgrind_exporter, &chrome_exporter, &csv_exporter, &pprof_exporter, &folded_exporter, &svg_exporter,
	&dot_exporter,       &html_exporter,   NULL,
};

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
