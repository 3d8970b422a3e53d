// TraceLogging events carry their own names and field types.
#pragma once

#include "importers/etw/pool.h"
#include "importers/etw/record.h"

// Sets the marker's name to "provider/event", and its detail to "field=value, ...".
void tracelogging_describe(const struct record *record, struct pool *pool, struct profile *profile,
			   struct marker *marker);
