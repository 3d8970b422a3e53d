#include "analyses/keys.h"

#include "analyses/class_name.h"
#include "model/base/suggest.h"

enum part {
	FUNCTION,
	SYMBOL,
	MODULE,
	FUNCTION_FILE,
	FILE_NAME,
	LINE,
	PLACE,
	ADDRESS,
	CLASS,
	PID,
	PROCESS,
	TID,
	THREAD,
	CPU,
	LABELS,
	END
};

static const struct column part_columns[] = {
	[FUNCTION] = {"function", "Function", VALUE_NAME},
	[SYMBOL] = {"symbol", NULL, VALUE_TEXT},
	[MODULE] = {"module", "Module", VALUE_TEXT},
	[FUNCTION_FILE] = {"file", NULL, VALUE_TEXT},
	[FILE_NAME] = {"file", "File", VALUE_NAME},
	[LINE] = {"line", NULL, VALUE_ID},
	[PLACE] = {NULL, "Line", VALUE_NAME},
	[ADDRESS] = {"address", "Address", VALUE_ADDRESS},
	[CLASS] = {"class", "Class", VALUE_NAME},
	[PID] = {"pid", "PID", VALUE_ID},
	[PROCESS] = {"process", "Process", VALUE_TEXT},
	[TID] = {"tid", "TID", VALUE_ID},
	[THREAD] = {"thread", "Thread", VALUE_TEXT},
	[CPU] = {"cpu", "CPU", VALUE_ID},
	[LABELS] = {"labels", "Labels", VALUE_TEXT},
};

static const struct {
	const char *name;
	unsigned needs;
	enum part parts[5];
} key_table[KEY_COUNT] = {
	[KEY_FUNCTION] = {"function", 0, {FUNCTION, SYMBOL, MODULE, FUNCTION_FILE, END}},
	[KEY_LINE] = {"line", WITH_LINES | WITH_FILES, {FILE_NAME, LINE, PLACE, END}},
	[KEY_ADDRESS] = {"address", WITH_ADDRESSES, {ADDRESS, FUNCTION, MODULE, END}},
	[KEY_CLASS] = {"class", 0, {CLASS, END}},
	[KEY_FILE] = {"file", WITH_LINES | WITH_FILES, {FILE_NAME, END}},
	[KEY_MODULE] = {"module", 0, {MODULE, END}},
	[KEY_PROCESS] = {"process", WITH_THREADS, {PID, PROCESS, END}},
	[KEY_THREAD] = {"thread", WITH_THREADS, {TID, THREAD, END}},
	[KEY_CPU] = {"cpu", WITH_CPUS, {CPU, END}},
	[KEY_LABELS] = {"labels", WITH_LABELS, {LABELS, END}},
};

const char *key_name(enum key key)
{
	return key_table[key].name;
}

struct keys keys_from(const enum key *list, size_t count)
{
	struct keys keys = {0};
	for (; keys.len < count; keys.len++) {
		keys.at[keys.len] = list[keys.len];
		keys.bits |= KEY_BIT(list[keys.len]);
	}
	return keys;
}

bool keys_parse(const char *list, struct keys *keys, struct error *err)
{
	*keys = (struct keys){0};
	struct text rest = text_of(list);
	do {
		struct suggestion suggestion = {.typed = text_trim(text_cut(&rest, ','))};
		enum key key = 0;
		for (; key < KEY_COUNT && !text_is(suggestion.typed, key_name(key)); key++)
			suggestion_offer(&suggestion, key_name(key));
		if (key == KEY_COUNT)
			return fail(err,
				    "--by: there is no key %.*s%s; choose from function, line, address, class, file, "
				    "module, process, thread, cpu, labels",
				    TEXT_ARG(suggestion.typed), suggestion_phrase(&suggestion));
		if (!(keys->bits & KEY_BIT(key)))
			keys->at[keys->len++] = key;
		keys->bits |= KEY_BIT(key);
	} while (rest.len);
	return true;
}

unsigned keys_needs(const struct keys *keys)
{
	unsigned needs = 0;
	for (size_t i = 0; i < keys->len; i++)
		needs |= key_table[keys->at[i]].needs;
	return needs;
}

bool keys_available(const struct keys *keys, const struct profile *profile, struct error *err)
{
	return profile_require(profile, keys_needs(keys) & (WITH_THREADS | WITH_CPUS | WITH_LABELS), err);
}

// Each part once, in the order of the keys. Gives their number.
static size_t parts_of(const struct keys *keys, enum part parts[static END])
{
	size_t count = 0;
	unsigned seen = keys->bits & (KEY_BIT(KEY_LINE) | KEY_BIT(KEY_FILE)) ? 1U << FUNCTION_FILE : 0;
	for (size_t i = 0; i < keys->len; i++) {
		for (const enum part *part = key_table[keys->at[i]].parts; *part != END; part++) {
			if (!(seen & 1U << *part))
				parts[count++] = *part;
			seen |= 1U << *part;
		}
	}
	return count;
}

