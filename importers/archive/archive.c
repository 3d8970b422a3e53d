// Containers that hold a capture, and perhaps its PDBs: .etl.zip, .vspx, .diagsession, and a ZIP of any other format.
#include "importers/archive/members.h"

extern const struct importer archive_importer;

static bool is_compound(struct bytes head)
{
	return head.len >= 8 && !memcmp(head.ptr, "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", 8);
}

static bool archive_probe(struct bytes head)
{
	return is_compound(head) ||
	       (head.len >= 4 && (!memcmp(head.ptr, "PK\x03\x04", 4) || !memcmp(head.ptr, "PK\x05\x06", 4)));
}

static bool unpack_archive(struct members *members, struct input *in, unsigned depth, struct error *err)
{
	if (depth > LIMIT_ARCHIVE_NESTING)
		return fail(err, "%s: archives are nested more than %u deep; unpack it first", in->path,
			    LIMIT_ARCHIVE_NESTING);
	if (!archive_probe(in->data))
		return fail_at(err, in, 0, "it is neither a ZIP archive nor a compound file; leave out --from");
	members->archive = in;
	members->depth = depth;
	progress_begin(in->progress, "unpacking", in->data.len);
	return is_compound(in->data) ? unpack_diagsession(members, err) : unpack_zip(members, err);
}

// Unpacking an inner archive adds to the list that is being walked.
static bool unpack_inner_archives(struct members *members, struct error *err)
{
	for (size_t i = 0; i < members->kept.len; i++) {
		struct member member = members->kept.at[i];
		if (member.importer != &archive_importer)
			continue;
		members->kept.at[i] = (struct member){0};
		bool ok = unpack_archive(members, &member.in, member.depth + 1, err);
		input_deinit(&member.in);
		if (!ok)
			return false;
	}
	return true;
}

// A log beside the capture may pass for one of the looser text formats, which the registry lists last.
static const struct importer *surest_importer(const struct members *members)
{
	for (const struct importer *const *importer = importers; *importer; importer++)
		VEC_EACH(member, &members->kept)
			if (member->importer == *importer)
				return *importer;
	return NULL;
}

static bool read_members(struct members *members, const struct capture *outer, struct error *err)
{
	struct capture inner = {surest_importer(members), outer->name, outer->relative_name};
	if (!inner.importer)
		return fail(err, "%s: none of the archive's %zu members is a capture; give one that holds an .etl file",
			    outer->inputs.at->path, members->seen);
	VEC_EACH(member, &members->kept) {
		if (member->importer == inner.importer) {
			vec_push(&inner.inputs, member->in);
			member->in = (struct input){0};
		}
	}
	vec_sort(&inner.inputs, input_by_path);
	members->profile->format = inner.importer->name;
	bool ok = inner.inputs.len == 1 || inner.importer->family || inner.importer->sums_its_files;
	if (ok)
		ok = inner.importer->read(&inner, members->want, members->profile, err);
	else
		error_set(err, "%s: the archive holds %zu captures; unpack it, and give the files",
			  outer->inputs.at->path, inner.inputs.len);
	VEC_EACH(in, &inner.inputs)
		input_deinit(in);
	vec_free(&inner.inputs);
	return ok;
}

static bool archive_read(struct capture *capture, const struct request *want, struct profile *out, struct error *err)
{
	struct input *in = capture->inputs.at;
	if (!input_load(in, want, err))
		return false;
	SCOPED(members_deinit) struct members members = {want, out, .room = limit_expanded_size(in->data.len)};
	return unpack_archive(&members, in, 1, err) && unpack_inner_archives(&members, err) &&
	       read_members(&members, capture, err);
}

const struct importer archive_importer = {
	.name = "archive",
	.summary = "a capture inside .etl.zip, .vspx, .diagsession or another ZIP file",
	.probe = archive_probe,
	.read = archive_read,
	.usual_names = "*.etl.zip *.vspx *.diagsession",
};
