// pprof's protocol buffer format: the probe, the first pass, and what the file says about the capture.
#include "importers/importer.h"
#include "importers/pprof/prune.h"
#include "importers/pprof/reader.h"

enum { FIELDS_THAT_CONVINCE = 8 };

static bool is_message(uint64_t number)
{
	return number < PPROF_STRING || number == PPROF_PERIOD_TYPE;
}

static bool has_right_wire(const struct protobuf_field *field)
{
	if (is_message(field->number) || field->number == PPROF_STRING)
		return field->wire == WIRE_BYTES;
	return field->number > PPROF_DOC_URL || field->number == PPROF_COMMENT || field->wire == WIRE_VARINT;
}

static bool is_plausible(struct protobuf_field field)
{
	if (!has_right_wire(&field) || (field.number > PPROF_DOC_URL && field.number < PPROF_OWN))
		return false;
	if (!is_message(field.number))
		return true;
	bool nests = field.number == PPROF_SAMPLE || field.number == PPROF_LOCATION;
	for (struct protobuf_field inner; protobuf_next(&field.body, &inner);)
		if (inner.wire != WIRE_VARINT && !(nests && inner.wire == WIRE_BYTES))
			return false;
	return !field.body.failed;
}

// There is no magic number. The first fields must fit the schema, and one of them must be unlike any text: a message
// that begins with its field 1, or the empty string that opens the string table.
static bool pprof_probe(struct bytes head)
{
	struct cursor message = cursor_over(head);
	size_t fields = 0, telling = 0, strings = 0;
	for (struct protobuf_field field; fields < FIELDS_THAT_CONVINCE && protobuf_next(&message, &field); fields++) {
		bool first_string = field.number == PPROF_STRING && !strings++;
		if (!is_plausible(field) || (first_string && cursor_left(&field.body)))
			return false;
		telling += first_string || (is_message(field.number) && cursor_u8(&field.body) == 1 << 3);
	}
	return telling && fields >= 2;
}

static void note_field(struct pprof_reader *reader, struct protobuf_field field)
{
	vec_message *const lists[] = {
		[PPROF_SAMPLE_TYPE] = &reader->types,
		[PPROF_MAPPING] = &reader->mappings,
		[PPROF_LOCATION] = &reader->locations,
		[PPROF_FUNCTION] = &reader->functions,
	};
	if (!has_right_wire(&field)) {
		pprof_damaged(reader, field.start, "field %" PRIu64 " has the wrong type for a pprof file",
			      field.number);
	} else if (field.number == PPROF_SAMPLE) {
		reader->sample_count++;
	} else if (field.number < COUNT_OF(lists)) {
		vec_push(lists[field.number], field.body);
	} else if (field.number == PPROF_STRING) {
		vec_push(&reader->strings, profile_intern(reader->profile, protobuf_text(&field)));
	} else if (field.number == PPROF_COMMENT) {
		while (cursor_left(&field.body))
			vec_push(&reader->comments, cursor_varint(&field.body));
	} else if (field.number <= PPROF_DOC_URL) {
		reader->header.standard[field.number] = field.value;
	}
}

static void end_early(struct pprof_reader *reader, const struct request *want, size_t offset, const char *cause)
{
	reader->cut = true;
	if (!want->partial && !reader->failed)
		reader->failed = !fail_at(reader->err, reader->in, offset, "%s; " CURE_PARTIAL, cause);
}

static void find_messages(struct pprof_reader *reader, const struct request *want)
{
	struct cursor file = reader->whole = cursor_over(reader->in->data);
	struct protobuf_field field = {0};
	while (protobuf_next(&file, &field))
		note_field(reader, field);
	if (file.failed) {
		reader->whole.end = field.start;
		end_early(reader, want, field.start, "this field is cut short or malformed");
	} else if (!reader->strings.len) {
		end_early(reader, want, file.end, "the file ends before its string table");
	} else if (reader->strings.at[0]) {
		pprof_damaged(reader, 0, "the string table does not begin with the empty string");
	}
}

static void read_comments(struct pprof_reader *reader)
{
	struct profile *profile = reader->profile;
	SCOPED_VEC vec_char shown = {0};
	VEC_EACH(index, &reader->comments) {
		string_id id = pprof_string_at(reader, 0, *index);
		struct text comment = profile->strings.at[id];
		uint64_t version;
		if (text_eat(&comment, PPROF_VERSION_COMMENT) && text_take_decimal(&comment, &version)) {
			reader->ours = true;
			if (version > PPROF_VERSION && !reader->failed)
				reader->failed = !fail(reader->err,
						       "%s: a newer profkit wrote it, in format %" PRIu64
						       ", and this one reads format %d; upgrade profkit",
						       reader->in->path, version, PPROF_VERSION);
		} else if (text_is(comment, PPROF_PARTIAL_COMMENT)) {
			profile->partial = true;
		} else if (text_is(comment, PPROF_ESTIMATED_COMMENT)) {
			profile->estimated = true;
		} else if (comment.len && *comment.ptr != '#' && shown.len + comment.len < LIMIT_NAME_BYTES / 2) {
			vec_append(&shown, "; ", shown.len ? 2 : 0);
			vec_append(&shown, comment.ptr, comment.len);
		}
	}
	profile_set_fact(profile, "comment", (struct text){shown.at, shown.len});
}

