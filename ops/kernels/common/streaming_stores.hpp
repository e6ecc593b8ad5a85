#pragma once

// Stores that bypass the cache, for results that are larger than it.

#include <cstring>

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

/// Writes a word of 4 or 8 bytes with a non-temporal store.
template <class U>
STREW_INLINE void stream_word(char* to, U word) {
#if STREW_X86_VECTORS && defined(__x86_64__)
  if constexpr (sizeof word == 8) {
    _mm_stream_si64(reinterpret_cast<long long*>(to), static_cast<long long>(word));
  } else {
    _mm_stream_si32(reinterpret_cast<int*>(to), static_cast<int>(word));
  }
#else
  copy_bytes(to, &word, sizeof word);
#endif
}

/// Writes word(0), word(1), ... to 16 bytes with one store. If it `Streams`, the store is
/// non-temporal and the bytes must be aligned.
template <bool Streams, class WordAt>
STREW_INLINE void store_vector(char* to, const WordAt& word) {
  constexpr int bytes = sizeof word(0);
#if STREW_X86_VECTORS
  __m128 vector;
  if constexpr (bytes == 8) {
    vector = _mm_castpd_ps(_mm_setr_pd(bits_as<double>(word(0)), bits_as<double>(word(1))));
  } else {
    vector = _mm_setr_ps(bits_as<float>(word(0)), bits_as<float>(word(1)), bits_as<float>(word(2)),
                         bits_as<float>(word(3)));
  }
  Streams ? _mm_stream_ps(reinterpret_cast<float*>(to), vector)
          : _mm_storeu_ps(reinterpret_cast<float*>(to), vector);
#else
  for (int i = 0; i < 16 / bytes; ++i) stream_word(to + i * bytes, word(i));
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

/// Streams a stretch of memory that is written in pieces of up to `Bytes`. A line that two pieces
/// share is held back until it is whole: an ordinary store to it would wait for memory.
template <int64_t Bytes>
class StagedLines {
 public:
  explicit StagedLines(void* to) : to_(static_cast<char*>(to)) {}

  /// Where to write the next piece.
  [[nodiscard]] STREW_INLINE void* next() { return staged_ + held_; }

  STREW_INLINE void add(int64_t bytes) {
    held_ += bytes;
    const int64_t whole = held_ - (cache_line - bytes_to_next_line(to_ + held_)) % cache_line;
    if (whole <= 0) return;
    stream_bytes(to_, staged_, whole);
    std::memmove(staged_, staged_ + whole, cache_line);
    to_ += whole;
    held_ -= whole;
  }

  STREW_INLINE void finish() const {
    if (held_ > 0) copy_bytes(to_, staged_, held_);
  }

 private:
  alignas(cache_line) char staged_[Bytes + 2 * cache_line];
  char* to_;
  int64_t held_ = 0;
};

}  // namespace strew::detail
