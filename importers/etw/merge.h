// The second pass: gives the timeline's records in time order, holding only the buffers that overlap the present.
#pragma once

#include "importers/etw/decode.h"

typedef void visit_record(void *context, const struct record *record, uint16_t cpu);

// Reorders the trace's buffers, and drops those without records of the kinds.
void merge_timeline(struct trace *trace, uint64_t kinds, const struct request *want, visit_record *visit,
		    void *context);
