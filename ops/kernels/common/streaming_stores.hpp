#pragma once

// Stores that bypass the cache, for results that are larger than it.

#include "ops/kernels/common/intrinsics.hpp"
#include "ops/kernels/common/x86_vectors.hpp"

namespace strew::detail {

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
