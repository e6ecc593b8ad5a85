#pragma once

// Hints to the compiler and the processor, each with a portable fallback.

#include "ops/core/memory.hpp"
#include "ops/core/portable.hpp"

// Hints for the next loop. STREW_SIMD says that its iterations are independent, and STREW_UNROLL
// that its body is short and should be unrolled. STREW_UNROLL_SHORT unrolls up to 32 iterations
// completely.
#if STREW_GPU_COMPILER || defined(STREW_UNHURRIED)
#define STREW_SIMD
#define STREW_UNROLL
#define STREW_UNROLL_SHORT
#else
#define STREW_SIMD _Pragma("omp simd")
#define STREW_UNROLL _Pragma("GCC unroll 8")
#define STREW_UNROLL_SHORT _Pragma("GCC unroll 32")
#endif

namespace strew::detail {

STREW_INLINE bool unlikely(bool condition) {
  return __builtin_expect(static_cast<long>(condition), 0) != 0;
}

STREW_INLINE int count_bits(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return __builtin_popcount(bits);
#endif
}

/// Lets the compiler rely on a condition that the caller has checked.
STREW_INLINE void assume(bool condition) {
  if (!condition) __builtin_unreachable();
}

/// Prefetches into the L2 cache, which allows many more outstanding misses than L1.
STREW_INLINE void prefetch([[maybe_unused]] const void* address) {
#if !STREW_DEVICE_PASS
  __builtin_prefetch(address, 0, 1);
#endif
}

/// Prefetches into the L1 cache, for data that is read sequentially.
STREW_INLINE void prefetch_near([[maybe_unused]] const void* address) {
#if !STREW_DEVICE_PASS
  __builtin_prefetch(address);
#endif
}

/// Prefetches every cache line that these bytes touch.
STREW_INLINE void prefetch_bytes(const void* address, int64_t bytes) {
  const char* const first = static_cast<const char*>(address);
  for (int64_t at = 0; at < bytes; at += cache_line) prefetch(first + at);
  prefetch(first + bytes - 1);
}

}  // namespace strew::detail
