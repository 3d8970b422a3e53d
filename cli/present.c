#include "cli/present.h"

#include <dirent.h>
#include <libgen.h>
#include <locale.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analyses/health.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "exporters/report/writers.h"
#include "model/base/suggest.h"

static struct terminal terminal_at(int fd)
{
	struct winsize size = {0};
	if (!isatty(fd))
		return (struct terminal){0};
	ioctl(fd, TIOCGWINSZ, &size);
	setlocale(LC_CTYPE, "C.UTF-8"); // for the widths of characters
	const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM");
	return (struct terminal){size.ws_col, !(no_colour && *no_colour) && !(kind && !strcmp(kind, "dumb"))};
}

size_t report_width(const struct options *options)
{
	return options->format == FORMAT_TEXT && !options->output ? terminal_at(STDOUT_FILENO).width : 0;
}

bool open_result(struct output *out, const struct options *options, const char *path, struct error *err)
{
	if (!output_open(out, path, err))
		return false;
	out->jobs = options->request.jobs;
	if (!out->temporary)
		progress_hide();
	return true;
}

bool write_report(const struct report *report, const struct options *options, const char *path, struct error *err)
{
	SCOPED(output_deinit) struct output out = {0};
	if (!open_result(&out, options, path, err))
		return false;
	if (options->format == FORMAT_CSV)
		report_write_csv(report, options_csv_style(options), &out);
	else if (options->format == FORMAT_JSON)
		report_write_json(report, &out);
	else if (options->format == FORMAT_MARKDOWN)
		report_write_markdown(report, &out);
	else
		report_write_text(report, terminal_at(out.fd), &out);
	return output_commit(&out, err);
}

// KCachegrind takes every file whose name starts with the one it is given, in any case, for a part of that profile.
static void note_siblings(struct profile *profile, const char *path)
{
	SCOPED_FREE char *copy = mem_printf("%s", path), *first = NULL;
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	DIR *folder = opendir(dirname(copy));
	if (!folder)
		return;
	size_t count = 0;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (entry->d_type == DT_DIR || strncasecmp(entry->d_name, name, strlen(name)) ||
		    !strcmp(entry->d_name, name))
			continue;
		if (!count++ || strcmp(entry->d_name, first) < 0) {
			free(first);
			first = mem_printf("%s", entry->d_name);
		}
	}
	closedir(folder);
	if (count)
		profile_note(profile,
			     "%s: KCachegrind will add %s%s to it, as it loads every file whose name starts alike; "
			     "rename or move one of them",
			     path, first, count > 1 ? arena_printf(&profile->arena, " and %zu more", count - 1) : "");
}

bool write_export(const struct exporter *exporter, struct loaded *loaded, const struct report *comparison,
		  const struct options *options, const char *path, struct error *err)
{
	struct export_options export;
	SCOPED(output_deinit) struct output out = {0};
	if (!options_for_export(options, &export, err) || !open_result(&out, options, path, err))
		return false;
	export.title = text_base_name(text_of(loaded->name)).ptr;
	export.comparison = comparison;
	export.event = loaded->events.len ? loaded->events.at[0] : 0;
	progress_begin(options->request.progress, "writing", 0);
	if (!exporter->write(&loaded->profile, &export, &out, err))
		return blame(loaded, err);
	if (loaded->profile.fault)
		return fail(err, "%s: %s", loaded->name, loaded->profile.fault);
	// In a batch, this would list the folder once for each of its files.
	bool for_kcachegrind =
		out.temporary && exporter == exporter_named("callgrind") && options->command->bit != FOR_BATCH;
	if (!output_commit(&out, err))
		return false;
	if (for_kcachegrind)
		note_siblings(&loaded->profile, path);
	return true;
}

bool find_exporter(const char *name, const struct exporter **exporter, struct error *err)
{
	*exporter = exporter_named(name);
	struct suggestion suggestion = {.typed = text_of(name)};
	for (const struct exporter *const *known = exporters; *known; known++)
		suggestion_offer(&suggestion, (*known)->name);
	return *exporter ||
	       fail(err, "--to cannot be %s%s; profkit --help lists the formats", name, suggestion_phrase(&suggestion));
}

void tell_health(struct loaded *loaded, struct report *for_people)
{
	struct profile *profile = &loaded->profile;
	struct health health = loaded->events.len ? health_of(profile, loaded->events.at[0]) : (struct health){0};
	health_note_missing_files(&health, profile);
	if (!for_people) {
		SCOPED(report_deinit) struct report remarks = {0};
		health_remark(&health, profile, &remarks);
		VEC_EACH(remark, &remarks.remarks)
			profile_note(profile, "%s", *remark);
		return;
	}
	if (loaded->capture_count > 1)
		report_remark(for_people, "This is the sum of %zu captures.", loaded->capture_count);
	health_remark(&health, profile, for_people);
	health_remark_on_names(&health, profile, for_people);
	if (health.idle)
		report_remark(for_people, "Idle: %.1f%% of the total; --no-idle leaves it out.",
			      cell_percent(health.idle, health.idle + health.busy).real);

	// Without WITH_ALL_EVENTS, the other events may be known and not filled.
	const char *others = events_list(profile, &loaded->events, &for_people->arena);
	if (*others)
		report_remark(for_people, "Other events (--event): %s.", others);
}

bool write_conversion(const struct exporter *exporter, struct loaded *loaded, const struct options *options,
		      const char *path, struct error *err)
{
	unsigned split_by = options->split == SPLIT_THREAD ? WITH_THREADS
			    : options->split == SPLIT_CPU  ? WITH_CPUS
							   : 0U;
	// A timeline of markers or switches is worth having without samples. Only an exporter of timelines asks for
	// those.
	const struct profile *profile = &loaded->profile;
	bool has_timeline = profile->needs & WITH_MARKERS && (profile->markers.len || profile->slices.len);
	if (!has_timeline && !require_costs(loaded, err))
		return false;
	if (!profile_require(profile, split_by, err))
		return blame(loaded, err);
	if (options->events)
		events_keep(&loaded->profile, &loaded->events);
	tell_health(loaded, NULL);
	return write_export(exporter, loaded, NULL, options, path, err);
}
