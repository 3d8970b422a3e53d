// What kind of file an input is.
#pragma once

#include "importers/importer.h"

struct identity {
	const struct importer *importer; // NULL if none knows it
	char *family; // see struct importer; for the caller to free
	bool empty, unreadable;
};

// For a file that people give by mistake, such as UTF-16 text or a program: what it is, and the cure. Else NULL.
const char *advice_on_look_alike(struct bytes head);

// Without an importer, `why` says what is wrong with the file.
struct identity identify(struct input *in, const struct request *want, struct error *why);
