// The verdict of `check`, in the forms that CI services show.
#pragma once

#include "analyses/compare/gate.h"
#include "exporters/output.h"

// A test case for each finding. A regression fails; an inconclusive one is skipped.
void gate_write_junit(const struct gate *gate, const char *suite, struct output *out);
// GitHub Actions workflow commands.
void gate_write_github(const struct gate *gate, struct output *out);
