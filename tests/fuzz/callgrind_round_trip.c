// Whatever reads as a callgrind file must be written so that it reads back with the same costs.
#include "exporters/exporter.h"
#include "importers/importer.h"
#include "importers/spool.h"
#include "model/graph.h"

static bool read_bytes(const void *data, size_t size, struct profile *profile)
{
	struct error err;
	SCOPED(spool_deinit) struct spool spool = {0};
	SCOPED(input_deinit) struct input in = input_at("fuzz");
	if (!spool_write(&spool, data, size, &err) || !spool_finish(&spool, &in, &err))
		abort();
	struct capture capture = {importer_named("callgrind"), .inputs = {&in, 1, 1}};
	return capture.importer->read(&capture, &(struct request){0}, profile, &err) && !profile->fault;
}

static uint64_t name_hash(const struct profile *profile, location_id location, event_id event)
{
	struct text name = profile->strings.at[profile_function_at(profile, location)->name];
	return hash_u64(hash_bytes(name.ptr, name.len) + event);
}

// A digest of each function's self cost, inclusive cost and calls, whatever their order.
static uint64_t digest(const struct profile *profile)
{
	uint64_t sum = 0;
	VEC_EACH(sample, &profile->samples.rows)
		sum += 3 * sample->weight * name_hash(profile, profile_leaf(profile, sample), sample->event);
	for (size_t i = 0; i < profile->arcs.len; i++) {
		const struct arc *arc = &profile->arcs.at[i];
		if (profile->has & WITH_CALLS)
			sum += 5 * arc->calls * name_hash(profile, arc->callee, 0);
		for (event_id event = 0; !arc->site && profile->has & WITH_STACKS && event < profile->events.len;
		     event++)
			sum += profile_arc_cost(profile, i, event).cost * name_hash(profile, arc->callee, event);
	}
	return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct export_options options = {"fuzz", .split = size % 3, .instructions = size & 1};
	const struct exporter *exporter = exporter_named("callgrind");
	SCOPED(profile_deinit) struct profile before, after;
	profile_init(&before, exporter->needs(&options));
	profile_init(&after, exporter->needs(&options));
	SCOPED(output_deinit) struct output out;
	output_open_memory(&out);
	struct error err;
	if (!size || !read_bytes(data, size, &before) || !exporter->write(&before, &options, &out, &err) ||
	    before.fault)
		return 0;
	if (!read_bytes(out.buffer, out.used, &after) || digest(&before) != digest(&after))
		abort();
	return 0;
}
