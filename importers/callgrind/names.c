// Objects, files and functions. "(7) text" defines an id and uses it, "(7)" uses it, and anything else is plain text.
#include "importers/callgrind/reader.h"
#include "model/graph.h"

// Places in `function_names` before those of ids.
enum { NO_NAME, PLAIN_FUNCTION, PLAIN_CALLEE, FIRST_ID };

enum { IDS_PER_RUN = 32 };

static inline bool take_id(struct reader *r, struct text *name, uint64_t *id)
{
	struct text rest = *name;
	if (!text_eat(&rest, "(") || !text_take_decimal(&rest, id) || !text_eat(&rest, ")"))
		return false;
	*name = text_trim(rest);
	r->file.beyond_cachegrind = true;
	return true;
}

// What an id stands for; 0, the unknown, if it was never defined.
static uint32_t look_up(struct reader *r, const struct map *ids, uint64_t id)
{
	uint64_t known = map_get(ids, id);
	r->undefined_ids += !known;
	return known ? (uint32_t)(known - 1) : 0;
}

static string_id true_name(struct reader *r, struct text written)
{
	if (r->remarks.name)
		return r->remarks.name;
	return text_is(written, "???") ? 0 : profile_intern(r->profile, written);
}

module_id callgrind_name_object(struct reader *r, struct text name)
{
	uint64_t id;
	bool has_id = take_id(r, &name, &id);
	if (has_id && !name.len)
		return look_up(r, &r->file.objects, id);
	struct module described = r->remarks.module;
	described.path = true_name(r, name);
	module_id module = profile_module(r->profile, described);
	if (has_id)
		*map_at(&r->file.objects, id) = module + UINT64_C(1);
	if (r->file.has_remarks)
		r->remarks = (struct remarks){0};
	return module;
}

string_id callgrind_name_file(struct reader *r, struct text name)
{
	uint64_t id;
	bool has_id = take_id(r, &name, &id);
	if (has_id && !name.len)
		return look_up(r, &r->file.files, id);
	string_id file = true_name(r, name);
	if (has_id)
		*map_at(&r->file.files, id) = file + UINT64_C(1);
	r->remarks.name = 0;
	return file;
}

static function_id function_here(struct reader *r, struct function function, bool is_callee)
{
	const struct part *part = &r->part;
	function.module = is_callee && part->has_callee_object ? part->callee_object : part->object;
	function.file = !is_callee ? part->function_file : part->has_callee_file ? part->callee_file : part->file;
	function.unnamed |= !function.name;
	function.name = function.name ? function.name : r->profile->functions.at[0].name;
	function_id id = profile_function(r->profile, function);
	vec_extend(&r->functions, (size_t)id + 1);
	return id;
}

static struct function_name define_function(struct reader *r, struct text name, bool is_callee)
{
	struct function_name defined = {.text = true_name(r, name), .role = r->remarks.role};
	defined.unnamed = text_starts(name, "0x"); // valgrind calls code without a symbol by its address
	if (!r->file.has_remarks)
		return defined;
	// Our own files give object and file first. A stub's remarks are those of the function that it stands for.
	r->remarks.function.name = defined.text;
	defined.function = defined.role == ROLE_REAL ? function_here(r, r->remarks.function, is_callee) : 0;
	defined.binding = BOUND;
	r->remarks = (struct remarks){0};
	return defined;
}

// Most writers count up, so ids that follow one another get places that do too.
static uint32_t *function_with_id(struct file_state *file, uint64_t id)
{
	uint64_t *run = map_at(&file->function_runs, id / IDS_PER_RUN);
	if (!*run) {
		vec_extend(&file->functions, file->functions.len + IDS_PER_RUN);
		*run = file->functions.len;
	}
	return &file->functions.at[*run - IDS_PER_RUN + id % IDS_PER_RUN];
}

uint32_t callgrind_name_function(struct reader *r, struct text name, bool is_callee)
{
	vec_extend(&r->function_names, FIRST_ID);
	uint64_t id;
	uint32_t place = is_callee ? PLAIN_CALLEE : PLAIN_FUNCTION;
	if (take_id(r, &name, &id)) {
		uint32_t *known = function_with_id(&r->file, id);
		r->undefined_ids += !*known && !name.len;
		if (!*known) {
			vec_push(&r->function_names, (struct function_name){0});
			*known = (uint32_t)r->function_names.len;
		}
		place = *known - 1;
		if (!name.len)
			return place;
	}
	r->function_names.at[place] = define_function(r, name, is_callee);
	return place;
}

// Called at the first cost of a block, since yappi lists all its names before any of their files.
void callgrind_enter_function(struct reader *r)
{
	vec_extend(&r->function_names, FIRST_ID);
	struct function_name *name = &r->function_names.at[r->part.function_name];
	if (name->binding != BOUND || r->part.function_name == NO_NAME) {
		function_id function =
			function_here(r, (struct function){.name = name->text, .unnamed = name->unnamed}, false);
		if (name->binding == BOUND_BY_CALL && name->function != function)
			r->functions.at[name->function].moved_to = function;
		r->functions.at[function].has_block = true;
		name->function = function;
		name->binding = BOUND;
	}
	r->part.function = name->function;
	r->part.role = name->role;
	r->part.in_function = r->part.begun = true;
}

// Called at the cost of a call, since lsprof gives the callee's file after its name.
function_id callgrind_resolve_callee(struct reader *r)
{
	struct function_name *name = &r->function_names.at[r->part.callee_name];
	if (name->binding == UNBOUND || r->part.callee_name == PLAIN_CALLEE) {
		name->function =
			function_here(r, (struct function){.name = name->text, .unnamed = name->unnamed}, true);
		name->binding = BOUND_BY_CALL;
	}
	return name->function;
}

location_id callgrind_entry_of(struct reader *r, function_id function)
{
	vec_extend(&r->functions, (size_t)function + 1);
	struct function_state *state = &r->functions.at[function];
	if (!state->entry)
		state->entry = graph_entry(r->profile, function);
	return state->entry;
}

// Xdebug 2.0 gives no callee's file, and pprof no callee's object. A callee without a block of its own is the function
// that its id came to mean, or else the only function of its name that has one.
void callgrind_reunite_callees(struct reader *r)
{
	struct profile *profile = r->profile;
	if (r->file.has_remarks)
		return;
	SCOPED(map_deinit) struct map only = {0}; // by name; NO_ID if there are several
	for (function_id id = 1; id < r->functions.len && r->file.writer != WRITER_CALLGRIND; id++) {
		if (r->functions.at[id].has_block) {
			uint64_t *known = map_at(&only, profile->functions.at[id].name);
			*known = *known ? NO_ID : id;
		}
	}
	VEC_EACH(arc, &profile->arcs) {
		function_id callee = graph_callee(profile, arc);
		struct function_state state = r->functions.at[callee];
		if (state.has_block)
			continue;
		uint64_t meant = state.moved_to ? state.moved_to : map_get(&only, profile->functions.at[callee].name);
		if (meant && meant != NO_ID)
			arc->callee = callgrind_entry_of(r, (function_id)meant);
	}
}
