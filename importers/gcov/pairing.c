// Finds the .gcno that goes with each .gcda, and the other way round.
#include <errno.h>
#include <sys/stat.h>

#include "importers/gcov/records.h"
#include "importers/gcov/unit.h"
#include "model/base/file.h"
#include "model/base/sort.h"

static const char *const extensions[] = {[GCOV_NOTES] = ".gcno", [GCOV_DATA] = ".gcda"};

// A path such as obj/main.gcda.gz has the stem obj/main and the packing .gz.
struct parts {
	enum gcov_kind kind; // GCOV_NEITHER for any other name
	struct text stem;
	const char *packing;
};

static struct parts parts_of(const char *path)
{
	struct text stem = text_of(path);
	const char *packing = text_ends(stem, ".gz") ? ".gz" : text_ends(stem, ".zst") ? ".zst" : "";
	stem.len -= strlen(packing);
	for (enum gcov_kind kind = GCOV_NOTES; kind <= GCOV_DATA; kind++)
		if (text_ends(stem, extensions[kind]))
			return (struct parts){kind, {stem.ptr, stem.len - strlen(extensions[kind])}, packing};
	return (struct parts){GCOV_NEITHER, text_of(path), ""};
}

char *gcov_family(const char *path, __attribute__((unused)) struct bytes head)
{
	struct text stem = parts_of(path).stem;
	return mem_printf("%.*s", (int)stem.len, stem.ptr);
}

struct pairing {
	struct units *units;
	struct index by_stem;
	vec_u32 by_ending; // units, sorted by their stems read backwards
};

static void pairing_deinit(struct pairing *p)
{
	index_deinit(&p->by_stem);
	vec_free(&p->by_ending);
}

static struct text stem_of(const struct units *units, uint32_t unit)
{
	return parts_of(units->list.at[unit].notes->path).stem;
}

// The unit of that stem. If there is none, `notes` makes one, unless it is NULL.
static struct unit *unit_for(struct pairing *p, struct text stem, struct input *notes)
{
	struct index_search search = index_search(&p->by_stem, hash_bytes(stem.ptr, stem.len));
	for (uint32_t id; index_next(&search, &id);)
		if (text_equal(stem_of(p->units, id), stem))
			return &p->units->list.at[id];
	if (!notes)
		return NULL;
	index_insert(&search, p->units->list.len);
	vec_push(&p->units->list, (struct unit){.notes = notes});
	return &vec_last(&p->units->list);
}

static struct input *find_beside(struct units *units, const struct input *in, enum gcov_kind kind)
{
	struct parts parts = parts_of(in->path);
	const char *const packings[] = {parts.packing, "", ".gz", ".zst"};
	for (size_t i = 0; parts.kind && i < COUNT_OF(packings); i++) {
		SCOPED_FREE char *path =
			mem_printf("%.*s%s%s", (int)parts.stem.len, parts.stem.ptr, extensions[kind], packings[i]);
		SCOPED(file_close) int fd = file_open_regular(path);
		if (fd < 0 && errno == ENOENT)
			continue;
		if (fd < 0 && errno != EACCES) // one that may not be read must give its error, not zeros
			return NULL;
		vec_push(&units->companions, mem_alloc(1, sizeof(struct input)));
		*vec_last(&units->companions) = input_at(path);
		return vec_last(&units->companions);
	}
	return NULL;
}

// --- Counters that were written elsewhere: under GCOV_PREFIX, or by -fprofile-dir with `#` for each `/`.

// The character so many places before the end; the start of the path counts as a separator.
static char from_end(struct text path, size_t back)
{
	return back >= path.len || path.ptr[path.len - 1 - back] == '#' ? '/' : path.ptr[path.len - 1 - back];
}

// Also gives how many whole parts the two have in common at their ends.
static int compare_endings(struct text a, struct text b, size_t *common)
{
	*common = 0;
	for (size_t back = 0; back <= MIN(a.len, b.len); back++) {
		if (from_end(a, back) != from_end(b, back))
			return COMPARE(from_end(a, back), from_end(b, back));
		*common += from_end(a, back) == '/';
	}
	return COMPARE(a.len, b.len);
}

static int by_ending(const void *a, const void *b, void *units)
{
	size_t common;
	return compare_endings(stem_of(units, *(const uint32_t *)a), stem_of(units, *(const uint32_t *)b), &common);
}

// The unit whose path ends most like the stem: one of its two neighbours in the order. Stamps are checked later.
static struct unit *unit_ending_like(struct pairing *p, struct text stem)
{
	size_t common, most = 0;
	size_t low = COUNT_LEADING(i, p->by_ending.len,
				   compare_endings(stem_of(p->units, p->by_ending.at[i]), stem, &common) < 0);
	struct unit *best = NULL;
	for (size_t i = low ? low - 1 : 0; i <= low && i < p->by_ending.len; i++) {
		compare_endings(stem_of(p->units, p->by_ending.at[i]), stem, &common);
		best = common > most ? &p->units->list.at[p->by_ending.at[i]] : best;
		most = MAX(most, common);
	}
	return best;
}

static bool is_same_file(const char *path, const char *other_path)
{
	struct stat a, b;
	return !stat(path, &a) && !stat(other_path, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool place_data(struct pairing *p, struct input *data, struct error *err)
{
	struct parts parts = parts_of(data->path);
	struct unit *unit = unit_for(p, parts.stem, NULL);
	if (!unit) {
		struct input *beside = find_beside(p->units, data, GCOV_NOTES);
		unit = unit_ending_like(p, parts.stem);
		if (beside && !(unit && is_same_file(unit->notes->path, beside->path)))
			unit = unit_for(p, parts.stem, beside);
	}
	if (!unit && p->by_ending.len == 1) // renamed or piped in
		unit = &p->units->list.at[0];
	if (!unit)
		return fail(err,
			    "%s: its counters mean nothing without the .gcno file that the compiler wrote; put that "
			    "beside it, or give the build folder as well",
			    data->path);
	vec_push(&unit->data, data);
	return true;
}

bool units_find(struct units *units, struct capture *capture, const struct request *want, struct error *err)
{
	SCOPED(pairing_deinit) struct pairing p = {.units = units};
	SCOPED_VEC VEC(struct input *) all_data = {0};
	VEC_EACH(in, &capture->inputs) {
		struct parts parts = parts_of(in->path);
		if (!parts.kind && !input_load(in, want, err))
			return false;
		if ((parts.kind ? parts.kind : gcov_kind_of(in->data)) == GCOV_DATA)
			vec_push(&all_data, in);
		else
			unit_for(&p, parts.stem, in);
	}
	for (uint32_t unit = 0; unit < units->list.len; unit++)
		vec_push(&p.by_ending, unit);
	vec_sort_with(&p.by_ending, by_ending, units);

	VEC_EACH(data, &all_data)
		if (!place_data(&p, *data, err))
			return false;
	VEC_EACH(unit, &units->list) {
		struct input *beside = unit->data.len ? NULL : find_beside(units, unit->notes, GCOV_DATA);
		if (beside)
			vec_push(&unit->data, beside);
	}
	return true;
}

void units_deinit(struct units *units)
{
	VEC_EACH(unit, &units->list)
		vec_free(&unit->data);
	VEC_EACH(companion, &units->companions) {
		input_deinit(*companion);
		free(*companion);
	}
	vec_free(&units->list);
	vec_free(&units->companions);
}
