#pragma once

// The readable form of a C++, Rust or Visual C++ symbol, for the caller to free; NULL if it is not mangled.
char *demangle(const char *symbol);

// The same for C++ and Rust as perf shows it.
char *demangle_without_parameters(const char *symbol);

// The part of `demangle` for symbols that begin with `?`.
char *demangle_msvc(const char *symbol);
