#pragma once

// STREW_X86_VECTORS says whether x86's vector intrinsics may be used. Their header takes a second
// to read, so only the helpers that call them include this.

#include "framework/core/portable.hpp"

#if defined(__SSE2__) && !STREW_GPU_COMPILER
#include <immintrin.h>
#define STREW_X86_VECTORS 1
#else
#define STREW_X86_VECTORS 0
#endif
