#pragma once

// Stores that bypass the cache, for results that are larger than it.

#include <cstring>

#include "ops/kernels/common/highway.hpp"
#include "ops/kernels/common/intrinsics.hpp"

namespace strew::detail {

/// Writes one aligned cache line with non-temporal stores, which bypass the cache. Call
/// `finish_streaming` after the last one.
STREW_INLINE void stream_line(char* line, const char* from) {
  constexpr hn::CappedTag<std::uint8_t, 32> bytes;
  for (std::size_t at = 0; at < cache_line; at += hn::MaxLanes(bytes)) {
    hn::Stream(hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(from + at)), bytes,
               reinterpret_cast<std::uint8_t*>(line + at));
  }
}

/// Writes word(0), word(1), ... to 16 bytes with one store. If it `Streams`, the store is
/// non-temporal and the bytes must be aligned.
template <bool Streams, class WordAt>
STREW_INLINE void store_vector(char* to, const WordAt& word) {
  using Real = std::conditional_t<sizeof word(0) == 8, double, float>;
  constexpr hn::Full128<Real> reals;
  constexpr hn::Full128<std::uint8_t> bytes;
  const auto two_from = [&](int i) STREW_LAMBDA {
    return hn::InterleaveLower(hn::Set(reals, bits_as<Real>(word(i))),
                               hn::Set(reals, bits_as<Real>(word(i + 1))));
  };
  auto words = two_from(0);
  if constexpr (sizeof(Real) == 4) words = hn::ConcatLowerLower(reals, two_from(2), words);
  const auto vector = hn::BitCast(bytes, words);
  auto* const place = reinterpret_cast<std::uint8_t*>(to);
  Streams ? hn::Stream(vector, bytes, place) : hn::StoreU(vector, bytes, place);
}

STREW_INLINE void finish_streaming() { hwy::FlushStream(); }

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

/// A software write-combining buffer for output that arrives in pieces of up to `Bytes`. A cache
/// line that spans two pieces is held back until it is complete, since an ordinary store to it
/// would first read it from memory.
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
