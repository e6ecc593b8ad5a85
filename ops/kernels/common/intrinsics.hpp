#pragma once

// Hints and instructions of particular processors, each with a portable fallback.

#include "framework/core/memory.hpp"
#include "framework/core/portable.hpp"

#if defined(__SSE2__) && !STREW_GPU_COMPILER
#include <immintrin.h>
#define STREW_X86_VECTORS 1
#else
#define STREW_X86_VECTORS 0
#endif

// Hints for the next loop. STREW_SIMD says that its iterations are independent, and STREW_UNROLL
// that its body is short and should be unrolled.
#if STREW_GPU_COMPILER
#define STREW_SIMD
#define STREW_UNROLL
#else
#define STREW_SIMD _Pragma("omp simd")
#define STREW_UNROLL _Pragma("GCC unroll 8")
#endif

namespace strew::detail {

STREW_INLINE bool unlikely(bool condition) {
  return __builtin_expect(static_cast<long>(condition), 0) != 0;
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

/// Writes one aligned cache line with non-temporal stores, which bypass the cache. Call
/// `finish_streaming` after the last one.
STREW_INLINE void stream_line(char* line, const char* from) {
#if STREW_X86_VECTORS && defined(__AVX__)
  for (int at = 0; at < cache_line; at += 32) {
    _mm256_stream_si256(reinterpret_cast<__m256i*>(line + at),
                        _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + at)));
  }
#elif STREW_X86_VECTORS
  for (int at = 0; at < cache_line; at += 16) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(line + at),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
  }
#else
  copy_bytes(line, from, cache_line);
#endif
}

STREW_INLINE void finish_streaming() {
#if STREW_X86_VECTORS
  _mm_sfence();
#endif
}

STREW_INLINE int64_t bytes_to_next_line(const void* address) {
  return static_cast<int64_t>((0 - reinterpret_cast<std::uintptr_t>(address)) % cache_line);
}

/// Like memcpy, but writes the whole cache lines of the destination with `stream_line`.
STREW_INLINE void stream_bytes(void* to, const void* from, int64_t bytes) {
  char* const out = static_cast<char*>(to);
  const char* const in = static_cast<const char*>(from);
  int64_t at = min(bytes_to_next_line(to), bytes);
  if (at > 0) copy_bytes(out, in, at);
  for (; at + cache_line <= bytes; at += cache_line) stream_line(out + at, in + at);
  if (at < bytes) copy_bytes(out + at, in + at, bytes - at);
}

}  // namespace strew::detail
