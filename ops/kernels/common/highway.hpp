#pragma once

// Highway's vectors, for the static target that the compiler's flags select. Only files that the
// host's compiler builds may include this, and its headers take a second to read.

// Its assertions and its dispatch at run time are in a library, which strew does not link.
#define HWY_IS_DEBUG_BUILD 0
#define HWY_COMPILE_ONLY_STATIC
#ifdef __aarch64__
#define TOOLCHAIN_MISS_SYS_AUXV_H  // or Highway 1.0.3 asks for the cryptographic instructions
#endif

// Unless it is told to do without these, Highway falls back to narrower vectors if one is missing.
#define HWY_DISABLE_PCLMUL_AES
#if !defined(__BMI2__) || !defined(__FMA__)
#define HWY_DISABLE_BMI2_FMA
#endif
#ifndef __F16C__
#define HWY_DISABLE_F16C
#endif

// On targets without SIMD, use Highway's emulated 128-bit vectors. With most versions of g++ it
// would default to one lane instead, and the kernels need at least two.
#define HWY_BROKEN_EMU128 0

// The vectors of SVE and RISC-V are sizeless types, which cannot be array elements or class
// members. A file that needs neither defines STREW_SCALABLE_VECTORS first. On Arm, the others get
// NEON.
#ifndef STREW_SCALABLE_VECTORS
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "ops/core/portable.hpp"

namespace strew::detail {

namespace hn = hwy::HWY_NAMESPACE;

}  // namespace strew::detail
