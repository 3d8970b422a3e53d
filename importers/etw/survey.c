#include "importers/etw/survey.h"

// Up to this much of the timeline is kept from compressed buffers, so that most captures are expanded only once.
enum { MOST_KEPT_BYTES = 6 << 20 };

struct surveyor {
	struct survey *survey;
	struct pass pass;
	size_t kept_bytes;
	const struct request *want;
	struct error *err;
};

void survey_init(struct survey *survey, struct profile *profile)
{
	*survey = (struct survey){
		.profile = profile,
		.spans = {&survey->pool},
		.images = {profile, &survey->pool},
		.keys = {&survey->pool},
		.sources = {profile, &survey->pool},
		.target.pid = NO_ID,
	};
	pool_init(&survey->pool);
	roster_init(&survey->roster, profile, &survey->pool);
}

void survey_deinit(struct survey *survey)
{
	trace_deinit(&survey->trace);
	pool_deinit(&survey->pool);
	roster_deinit(&survey->roster);
	spans_deinit(&survey->spans);
	images_deinit(&survey->images);
	keys_deinit(&survey->keys);
	sources_deinit(&survey->sources);
	VEC_EACH(copy, &survey->kept)
		free(*copy);
	vec_free(&survey->kept);
}

static struct text text_after(struct survey *survey, const struct record *record, size_t bytes, size_t strings)
{
	struct cursor c = record_payload(record);
	cursor_take(&c, bytes);
	while (strings--)
		cursor_wide(&c);
	return text_trim(pool_text(&survey->pool, cursor_wide(&c)));
}

static void note_record(struct survey *survey, const struct record *record)
{
	struct profile *profile = survey->profile;
	const uint8_t *payload = record->start + record->payload_offset;
	switch (record->kind) {
	case RECORD_MACHINE: // MHz, CPUs, memory in MB, page size, granularity, name
		profile_set_fact(profile, "host", text_after(survey, record, 20, 0));
		break;
	case RECORD_CPU_MODEL: // CPU, features, MHz, model
		profile_set_fact(profile, "cpu", text_after(survey, record, 12, 0));
		break;
	case RECORD_PRODUCT: // install date, build, product
		survey->product = profile_intern(profile, text_after(survey, record, 8, 1));
		break;
	case RECORD_VOLUME:
		images_note_volume(&survey->images, record);
		break;
	case RECORD_TARGET:
		if (survey->target.pid == NO_ID)
			survey->target = (struct target){record->time, load_le32(payload)};
		break;
	case RECORD_PROCESS ... RECORD_THREAD_NAME:
		roster_note(&survey->roster, record);
		break;
	case RECORD_IMAGE ... RECORD_METHOD:
		if (!spans_note(&survey->spans, record)) {
			survey->counts[record->kind]--;
			survey->counts[RECORD_TOO_SHORT]++;
		}
		break;
	case RECORD_INTERVAL:
		sources_note(&survey->sources, record);
		break;
	case RECORD_KEY_DEFINITION:
		keys_note(&survey->keys, record);
		break;
	default:
		break;
	}
}

// Makes the buffer a plain one that holds just its timeline.
static void keep_extract(struct surveyor *surveyor, struct decoded *decoded)
{
	vec_push(&surveyor->survey->kept, (uint8_t *)decoded->extract.ptr);
	decoded->buffer->body = decoded->extract;
	decoded->buffer->length = (uint32_t)decoded->extract.len;
	decoded->buffer->compressed = false;
	decoded->buffer->extracted = true;
	surveyor->kept_bytes += decoded->extract.len;
	surveyor->pass.extracts = surveyor->kept_bytes < MOST_KEPT_BYTES;
	decoded->extract = (struct bytes){0};
}

static bool take_buffer(void *context, struct decoded *decoded)
{
	struct surveyor *surveyor = context;
	struct survey *survey = surveyor->survey;
	struct buffer *buffer = decoded->buffer;
	if (decoded->damage && !surveyor->want->partial)
		return fail_at(surveyor->err, buffer->in, buffer->offset,
			       "%s; copy the file again, or use --partial to skip the rest of such buffers",
			       decoded->damage);
	survey->damaged_buffers += decoded->damage != NULL;
	survey->packed_switches += decoded->packed_switches;
	for (size_t kind = 0; kind < RECORD_KINDS; kind++)
		survey->counts[kind] += decoded->counts[kind];
	VEC_EACH(record, &decoded->records)
		note_record(survey, record);
	buffer->first_time = decoded->first_time;
	if (decoded->extract.len)
		keep_extract(surveyor, decoded);
	return true;
}

bool survey_trace(struct survey *survey, const struct request *want, struct error *err)
{
	struct surveyor surveyor = {survey, .want = want, .err = err};
	surveyor.pass = (struct pass){
		.wanted = KINDS(RECORD_MACHINE, RECORD_KEY_DEFINITION),
		.timed = TIMELINE_KINDS,
		.extracts = true,
		.take = take_buffer,
		.context = &surveyor,
	};
	if (!decode_buffers(&survey->trace, &surveyor.pass, want))
		return false;
	roster_settle(&survey->roster);
	spans_settle(&survey->spans, &survey->roster, survey->trace.header.pointer_size);
	keys_settle(&survey->keys);
	return true;
}

uint64_t survey_count(const struct survey *survey, uint64_t kinds)
{
	uint64_t count = 0;
	for (unsigned kind = 0; kind < RECORD_KINDS; kind++)
		count += kinds & KIND(kind) ? survey->counts[kind] : 0;
	return count;
}
