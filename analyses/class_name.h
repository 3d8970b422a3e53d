#pragma once

#include "model/base/text.h"

// The class, type or namespace that holds a function, as a part of its name; empty for a free function. Knows C++,
// Rust, Java, .NET, Go and PHP names. A lambda or closure belongs to the class of the function around it.
struct text class_of(struct text name);
