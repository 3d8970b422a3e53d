// What the callgrind reader and writer agree on.
#pragma once

// Of the "#:" remarks in files that we write. Raise it when an older reader would get wrong costs from a new file;
// remarks that can safely be passed over need no new version.
#define CALLGRIND_REMARKS_VERSION 1