// People see a label where the key itself is unknown, so that such a row does not look empty.
static bool labels_unknown(const struct keys *keys, enum part part)
{
	return part == CLASS || part == PROCESS || part == THREAD ||
	       (part == FILE_NAME && !(keys->bits & KEY_BIT(KEY_LINE))) ||
	       (part == MODULE && keys->bits & KEY_BIT(KEY_MODULE));
}

void keys_add_columns(const struct keys *keys, struct table *table)
{
	enum part parts[END];
	for (size_t i = 0, count = parts_of(keys, parts); i < count; i++) {
		struct column column = part_columns[parts[i]];
		column.title = parts[i] == FILE_NAME && keys->bits & KEY_BIT(KEY_LINE) ? NULL : column.title;
		column.blank = !labels_unknown(keys, parts[i]) ? NULL : parts[i] == CLASS ? "[no class]" : "[unknown]";
		vec_push(&table->columns, column);
	}
	table->key_count = table->columns.len;
}

static struct cell class_cell(const struct profile *profile, const struct function *function, struct arena *arena)
{
	struct text class = class_of(profile->strings.at[function->name]);
	return cell_text(class.len && !function->unnamed ? arena_text(arena, class) : NULL);
}

static struct cell labels_cell(const struct profile *profile, string_id labels, struct arena *arena)
{
	char *line = arena_text(arena, profile->strings.at[labels]);
	for (char *newline = line; (newline = strchr(newline, '\n'));)
		*newline = ' ';
	return cell_text(labels ? line : NULL);
}

static struct cell part_cell(enum part part, const struct profile *profile, struct place place, struct arena *arena)
{
	const struct location *location = &profile->locations.at[place.location];
	const struct function *function = &profile->functions.at[location->function];
	const struct thread *thread = &profile->threads.at[place.thread];
	const struct process *process = &profile->processes.at[thread->process];
	switch (part) {
	case FUNCTION:
		return cell_string(profile, function->name);
	case SYMBOL:
		return cell_string(profile, function->unnamed  ? 0
					    : function->symbol ? function->symbol
							       : function->name);
	case MODULE:
		return cell_string(profile, module_name_at(profile, place.location));
	case FUNCTION_FILE:
		return cell_string(profile, function->file);
	case FILE_NAME:
		return cell_string(profile, file_at(profile, place.location));
	case LINE:
		return cell_if(location->line, location->line);
	case PLACE:
		return cell_text(key_label(KEY_LINE, profile, place, arena));
	case ADDRESS:
		return cell_if(location->address != NO_ADDRESS, location->address);
	case CLASS:
		return class_cell(profile, function, arena);
	case PID:
		return cell_if(process->pid != NO_ID, process->pid);
	case PROCESS:
		return cell_string(profile, process->name);
	case TID:
		return cell_if(thread->tid != NO_ID, thread->tid);
	case THREAD:
		return cell_string(profile, thread->name);
	case CPU:
		return cell_if(place.cpu != NO_CPU, place.cpu);
	default:
		return labels_cell(profile, place.labels, arena);
	}
}

void keys_put_cells(const struct keys *keys, const struct profile *profile, struct place place, struct report *report,
		    struct table *table)
{
	enum part parts[END];
	for (size_t i = 0, count = parts_of(keys, parts); i < count; i++)
		table_put(table, part_cell(parts[i], profile, place, &report->arena));
}

static const char *text_or_unknown(struct cell cell)
{
	return cell.known ? cell.text : "[unknown]";
}

const char *key_label(enum key key, const struct profile *profile, struct place place, struct arena *arena)
{
	const enum part *parts = key_table[key].parts;
	struct cell first = part_cell(parts[0], profile, place, arena), second;
	switch (key) {
	case KEY_LINE:
		second = part_cell(LINE, profile, place, arena);
		return second.known ? arena_printf(arena, "%s:%" PRIu64, text_or_unknown(first), second.number)
				    : text_or_unknown(first);
	case KEY_ADDRESS:
		second = part_cell(MODULE, profile, place, arena);
		return first.known ? arena_printf(arena, "%s+0x%" PRIx64, text_or_unknown(second), first.number)
				   : "[unknown]";
	case KEY_PROCESS:
	case KEY_THREAD:
		second = part_cell(parts[1], profile, place, arena);
		return first.known ? arena_printf(arena, "%s (%" PRIu64 ")", second.known ? second.text : key_name(key),
						  first.number)
				   : text_or_unknown(second);
	case KEY_CPU:
		return first.known ? arena_printf(arena, "CPU %" PRIu64, first.number) : "[unknown]";
	default:
		return key == KEY_CLASS && !first.known ? "[no class]" : text_or_unknown(first);
	}
}
