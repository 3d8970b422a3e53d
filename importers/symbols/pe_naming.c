// Names the code of a Windows module from its PDB, and what that leaves from its image. No file is used on the
// strength of its name alone.
#include <strings.h>

#include "importers/symbols/demangle.h"
#include "importers/symbols/pdb/pdb.h"
#include "importers/symbols/pe_search.h"

#define CURE_MERGE "merge the trace on the machine that recorded it (xperf -merge or PerfView merge)"

struct sources {
	struct naming_job *job;
	const char *identity; // of the PDB that is wanted; empty until known
	struct pe_search pdb_search, image_search;
	struct pdb *pdb;
	struct pe_image image; // if image_search.found
	bool image_sought, image_vouched_for;
};

// --- Finding the files

static const char *judge_pdb(void *context, struct bytes file)
{
	struct sources *sources = context;
	const char *flaw = NULL;
	struct pdb *pdb = pdb_open(file, &flaw);
	if (!pdb)
		return flaw;
	const char *identity = pdb_identity(pdb);
	if (!strcasecmp(identity, sources->identity)) {
		sources->pdb = pdb;
		return NULL;
	}
	struct arena *arena = &sources->job->arena;
	enum { GUID_DIGITS = 2 * PE_GUID_SIZE };
	if (!*sources->identity)
		flaw = "may belong to another build";
	else if (!strncasecmp(identity, sources->identity, GUID_DIGITS))
		flaw = arena_printf(arena, "belongs to another build: its age is %lu, not %lu",
				    strtoul(identity + GUID_DIGITS, NULL, 16),
				    strtoul(sources->identity + GUID_DIGITS, NULL, 16));
	else
		flaw = arena_printf(arena, "belongs to another build: it is %s, not %s", identity, sources->identity);
	pdb_close(pdb);
	return flaw;
}

// Sizes come in whole pages and builds often share one, so a size can only tell against an image.
static const char *image_flaw(const struct sources *sources, const struct pe_image *image)
{
	const struct module *module = sources->job->module;
	if (*sources->identity && *image->pdb_identity)
		return strcasecmp(sources->identity, image->pdb_identity) ? "belongs to another build" : NULL;
	if ((module->size && module->size != image->size) ||
	    (module->link_time && module->link_time != image->link_time))
		return "belongs to another build";
	return module->link_time || sources->image_vouched_for ? NULL : "may belong to another build";
}

static const char *judge_image(void *context, struct bytes file)
{
	struct sources *sources = context;
	if (!pe_image_open(&sources->image, file))
		return "is not a Windows executable or library";
	const char *flaw = image_flaw(sources, &sources->image);
	if (flaw)
		pe_image_deinit(&sources->image);
	return flaw;
}

static const char *file_name(struct naming_job *job, struct text path)
{
	return arena_text(&job->arena, text_base_name(path));
}

static void find_image(struct sources *sources, bool ask_servers)
{
	if (sources->image_sought)
		return;
	sources->image_sought = true;
	struct naming_job *job = sources->job;
	const struct module *module = job->module;
	struct pe_search *search = &sources->image_search;
	const char *name = file_name(job, text_of(profile_text(job->profile, module->path)));
	*search = (struct pe_search){job, name, .judge = judge_image, .context = sources};
	if (module->link_time && module->size)
		search->key = arena_printf(&job->arena, "%08X%" PRIx64, module->link_time, module->size);

	const char *exe = job->want->exe;
	sources->image_vouched_for = exe && !strcasecmp(file_name(job, text_of(exe)), name);
	if (sources->image_vouched_for && pe_search_path(search, exe))
		return;
	sources->image_vouched_for = false;
	if (!pe_search_locally(search) && ask_servers)
		pe_search_servers(search);
}

static void find_pdb(struct sources *sources)
{
	struct naming_job *job = sources->job;
	struct text path = text_of(profile_text(job->profile, job->module->debug_path));
	if (!*sources->identity) {
		find_image(sources, true);
		if (sources->image_search.found && !*sources->image.pdb_identity)
			return;
		if (sources->image_search.found) {
			sources->identity = sources->image.pdb_identity;
			path = sources->image.pdb_path;
		}
	}
	const char *name = file_name(job, path);
	if (!*name) { // by custom it is named after the module
		const char *module = profile_text(job->profile, job->module->name), *dot = strrchr(module, '.');
		name = arena_printf(&job->arena, "%.*s.pdb", (int)(dot ? (size_t)(dot - module) : strlen(module)),
				    module);
	}
	const char *key = *sources->identity ? sources->identity : NULL;
	sources->pdb_search = (struct pe_search){job, name, key, judge_pdb, sources};
	if (!pe_search_locally(&sources->pdb_search))
		pe_search_servers(&sources->pdb_search);
}

// --- Code that no procedure covers

// C names may be decorated by calling convention: _name, _name@8, @name@8 or name@@8. Those of precompiled .NET
// methods end in $# and a metadata token.
static struct text undecorated(struct landmark landmark)
{
	struct text name = landmark.name;
	const char *token = text_find(name, "$#");
	if (token)
		return text_between(name.ptr, token);
	size_t end = name.len;
	while (end && is_digit(name.ptr[end - 1]))
		end--;
	bool counts_arguments = end > 1 && end < name.len && name.ptr[end - 1] == '@';
	if (counts_arguments)
		name.len = end - 1;
	if (counts_arguments && text_ends(name, "@"))
		name.len--;
	else if (name.len > 1 && (counts_arguments || landmark.has_c_prefix) && strchr("_@", name.ptr[0]))
		name = text_skip(name, 1);
	return name;
}

