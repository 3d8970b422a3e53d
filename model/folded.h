// What the reader and the writer of folded stacks agree on.
#pragma once

#define FOLDED_KERNEL_MARK "_[k]"
#define FOLDED_JIT_MARK "_[j]"
#define FOLDED_JIT_MODULE "[jit]"

// The format has no escapes, so a semicolon inside a name is written as U+FF1B, the full-width one.
#define FOLDED_SEMICOLON "\xEF\xBC\x9B"
