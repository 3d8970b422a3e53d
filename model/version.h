#pragma once

#define PROFKIT_VERSION "0.1.0"
