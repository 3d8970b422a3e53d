// Standard error: messages, and progress on a terminal. Safe to call from any thread.
#pragma once

#include "model/base/progress.h"
#include "model/profile.h"

// One line. Names in it stay text.
PRINTF_LIKE(1, 2) void say(const char *format, ...);
// Says the profile's notes, unless quiet, and forgets them.
void say_notes(struct profile *profile, bool quiet);

// Gives what workers should report to, or NULL if standard error is no terminal. Nothing shows in the first second.
struct progress *progress_show(void);
void progress_hide(void);
