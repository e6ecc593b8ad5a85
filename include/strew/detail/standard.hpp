#pragma once

// Every public header reaches this before any of its own code. A missing file stops the compiler at
// once, whereas after an #error it would go on to report each use of C++20.
#if __cplusplus <= 201703L
#include "strew needs C++20: compile this file with -std=c++20"
#endif
