#include "importers/capture.h"

#include <errno.h>
#include <fts.h>
#include <libgen.h>
#include <sys/stat.h>

#include "importers/identify.h"
#include "importers/symbols/naming.h"
#include "importers/symbols/roots.h"
#include "model/base/file.h"

struct finder {
	const struct request *want;
	enum capture_use use;
	struct captures *out;
	struct map capture_of_family; // by the family's hash; plus one
	struct map gathered_files; // by file_identity
	vec_u32 empty_files; // indexes of the rejected
};

static void reject(struct finder *finder, const char *path, const char *relative, const struct error *why)
{
	vec_push(&finder->out->rejected, (struct rejected){mem_printf("%s", path), mem_printf("%s", relative), *why});
}

// Takes over the input. Files of one family, if there is one, join the capture that the first of them began.
static void add_input(struct finder *finder, const struct importer *importer, const char *family, struct input in,
		      const char *name, const char *relative)
{
	struct captures *out = finder->out;
	// A file that is met again, as through its folder and by name, is one part of its capture and not two.
	uint64_t identity = importer->gathers_folder ? file_identity(in.path) : 0;
	if (identity && (*map_at(&finder->gathered_files, identity))++) {
		input_deinit(&in);
		return;
	}
	if (finder->use == CAPTURES_MERGED && importer->sums_its_files)
		family = "";
	bool by_folder = finder->use == CAPTURES_AS_RUNS && importer->has_file_per_unit;
	SCOPED_FREE char *path = by_folder ? mem_printf("%s", in.path) : NULL;
	if (by_folder)
		family = dirname(path);
	uint64_t alone = 0, *capture = &alone;
	if (family)
		capture = map_at(&finder->capture_of_family, hash_bytes(family, strlen(family)) ^ (uintptr_t)importer);
	if (!*capture) {
		vec_push(&out->found, (struct capture){importer, mem_printf("%s", name), mem_printf("%s", relative)});
		*capture = out->found.len;
	}
	vec_push(&out->found.at[*capture - 1].inputs, in);
}

static const struct importer *importer_by_file_name(const char *path)
{
	for (const struct importer *const *importer = importers; *importer; importer++)
		if (file_name_matches(path, (*importer)->usual_names))
			return *importer;
	return NULL;
}

static void add_file(struct finder *finder, const char *path, const char *relative, bool in_folder)
{
	struct input in = input_at(path);
	struct error why;
	struct identity identity = identify(&in, finder->want, &why);
	if (identity.importer) {
		add_input(finder, identity.importer, identity.family, in, path, relative);
		free(identity.family);
		return;
	}
	input_deinit(&in);
	if (in_folder && !identity.empty && !identity.unreadable && !importer_by_file_name(path)) {
		finder->out->passed_over++;
		return;
	}
	if (identity.empty)
		vec_push(&finder->empty_files, (uint32_t)finder->out->rejected.len);
	reject(finder, path, relative, &why);
}

static bool add_owned_folder(struct finder *finder, const char *path, const char *relative)
{
	for (const struct importer *const *importer = importers; *importer; importer++) {
		if ((*importer)->owns_folder && (*importer)->owns_folder(path)) {
			add_input(finder, *importer, NULL, input_at(path), path, relative);
			return true;
		}
	}
	return false;
}

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

