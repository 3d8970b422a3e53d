#include "importers/archive/members.h"

void member_begin(struct members *members, const char *name)
{
	free(members->name);
	members->name = mem_printf("%s", name);
	members->role = MEMBER_UNDECIDED;
	members->head.len = 0;
	members->seen++;
}

static bool spool_bytes(struct members *members, const void *bytes, size_t size, struct error *err)
{
	if (spool_write(&members->spool, bytes, size, err))
		return true;
	error_prefix(err, members->archive->path);
	return false;
}

static bool decide_role(struct members *members, struct error *err)
{
	struct bytes head = {(const uint8_t *)members->head.at, MIN(members->head.len, INPUT_HEAD_SIZE)};
	if (text_starts(bytes_as_text(head), "Microsoft C/C++ MSF 7.00")) {
		members->role = MEMBER_PDB;
		return true;
	}
	members->importer = head.len ? importer_for(head) : NULL;
	members->role = members->importer ? MEMBER_CAPTURE : MEMBER_UNWANTED;
	return !members->importer || spool_bytes(members, members->head.at, members->head.len, err);
}

bool member_write(struct members *members, const void *bytes, size_t size, struct error *err)
{
	if (size > members->room)
		return fail(err, "%s: it expands past the limit of %u times its size; if you trust it, unpack it first",
			    members->archive->path, LIMIT_EXPANSION_RATIO);
	members->room -= size;
	if (members->role == MEMBER_CAPTURE)
		return spool_bytes(members, bytes, size, err);
	if (members->role != MEMBER_UNWANTED)
		vec_append(&members->head, bytes, size);
	return members->role != MEMBER_UNDECIDED || members->head.len < INPUT_HEAD_SIZE || decide_role(members, err);
}

bool member_end(struct members *members, bool cut, struct error *err)
{
	if (members->role == MEMBER_UNDECIDED && !decide_role(members, err))
		return false;
	if (members->role == MEMBER_PDB && !cut) {
		struct attachment pdb = {profile_string(members->profile, members->name),
					 mem_resize(members->head.at, members->head.len, 1), members->head.len};
		vec_push(&members->profile->attachments, pdb);
		members->head = (vec_char){0};
	}
	if (members->role != MEMBER_CAPTURE)
		return true;
	struct input in = {.path = mem_printf("%s(%s)", members->archive->path, members->name), .cut = cut};
	vec_push(&members->kept, (struct member){in, members->importer, members->depth});
	bool finished = spool_finish(&members->spool, &vec_last(&members->kept).in, err);
	spool_deinit(&members->spool);
	if (!finished)
		error_prefix(err, members->archive->path);
	return finished;
}

void members_deinit(struct members *members)
{
	VEC_EACH(member, &members->kept)
		input_deinit(&member->in);
	vec_free(&members->kept);
	vec_free(&members->head);
	spool_deinit(&members->spool);
	free(members->name);
}
