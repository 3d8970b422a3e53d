// Receives the members of an archive as they are unpacked, and keeps those that are captures or PDBs.
// Nothing is written under a member's name.
#pragma once

#include "importers/importer.h"
#include "importers/spool.h"

struct member {
	struct input in;
	const struct importer *importer;
	unsigned depth; // how many archives hold it
};

struct members {
	const struct request *want;
	struct profile *profile; // gets the PDBs
	uint64_t room; // bytes that may still be unpacked
	VEC(struct member) kept;
	size_t seen;

	// The archive and the member that are being unpacked
	struct input *archive;
	unsigned depth;
	char *name;
	enum { MEMBER_UNDECIDED, MEMBER_UNWANTED, MEMBER_PDB, MEMBER_CAPTURE } role;
	const struct importer *importer;
	vec_char head; // all of a PDB
	struct spool spool;
};

void member_begin(struct members *members, const char *name);
// The rest of a member need not be given once its role is MEMBER_UNWANTED.
bool member_write(struct members *members, const void *bytes, size_t size, struct error *err);
bool member_end(struct members *members, bool cut, struct error *err);
void members_deinit(struct members *members);

// Each unpacks `members->archive`.
bool unpack_zip(struct members *members, struct error *err);
bool unpack_diagsession(struct members *members, struct error *err);
