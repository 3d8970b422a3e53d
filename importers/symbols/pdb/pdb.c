#include "importers/symbols/pdb/reader.h"

#include "model/base/sort.h"

enum { STRINGS_HEADER_SIZE = 12, STEPS_PER_BYTE = 64, STEPS_PER_ADDRESS = 1 << 14 };

#define FLAW_DAMAGED "is damaged or cut short"

static bool read_identity(struct pdb *pdb)
{
	struct cursor info = msf_read_stream(&pdb->msf, STREAM_INFO, &pdb->arena);
	cursor_take(&info, 8); // version and signature
	uint32_t times_written = cursor_u32(&info);
	const uint8_t *guid = cursor_take(&info, PE_GUID_SIZE);
	if (!guid)
		return false;
	// Tools that edit a PDB raise the first age, so the image's age is the second. Old linkers leave that at 0.
	struct msf_stream debug_info = msf_stream(&pdb->msf, STREAM_DEBUG_INFO);
	struct cursor age = msf_read(&debug_info, 8, 4, &pdb->arena);
	pe_spell_identity(guid, cursor_u32(&age) ?: times_written, pdb->identity);
	return true;
}

struct pdb *pdb_open(struct bytes file, const char **flaw)
{
	if (!msf_probe(file)) {
		bool portable = file.len >= 4 && !memcmp(file.ptr, "BSJB", 4);
		*flaw = portable ? "is a portable PDB, which describes no native code" : "is not a PDB";
		return NULL;
	}
	struct pdb *pdb = mem_zeroed(1, sizeof *pdb);
	pdb->steps_left = STEPS_PER_BYTE * file.len;
	if (msf_open(&pdb->msf, file) && read_identity(pdb))
		return pdb;
	pdb_close(pdb);
	*flaw = FLAW_DAMAGED;
	return NULL;
}

void pdb_close(struct pdb *pdb)
{
	if (!pdb)
		return;
	msf_deinit(&pdb->msf);
	arena_deinit(&pdb->arena);
	vec_free(&pdb->units);
	vec_free(&pdb->sections);
	vec_free(&pdb->contributions);
	vec_free(&pdb->publics);
	vec_free(&pdb->public_order);
	vec_free(&pdb->types.offsets);
	vec_free(&pdb->ids.offsets);
	map_deinit(&pdb->kept_strings);
	map_deinit(&pdb->inlinee_names);
	map_deinit(&pdb->unit_by_name);
	map_deinit(&pdb->exported_ids);
	free(pdb);
}

const char *pdb_identity(const struct pdb *pdb)
{
	return pdb->identity;
}

bool pdb_spend(struct pdb *pdb, uint64_t steps)
{
	pdb->damaged |= __builtin_sub_overflow(pdb->steps_left, steps, &pdb->steps_left);
	return !pdb->damaged;
}

// The strings are the stream that a hash table at the end of the info stream calls /names.
static void find_strings(struct pdb *pdb)
{
	struct cursor info = msf_read_stream(&pdb->msf, STREAM_INFO, &pdb->arena);
	cursor_take(&info, 12 + PE_GUID_SIZE);
	struct cursor names = cursor_split(&info, cursor_u32(&info));
	uint32_t count = cursor_u32(&info);
	cursor_u32(&info); // capacity
	cursor_take_array(&info, cursor_u32(&info), 4); // slots in use
	cursor_take_array(&info, cursor_u32(&info), 4); // deleted slots
	while (count-- && !info.failed) {
		struct cursor name = names;
		cursor_take(&name, cursor_u32(&info));
		uint32_t stream = cursor_u32(&info);
		if (text_is(cursor_text(&name, sizeof "/names"), "/names")) {
			pdb->strings = msf_read_stream(&pdb->msf, stream, &pdb->arena);
			cursor_take(&pdb->strings, STRINGS_HEADER_SIZE);
			return;
		}
	}
}

struct text pdb_string(const struct pdb *pdb, uint32_t offset)
{
	struct cursor strings = pdb->strings;
	cursor_take(&strings, offset);
	return cursor_text(&strings, MIN(cursor_left(&strings), PE_LONGEST_NAME));
}

static size_t count_before(struct queries queries, uint64_t place)
{
	return COUNT_LEADING(i, queries.len, queries.at[i].place < place);
}

struct queries pdb_queries_within(struct queries queries, uint64_t start, uint64_t end)
{
	size_t first = count_before(queries, start);
	return (struct queries){queries.at + first, count_before(queries, MAX(start, end)) - first};
}

// The job's addresses by unit, then by place. Each value is an index into the job.
static vec_keyed order_by_unit(const struct pdb *pdb)
{
	vec_keyed order = {0};
	for (size_t i = 0; i < pdb->job->count; i++) {
		uint32_t place = pdb_place_of_address(pdb, pdb->job->addresses[i]);
		const struct keyed *contribution = pdb_contribution_at(pdb, place);
		uint32_t unit = contribution ? (uint32_t)(contribution->value >> 32) : 0;
		if (place != NO_PLACE && (contribution || !pdb->contributions.len))
			vec_push(&order, (struct keyed){pair_key(unit, place), i});
	}
	sort_keyed(order.at, order.len);
	return order;
}

const char *pdb_name_procedures(struct pdb *pdb, struct naming_job *job)
{
	pdb->job = job;
	pdb->steps_left += STEPS_PER_ADDRESS * job->count;
	const char *flaw = pdb_read_layout(pdb);
	if (flaw || pdb->damaged)
		return pdb->damaged ? FLAW_DAMAGED : flaw;
	if (job->profile->needs & (WITH_FILES | WITH_LINES | WITH_INLINES))
		find_strings(pdb);

	SCOPED_VEC vec_keyed order = order_by_unit(pdb);
	struct query *queries = arena_array(&pdb->arena, order.len, sizeof *queries);
	for (size_t i = 0; i < order.len; i++)
		queries[i] = (struct query){(uint32_t)order.at[i].key, &job->names[order.at[i].value]};
	if (!pdb->contributions.len) { // nothing says which unit holds what
		VEC_EACH(unit, &pdb->units)
			pdb_name_in_unit(pdb, unit, (struct queries){queries, order.len});
		return pdb->damaged ? FLAW_DAMAGED : NULL;
	}
	for (size_t first = 0, end = 0; first < order.len; first = end) {
		uint64_t unit = order.at[first].key >> 32;
		while (end < order.len && order.at[end].key >> 32 == unit)
			end++;
		if (unit < pdb->units.len)
			pdb_name_in_unit(pdb, &pdb->units.at[unit], (struct queries){queries + first, end - first});
	}
	return pdb->damaged ? FLAW_DAMAGED : NULL;
}
