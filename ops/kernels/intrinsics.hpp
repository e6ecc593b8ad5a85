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

// For the loop that follows: its iterations are independent; it is short and should be unrolled.
#if STREW_GPU_COMPILER
#define STREW_SIMD
#define STREW_UNROLL
#else
#define STREW_SIMD _Pragma("omp simd")
#define STREW_UNROLL _Pragma("GCC unroll 8")
#endif

namespace strew::detail {

STREW_INLINE bool rarely(bool condition) {
  return __builtin_expect(static_cast<long>(condition), 0) != 0;
}

/// For a value that other threads write. On a GPU it may be an earlier one, from the nearest cache.
template <class T>
STREW_INLINE T load_relaxed(const T* address) {
#if STREW_DEVICE_PASS
  return *address;
#else
  return __atomic_load_n(address, __ATOMIC_RELAXED);
#endif
}

template <class T>
STREW_INLINE void store_relaxed(T* address, T value) {
#if STREW_DEVICE_PASS
  *static_cast<volatile T*>(address) = value;
#else
  __atomic_store_n(address, value, __ATOMIC_RELAXED);
#endif
}

/// It reads first, since stores to one address would queue up.
STREW_INLINE void raise_flag(int* flag) {
  if (load_relaxed(flag) == 0) store_relaxed(flag, 1);
}

/// Into the second-level cache, which can wait for many more lines at once than the first.
STREW_INLINE void prefetch([[maybe_unused]] const void* address) {
#if !STREW_DEVICE_PASS
  __builtin_prefetch(address, 0, 1);
#endif
}

/// Into the first-level cache, for data that is read in order.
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

/// Copies to a cache line without reading it or keeping it. Needs `finish_streaming` afterwards.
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

/// `select_in_range` may write this far beyond the last position that it selects.
inline constexpr int64_t select_padding = 16;

/// Lists the positions of the keys from `first` to `last` - 1, and returns how many there are.
STREW_INLINE int64_t select_in_range(const int64_t* keys, int64_t count, int64_t first,
                                     int64_t last, std::int32_t* positions) {
  int64_t selected = 0;
  int64_t i = 0;
#if STREW_X86_VECTORS && defined(__AVX512VL__)
  __m256i places = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  for (; i + 8 <= count; i += 8, places = _mm256_add_epi32(places, _mm256_set1_epi32(8))) {
    const __m512i offsets =
        _mm512_sub_epi64(_mm512_loadu_si512(keys + i), _mm512_set1_epi64(first));
    const __mmask8 inside = _mm512_cmplt_epu64_mask(offsets, _mm512_set1_epi64(last - first));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(positions + selected),
                        _mm256_maskz_compress_epi32(inside, places));
    selected += __builtin_popcount(inside);
  }
#endif
  for (; i < count; ++i) {
    positions[selected] = static_cast<std::int32_t>(i);
    selected +=
        static_cast<std::uint64_t>(keys[i] - first) < static_cast<std::uint64_t>(last - first) ? 1
                                                                                               : 0;
  }
  return selected;
}

/// Appends `first` + i to `equal` if tags[i] is `tag`, and else to `other`; returns how many were
/// equal. It may write `select_padding` positions beyond the end of either.
STREW_INLINE int64_t split_by_tag(const std::uint32_t* tags, int64_t count, std::uint32_t tag,
                                  std::int32_t first, std::int32_t* equal, std::int32_t* other) {
  int64_t found = 0;
  int64_t i = 0;
#if STREW_X86_VECTORS && defined(__AVX512VL__)
  __m512i places =
      _mm512_add_epi32(_mm512_set1_epi32(first),
                       _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  for (; i + 16 <= count; i += 16, places = _mm512_add_epi32(places, _mm512_set1_epi32(16))) {
    const __mmask16 matches = _mm512_cmpeq_epi32_mask(_mm512_loadu_si512(tags + i),
                                                      _mm512_set1_epi32(static_cast<int>(tag)));
    _mm512_storeu_si512(equal + found, _mm512_maskz_compress_epi32(matches, places));
    _mm512_storeu_si512(other + i - found,
                        _mm512_maskz_compress_epi32(_mm512_knot(matches), places));
    found += __builtin_popcount(matches);
  }
#endif
  for (; i < count; ++i) {
    equal[found] = other[i - found] = first + static_cast<std::int32_t>(i);
    found += tags[i] == tag ? 1 : 0;
  }
  return found;
}

STREW_INLINE int64_t bytes_to_next_line(const void* address) {
  return static_cast<int64_t>((0 - reinterpret_cast<std::uintptr_t>(address)) % cache_line);
}

/// A copy whose whole cache lines bypass the cache.
STREW_INLINE void stream_bytes(void* to, const void* from, int64_t bytes) {
  char* const out = static_cast<char*>(to);
  const char* const in = static_cast<const char*>(from);
  int64_t at = lesser(bytes_to_next_line(to), bytes);
  if (at > 0) copy_bytes(out, in, at);
  for (; at + cache_line <= bytes; at += cache_line) stream_line(out + at, in + at);
  if (at < bytes) copy_bytes(out + at, in + at, bytes - at);
}

}  // namespace strew::detail