static struct code_name name_of_landmark(struct naming_job *job, struct landmark landmark)
{
	struct code_name name = {.symbol = arena_text(&job->arena, landmark.name), .entry = landmark.address};
	struct text plain = undecorated(landmark);
	if (name.symbol[0] != '?' && plain.len && plain.len != landmark.name.len) {
		name.name = arena_text(&job->arena, plain);
		SCOPED_FREE char *readable = demangle(name.name); // MinGW's C++ names have the prefix too
		name.name = readable ? arena_text(&job->arena, text_of(readable)) : name.name;
	}
	return name;
}

static bool nearest_landmark(struct sources *sources, uint32_t address, struct landmark *found)
{
	if (sources->pdb)
		return pdb_find_public(sources->pdb, address, found);
	return sources->image_search.found && pe_find_landmark(&sources->image, address, found);
}

// The nearest name is wrong if a function without a name lies between it and the address. The image can often tell,
// and then the result has no name, but perhaps the address of that function.
static struct landmark landmark_for(struct sources *sources, uint32_t address)
{
	const struct pe_image *image = &sources->image;
	struct landmark nearest = {0};
	struct pe_fragment fragment;
	bool has_nearest = nearest_landmark(sources, address, &nearest);
	if (!sources->image_search.found || (sources->pdb && pdb_is_rearranged(sources->pdb)))
		return nearest;
	bool has_fragment = pe_find_fragment(image, address, &fragment);
	if (has_fragment && address < fragment.end) {
		if (has_nearest && nearest.address >= fragment.start)
			return nearest;
		if (nearest_landmark(sources, fragment.function, &nearest) && nearest.address == fragment.function)
			return nearest;
		return (struct landmark){fragment.function};
	}
	if (!has_nearest || (has_fragment && fragment.start >= nearest.address))
		return (struct landmark){0};
	bool few_have_names = !sources->pdb && !image->lists_all_functions;
	return !few_have_names || pe_is_one_function(image, nearest.address, address) ? nearest : (struct landmark){0};
}

// Gives the number of addresses that stay without a name.
static size_t name_the_rest(struct sources *sources)
{
	struct naming_job *job = sources->job;
	size_t unnamed = 0;
	const char *last_landmark = NULL;
	struct code_name name = {0};
	for (size_t i = 0; i < job->count; i++) {
		if (job->names[i].name)
			continue;
		find_image(sources, !sources->pdb);
		struct landmark landmark = {0};
		if (job->addresses[i] < UINT32_MAX)
			landmark = landmark_for(sources, (uint32_t)job->addresses[i]);
		if (!landmark.name.ptr)
			name = (struct code_name){.entry = landmark.address};
		else if (landmark.name.ptr != last_landmark || landmark.address != name.entry)
			name = name_of_landmark(job, landmark);
		last_landmark = landmark.name.ptr;
		job->names[i] = name;
		unnamed += !name.symbol;
	}
	return unnamed;
}

// --- Saying why

static const char *why_no_pdb(const struct sources *sources)
{
	struct arena *arena = &sources->job->arena;
	const struct pe_search *pdb = &sources->pdb_search, *image = &sources->image_search;
	const char *rejected = pdb->rejected;
	if (!image->found && image->rejected && (!rejected || !*sources->identity))
		rejected = image->rejected;
	sources->job->refused = rejected;
	if (!*sources->identity && image->found)
		return sources->image.lists_all_functions ? NULL : "it was linked without a PDB; link it with /DEBUG";
	if (!*sources->identity && rejected)
		return arena_printf(arena, "%s, and the capture does not say which PDB it needs; " CURE_MERGE,
				    rejected);
	if (!*sources->identity)
		return "the capture does not say which PDB it needs; " CURE_MERGE;
	if (rejected)
		return arena_printf(arena, "%s; pass the folder with the %s of the recorded build with --symbols",
				    rejected, pdb->name);
	if (pdb->server_problem)
		return arena_printf(arena, "%s was not found: %s", pdb->name, pdb->server_problem);
	return arena_printf(arena, "%s was not found; pass its folder with --symbols, or a store with --symbol-server",
			    pdb->name);
}

static void read_procedures(struct sources *sources)
{
	struct naming_job *job = sources->job;
	const char *flaw = pdb_name_procedures(sources->pdb, job);
	if (!flaw)
		return;
	memset(job->names, 0, job->count * sizeof *job->names);
	pdb_close(sources->pdb);
	sources->pdb = NULL;
	sources->pdb_search.rejected = arena_printf(&job->arena, "%s %s", sources->pdb_search.found, flaw);
}

void pe_name_module(struct naming_job *job)
{
	struct sources sources = {job, profile_text(job->profile, job->module->identity)};
	find_pdb(&sources);
	if (sources.pdb)
		read_procedures(&sources);
	size_t unnamed = name_the_rest(&sources);
	job->named_from = sources.pdb ? sources.pdb_search.found : sources.image_search.found;
	if (!sources.pdb)
		job->problem = why_no_pdb(&sources);
	else if (unnamed)
		job->problem = "its PDB has no symbol for some of the code; compile all of it with /Zi and keep "
			       "private symbols";
	pdb_close(sources.pdb);
	pe_image_deinit(&sources.image);
	pe_search_deinit(&sources.pdb_search);
	pe_search_deinit(&sources.image_search);
}
