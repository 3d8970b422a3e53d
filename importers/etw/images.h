// Makes the profile's modules from the images of a capture.
#pragma once

#include "importers/etw/spans.h"

struct images {
	struct profile *profile;
	struct pool *pool;
	VEC(struct volume) volumes;
	struct keyset spellings; // as the capture describes an image
	vec_u32 module_of_spelling;
	struct map module_of_file; // by the lower-case path or name, and the identity
};

// Takes RECORD_VOLUME, which tells the drive letter of a device.
void images_note_volume(struct images *images, const struct record *record);
module_id images_module(struct images *images, const struct span *image);
void images_deinit(struct images *images);
