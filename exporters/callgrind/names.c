// Names are always written with an id. Remarks before a definition give what the name leaves out or had to change.
#include "exporters/callgrind/writer.h"
#include "exporters/escape.h"
#include "model/base/sort.h"
#include "model/graph.h"

string_id callgrind_printable(struct profile *profile, string_id text)
{
	struct text raw = profile->strings.at[text], trimmed = text_trim(raw);
	bool plain = trimmed.len == raw.len;
	for (size_t i = 0; i < raw.len; i++)
		plain &= raw.ptr[i] >= ' ' && raw.ptr[i] <= '~';
	if (plain && raw.len)
		return text;
	SCOPED(output_deinit) struct output escaped;
	output_open_memory(&escaped);
	put_plain(&escaped, trimmed.len ? trimmed : text_of("???"));
	// Escapes lengthen a name; what viewers show of it can be less than the whole.
	return profile_intern(profile, (struct text){escaped.buffer, MIN(escaped.used, LIMIT_NAME_BYTES / 2)});
}

// KCachegrind takes functions for one if their names and the base names of their files and objects are equal, and
// callgrind_annotate if their names and files are. All but the first of such functions get a longer name.
static string_id unique_name(struct writer *w, function_id function, string_id name)
{
	struct profile *profile = w->profile;
	const struct function of = profile->functions.at[function];
	string_id path = callgrind_printable(profile, of.file);
	string_id file = profile_intern(profile, text_base_name(profile->strings.at[path]));
	for (uint64_t holder; (holder = map_get(&w->names.holders, pair_key(name, file)));) {
		const char *text = profile_text(profile, name);
		if (of.module && of.module != profile->functions.at[holder - 1].module) {
			string_id module = callgrind_printable(profile, profile->modules.at[of.module].name);
			name = profile_printf(profile, "%s [%s]", text, profile_text(profile, module));
			if (!map_get(&w->names.holders, pair_key(name, file)))
				break;
			text = profile_text(profile, name);
		}
		name = profile_printf(profile, "%s #%" PRIu64, text,
				      ++*map_at(&w->names.copies, pair_key(name, file)) + 1);
		if (profile->fault)
			break;
	}
	*map_at(&w->names.holders, pair_key(name, file)) = function + UINT64_C(1);
	return name;
}

static string_id shown_name(struct writer *w, function_id function, enum guise guise)
{
	struct profile *profile = w->profile;
	string_id *shown = w->names.shown + (size_t)function * GUISES;
	if (!shown[GUISE_REAL])
		shown[GUISE_REAL] =
			unique_name(w, function, callgrind_printable(profile, profile->functions.at[function].name));
	if (!shown[guise])
		shown[guise] = unique_name(w, function,
					   profile_printf(profile, "%s'%s", profile_text(profile, shown[GUISE_REAL]),
							  guise == GUISE_STUB ? "cycle" : "caller"));
	return shown[guise];
}

// Of functions that share a name, the costliest keeps it.
static void name_by_cost(struct writer *w)
{
	const struct profile *profile = w->profile;
	SCOPED_FREE struct keyed *order = mem_zeroed(profile->functions.len, sizeof *order);
	for (size_t i = 0; i < profile->arcs.len; i++)
		if (!profile->arcs.at[i].site)
			order[graph_callee(profile, &profile->arcs.at[i])].key +=
				profile_arc_cost(profile, i, w->columns.at[0].event).cost;
	for (size_t i = 0; i < profile->functions.len; i++)
		order[i].value = i;
	sort_keyed(order, profile->functions.len);
	for (size_t i = profile->functions.len; i-- && order[i].key;)
		shown_name(w, (function_id)order[i].value, GUISE_REAL);
}