static void read_capture(struct pprof_reader *reader, const struct request *want, const struct pprof_record *record)
{
	struct profile *profile = reader->profile;
	if (reader->sample_count < pprof_field(record, PPROF_CAPTURE_ROWS))
		end_early(reader, want, reader->whole.end, "the file ends before its last sample");
	if (!reader->cut)
		profile->sample_count = pprof_field(record, PPROF_CAPTURE_SAMPLES) - 1;
	profile->lost = pprof_field(record, PPROF_CAPTURE_LOST) - 1;
	profile->cpu_count = (uint32_t)MIN(pprof_field(record, PPROF_CAPTURE_CPUS), LIMIT_CPUS);
	profile->command = pprof_string(reader, record, PPROF_CAPTURE_COMMAND);
	if (pprof_field(record, PPROF_CAPTURE_DEFAULT_EVENT))
		profile->default_event = pprof_string(reader, record, PPROF_CAPTURE_DEFAULT_EVENT);
	if (!pprof_field(record, PPROF_CAPTURE_HAS_STACKS))
		profile->has &= ~(unsigned)WITH_STACKS;
	profile->roots_unchecked = pprof_field(record, PPROF_CAPTURE_ROOTS_UNCHECKED);
	profile->all_cpus = pprof_field(record, PPROF_CAPTURE_ALL_CPUS);
	profile->some_cpus_chosen = pprof_field(record, PPROF_CAPTURE_SOME_CPUS_CHOSEN);
	profile->stack_advice = pprof_string(reader, record, PPROF_CAPTURE_STACK_ADVICE);
}

static void read_term(struct pprof_reader *reader, const struct pprof_record *record)
{
	struct profile *profile = reader->profile;
	string_id name = pprof_string(reader, record, PPROF_TERM_FORMULA);
	uint64_t event = pprof_field(record, PPROF_TERM_EVENT);
	if (event >= profile->events.len) {
		pprof_missing(reader, record->offset, "event", event);
		return;
	}
	if (!profile->formulas.len || vec_last(&profile->formulas).name != name)
		vec_push(&profile->formulas, (struct formula){.name = name});
	struct formula *formula = &vec_last(&profile->formulas);
	vec_push(&formula->terms, (struct term){(event_id)event, (int64_t)pprof_field(record, PPROF_TERM_FACTOR)});
}

static void read_fact(struct pprof_reader *reader, const struct pprof_record *record)
{
	struct fact fact = {pprof_string(reader, record, PPROF_FACT_NAME),
			    pprof_string(reader, record, PPROF_FACT_VALUE)};
	vec_push(&reader->profile->facts, fact);
}

static void read_processor(struct pprof_reader *reader, const struct pprof_record *record)
{
	struct processor processor = {
		.core = (uint32_t)pprof_field(record, PPROF_PROCESSOR_CORE) - 1,
		.socket = (uint32_t)pprof_field(record, PPROF_PROCESSOR_SOCKET) - 1,
		.node = (uint32_t)pprof_field(record, PPROF_PROCESSOR_NODE) - 1,
		.type = pprof_string(reader, record, PPROF_PROCESSOR_TYPE),
	};
	if (reader->profile->processors.len < LIMIT_CPUS)
		vec_push(&reader->profile->processors, processor);
}

static void read_own_messages(struct pprof_reader *reader, const struct request *want)
{
	struct cursor file = reader->whole;
	for (struct protobuf_field field; protobuf_next(&file, &field);) {
		if (field.number < PPROF_CAPTURE || field.number > PPROF_PROCESSOR)
			continue;
		struct pprof_record record = pprof_record(reader, field.body);
		if (field.number == PPROF_CAPTURE)
			read_capture(reader, want, &record);
		else if (field.number == PPROF_TERM)
			read_term(reader, &record);
		else if (field.number == PPROF_FACT)
			read_fact(reader, &record);
		else
			read_processor(reader, &record);
	}
}

static void reader_deinit(struct pprof_reader *reader)
{
	vec_free(&reader->strings);
	vec_free(&reader->comments);
	vec_free(&reader->types);
	vec_free(&reader->mappings);
	vec_free(&reader->functions);
	vec_free(&reader->locations);
	map_deinit(&reader->location_of);
}

static bool pprof_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	struct input *in = &capture->inputs.at[0];
	if (!input_load(in, want, err))
		return false;
	SCOPED(reader_deinit) struct pprof_reader reader = {.in = in, .profile = out, .err = err, .cut = in->cut};
	find_messages(&reader, want);
	read_comments(&reader);
	const char *drop = profile_text(out, pprof_string(&reader, &reader.header, PPROF_DROP_FRAMES));
	const char *keep = profile_text(out, pprof_string(&reader, &reader.header, PPROF_KEEP_FRAMES));
	if (reader.failed)
		return false;

	unsigned needs = out->needs;
	out->needs |= *drop ? WITH_STACKS : 0;
	out->has = WITH_STACKS;
	if ((int64_t)pprof_field(&reader.header, PPROF_DURATION) > 0)
		out->duration = pprof_field(&reader.header, PPROF_DURATION);
	pprof_read_code(&reader);
	pprof_read_samples(&reader);
	if (reader.ours)
		read_own_messages(&reader, want);
	if (reader.failed)
		return false;
	if (*drop)
		prune_frames(out, needs, (struct pruning){drop, keep, want, capture->name});
	out->partial |= reader.cut;
	if (!out->samples.rows.len)
		out->why_empty =
			profile_string(out, "the profile has no samples; profile the program while it is at work");
	return true;
}

const struct importer pprof_importer = {
	.name = "pprof",
	.summary = "pprof protocol buffers, from Go and many other profilers",
	.probe = pprof_probe,
	.read = pprof_read,
	.usual_names = "*.pb.gz *.pprof",
};