// Lists the files under a folder, and adds the folders in it that are captures. Hidden entries and links to folders
// are not followed.
static void walk(struct finder *finder, const char *root, struct arena *arena, vec_string *files)
{
	FTS *tree = fts_open((char *[]){(char *)root, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
	if (!tree)
		mem_exhausted();
	for (FTSENT *entry; (entry = fts_read(tree));) {
		const char *path = entry->fts_path, *relative = path + MIN(strlen(root) + 1, entry->fts_pathlen);
		struct stat target;
		struct error why;
		if (entry->fts_level && entry->fts_name[0] == '.') {
			fts_set(tree, entry, FTS_SKIP);
		} else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR) {
			error_set(&why, "%s: cannot read it: %s; make it readable", path, strerror(entry->fts_errno));
			reject(finder, path, relative, &why);
		} else if (entry->fts_info == FTS_D && entry->fts_level) {
			if ((finder->out->excluded && file_identity(path) == file_identity(finder->out->excluded)) ||
			    add_owned_folder(finder, path, relative))
				fts_set(tree, entry, FTS_SKIP);
		} else if (entry->fts_info == FTS_F ||
			   (entry->fts_info == FTS_SL && (stat(path, &target) || S_ISREG(target.st_mode)))) {
			vec_push(files, arena_text(arena, text_of(path)));
		}
	}
	fts_close(tree);
}

static const struct importer *gatherer_of(const char *path)
{
	for (const struct importer *const *importer = importers; *importer; importer++)
		if ((*importer)->gathers_folder && file_name_matches(path, (*importer)->usual_names))
			return *importer;
	return NULL;
}

// A build folder has by-products, such as reports made from its counters, and those are passed over. A recording is
// none.
static void refuse_recordings(struct finder *finder, const char *root, const vec_string *files)
{
	VEC_EACH(path, files) {
		const struct importer *importer = importer_by_file_name(*path);
		if (!importer || importer->sums_its_files)
			continue;
		struct error why;
		error_set(&why,
			  "%s: the folder holds both coverage data and %s, which do not add up; name the files that "
			  "you mean, or give --from gcov",
			  root, *path);
		reject(finder, root, base_name(root), &why);
		return;
	}
}

static void add_folder(struct finder *finder, const char *given)
{
	SCOPED(arena_deinit) struct arena arena = {0};
	char *root = arena_text(&arena, text_of(given));
	for (size_t length = strlen(root); length > 1 && root[length - 1] == '/';)
		root[--length] = '\0';
	if (add_owned_folder(finder, root, base_name(root)))
		return;

	struct captures *out = finder->out;
	size_t met_before = out->found.len + out->rejected.len, gathered = 0;
	SCOPED_VEC vec_string files = {0};
	walk(finder, root, &arena, &files);
	VEC_EACH(path, &files) {
		const struct importer *gatherer = gatherer_of(*path);
		if (gatherer)
			add_input(finder, gatherer, root, input_at(*path), root, gatherer->name);
		gathered += gatherer != NULL;
	}
	if (gathered && finder->use != CAPTURES_APART) {
		if (!finder->want->from)
			refuse_recordings(finder, root, &files);
		return;
	}
	size_t passed_before = out->passed_over;
	VEC_EACH(path, &files)
		if (!gatherer_of(*path))
			add_file(finder, *path, *path + MIN(strlen(root) + 1, strlen(*path)), true);
	if (!gathered && out->found.len + out->rejected.len == met_before &&
	    out->passed_over - passed_before == files.len) {
		struct error why;
		error_set(&why, "%s: the folder holds no profile; check the path, and that the recording ran", root);
		reject(finder, root, base_name(root), &why);
	}
}

// Valgrind leaves NAME empty and writes NAME-01, NAME-02.
static bool is_placeholder(const struct captures *captures, const char *path)
{
	VEC_EACH(capture, &captures->found) {
		if (!capture->importer->family)
			continue;
		VEC_EACH(in, &capture->inputs) {
			struct text rest = text_of(in->path);
			if (text_eat(&rest, path) && (text_eat(&rest, "-") || text_eat(&rest, ".")) && rest.len &&
			    is_digit(*rest.ptr))
				return true;
		}
	}
	return false;
}

static void drop_placeholders(struct finder *finder)
{
	struct captures *out = finder->out;
	while (finder->empty_files.len) {
		struct rejected *file = &out->rejected.at[finder->empty_files.at[--finder->empty_files.len]];
		if (!is_placeholder(out, file->name))
			continue;
		free(file->name);
		free(file->relative_name);
		memmove(file, file + 1, (size_t)(out->rejected.at + --out->rejected.len - file) * sizeof *file);
	}
}

void captures_find(const vec_string *paths, enum capture_use use, const struct request *want, struct captures *out)
{
	struct finder finder = {.want = want, .use = use, .out = out};
	VEC_EACH(path, paths) {
		struct stat status;
		if (strcmp(*path, "-") && !stat(*path, &status) && S_ISDIR(status.st_mode))
			add_folder(&finder, *path);
		else
			add_file(&finder, *path, base_name(*path), false);
	}
	drop_placeholders(&finder);
	VEC_EACH(capture, &out->found)
		vec_sort(&capture->inputs, input_by_path);
	map_deinit(&finder.capture_of_family);
	map_deinit(&finder.gathered_files);
	vec_free(&finder.empty_files);
}

bool captures_all_good(const struct captures *captures, struct error *err)
{
	if (captures->rejected.len)
		*err = captures->rejected.at[0].why;
	return !captures->rejected.len;
}

void captures_deinit(struct captures *captures)
{
	VEC_EACH(capture, &captures->found) {
		VEC_EACH(in, &capture->inputs)
			input_deinit(in);
		vec_free(&capture->inputs);
		free(capture->name);
		free(capture->relative_name);
	}
	VEC_EACH(rejected, &captures->rejected) {
		free(rejected->name);
		free(rejected->relative_name);
	}
	vec_free(&captures->found);
	vec_free(&captures->rejected);
}

bool capture_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	out->format = capture->importer->name;
	out->jobs = want->jobs;
	bool ok = capture->importer->read(capture, want, out, err);
	VEC_EACH(in, &capture->inputs) {
		out->partial |= in->cut;
		input_unload(in);
	}
	if (ok && !out->fault) {
		name_profile(out, want, capture->name);
		flag_broken_stacks(out);
	}
	return ok && (!out->fault || fail(err, "%s: %s", capture->name, out->fault));
}