void callgrind_names_init(struct writer *w)
{
	struct profile *profile = w->profile;
	w->names = (struct names){
		.shown = mem_zeroed(profile->functions.len * GUISES, sizeof *w->names.shown),
		.functions = mem_zeroed(profile->functions.len * GUISES, sizeof *w->names.functions),
		.files = mem_zeroed(profile->strings.len, sizeof *w->names.files),
		.objects = mem_zeroed(profile->modules.len, sizeof *w->names.objects),
	};
	// KCachegrind looks for cycles from the name that sorts first, and misses one through that function itself.
	w->names.shown[GUISE_ROOT] = unique_name(w, 0, profile_string(profile, "(all)"));
	name_by_cost(w);
}

void callgrind_names_deinit(struct names *names)
{
	free(names->shown);
	free(names->functions);
	free(names->files);
	free(names->objects);
	map_deinit(&names->holders);
	map_deinit(&names->copies);
}

// True if this part has yet to define the id.
static bool is_new(const struct writer *w, struct id *id, uint32_t *count)
{
	if (id->part == w->part)
		return false;
	*id = (struct id){id->number ? id->number : ++*count, w->part};
	return true;
}

// With a text to show, a definition.
static inline void put_name(struct writer *w, const char *key, struct id id, string_id shown, string_id true_name)
{
	if (shown && (shown != true_name || text_is(w->profile->strings.at[shown], "???")))
		callgrind_put_remark(w, "name", true_name);
	put_string(w->out, key);
	put_string(w->out, "=(");
	put_u64(w->out, id.number);
	put_char(w->out, ')');
	if (shown) {
		put_char(w->out, ' ');
		put_text(w->out, w->profile->strings.at[shown]);
	}
	put_char(w->out, '\n');
}

void callgrind_put_file(struct writer *w, const char *key, string_id file)
{
	struct id *id = &w->names.files[file];
	string_id shown = is_new(w, id, &w->names.file_count) ? callgrind_printable(w->profile, file) : 0;
	put_name(w, key, *id, shown, file);
}

static void put_object(struct writer *w, const char *key, module_id module)
{
	struct profile *profile = w->profile;
	const struct module *of = &profile->modules.at[module];
	struct id *id = &w->names.objects[module];
	string_id shown = 0;
	if (is_new(w, id, &w->names.object_count)) {
		shown = callgrind_printable(profile, of->path);
		if (!text_equal(profile->strings.at[of->name], text_base_name(profile->strings.at[of->path])))
			callgrind_put_remark(w, "shown-as", of->name);
		callgrind_put_remark(w, "identity", of->identity);
		callgrind_put_flag(w, "main", of->main);
		callgrind_put_flag(w, "kernel", of->kernel);
	}
	put_name(w, key, *id, shown, of->path);
}

static void describe_function(struct writer *w, const struct function *function)
{
	callgrind_put_remark(w, "symbol", function->symbol);
	if (function->entry)
		callgrind_put_number(w, "entry", function->entry);
	if (function->line)
		callgrind_put_number(w, "line", function->line);
	callgrind_put_flag(w, "unnamed", function->unnamed);
}

static void put_function_name(struct writer *w, const char *key, function_id function, enum guise guise)
{
	const struct function *of = &w->profile->functions.at[function];
	struct id *id = &w->names.functions[(size_t)function * GUISES + guise];
	bool is_made_up = guise == GUISE_REPEATER || guise == GUISE_ROOT;
	string_id shown = is_new(w, id, &w->names.function_count) ? shown_name(w, function, guise) : 0;
	if (shown && is_made_up)
		callgrind_put_flag(w, guise == GUISE_ROOT ? "root" : "repeater", true);
	else if (shown)
		describe_function(w, of);
	put_name(w, key, *id, shown, is_made_up ? shown : of->name);
}

void callgrind_put_function(struct writer *w, function_id function, enum guise guise)
{
	put_char(w->out, '\n');
	put_object(w, "ob", w->profile->functions.at[function].module);
	callgrind_put_file(w, "fl", w->profile->functions.at[function].file);
	put_function_name(w, "fn", function, guise);
}

void callgrind_put_callee(struct writer *w, function_id function, enum guise guise, string_id file)
{
	put_object(w, "cob", w->profile->functions.at[function].module);
	callgrind_put_file(w, "cfi", file);
	put_function_name(w, "cfn", function, guise);
}
