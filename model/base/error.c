#include "model/base/error.h"

#include <stdio.h>

void error_set(struct error *err, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(err->text, sizeof err->text, format, args);
	va_end(args);
}

void error_prefix(struct error *err, const char *prefix)
{
	struct error cause = *err;
	error_set(err, "%s: %s", prefix, cause.text);
}
