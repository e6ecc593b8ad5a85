#pragma once

// Macros and helpers for functions that run both on the host and in kernels. They stand in for
// Kokkos' own, whose headers are slow to compile.

#include <cstdint>
#include <cstring>

#include "strew/detail/standard.hpp"

#if defined(__CUDACC__) || defined(__HIP__)
#define STREW_GPU_COMPILER 1
#define STREW_FUNCTION __attribute__((host, device)) inline
#else
#define STREW_GPU_COMPILER 0
#define STREW_FUNCTION inline
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define STREW_DEVICE_PASS 1
#else
#define STREW_DEVICE_PASS 0
#endif

// For functions called in an inner loop, which must be inlined however large the kernel grows. A
// build that only checks the code defines STREW_UNHURRIED, and compiles far sooner.
#ifdef STREW_UNHURRIED
#define STREW_ALWAYS_INLINE
#else
#define STREW_ALWAYS_INLINE __attribute__((always_inline))
#endif
#define STREW_INLINE STREW_ALWAYS_INLINE STREW_FUNCTION

// Put these before a loop. STREW_UNROLL_FULLY is for one that indexes an array which a GPU must
// keep in registers. STREW_NO_UNROLL is for one that rarely repeats, where unrolling would only
// fill the instruction cache.
#if STREW_DEVICE_PASS
#define STREW_UNROLL_FULLY _Pragma("unroll")
#define STREW_NO_UNROLL _Pragma("unroll 1")
#else
#define STREW_UNROLL_FULLY
#if STREW_GPU_COMPILER
#define STREW_NO_UNROLL
#else
#define STREW_NO_UNROLL _Pragma("GCC unroll 1")
#endif
#endif

namespace strew::detail {

STREW_INLINE void copy_bytes(void* to, const void* from, std::int64_t bytes) {
#if defined(__CUDA_ARCH__)
  memcpy(to, from, static_cast<std::size_t>(bytes));
#else
  __builtin_memcpy(to, from, static_cast<std::size_t>(bytes));
#endif
}

/// std::bit_cast, which device code cannot call.
template <class To, class From>
STREW_INLINE To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  copy_bytes(&to, &from, sizeof to);
  return to;
}

}  // namespace strew::detail
