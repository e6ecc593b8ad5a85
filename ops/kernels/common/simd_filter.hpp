#pragma once

// Listing the positions of the items that pass a test, with vector instructions where there are
// any.

#include <array>

#include "ops/kernels/common/intrinsics.hpp"
#include "ops/kernels/common/x86_vectors.hpp"

namespace strew::detail {

/// A filter may write this many entries past the last position that it lists, so its output arrays
/// need that much padding.
inline constexpr int64_t filter_padding = 16;

#if STREW_X86_VECTORS && defined(__AVX2__) && !defined(__AVX512VL__)
/// For each 8-bit mask, the positions of its set bits, in ascending order.
inline constexpr auto set_bits = [] {
  std::array<std::array<std::uint8_t, 8>, 256> table{};
  for (std::size_t mask = 0; mask < table.size(); ++mask) {
    std::size_t found = 0;
    for (std::uint8_t bit = 0; bit < 8; ++bit) {
      if ((mask >> bit & 1U) != 0) table[mask][found++] = bit;
    }
  }
  return table;
}();

/// Writes `first` + i for each set bit i of an 8-bit mask, as AVX-512 does in one instruction.
inline void compress_positions(int mask, int64_t first, std::int32_t* positions) {
  const __m256i bits =
      _mm256_cvtepu8_epi32(_mm_loadu_si64(set_bits[static_cast<std::size_t>(mask)].data()));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(positions),
                      _mm256_add_epi32(bits, _mm256_set1_epi32(static_cast<int>(first))));
}
#endif

/// Lists the positions of the keys whose values lie in [first, last), and returns their number.
/// Out of line it compiles sooner, but scalar sums on meshes take a tenth longer.
STREW_INLINE int64_t filter_in_range(const int64_t* keys, int64_t count, int64_t first,
                                     int64_t last, std::int32_t* positions) {
  int64_t selected = 0;
  int64_t i = 0;
#if STREW_X86_VECTORS && defined(__AVX512VL__)
  __m256i candidates = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  for (; i + 8 <= count; i += 8, candidates = _mm256_add_epi32(candidates, _mm256_set1_epi32(8))) {
    const __m512i offsets =
        _mm512_sub_epi64(_mm512_loadu_si512(keys + i), _mm512_set1_epi64(first));
    const __mmask8 inside = _mm512_cmplt_epu64_mask(offsets, _mm512_set1_epi64(last - first));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(positions + selected),
                        _mm256_maskz_compress_epi32(inside, candidates));
    selected += __builtin_popcount(inside);
  }
#elif STREW_X86_VECTORS && defined(__AVX2__)
  const auto four_inside = [&](const int64_t* four) STREW_LAMBDA {
    const __m256i loaded = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(four));
    return _mm256_movemask_pd(_mm256_castsi256_pd(
        _mm256_andnot_si256(_mm256_cmpgt_epi64(_mm256_set1_epi64x(first), loaded),
                            _mm256_cmpgt_epi64(_mm256_set1_epi64x(last), loaded))));
  };
  for (; i + 8 <= count; i += 8) {
    const int inside = four_inside(keys + i) | four_inside(keys + i + 4) << 4;
    compress_positions(inside, i, positions + selected);
    selected += __builtin_popcount(static_cast<unsigned>(inside));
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
/// equal.
STREW_INLINE int64_t split_by_tag(const std::uint32_t* tags, int64_t count, std::uint32_t tag,
                                  std::int32_t first, std::int32_t* equal, std::int32_t* other) {
  int64_t found = 0;
  int64_t i = 0;
#if STREW_X86_VECTORS && defined(__AVX512VL__)
  __m512i candidates =
      _mm512_add_epi32(_mm512_set1_epi32(first),
                       _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  for (; i + 16 <= count;
       i += 16, candidates = _mm512_add_epi32(candidates, _mm512_set1_epi32(16))) {
    const __mmask16 matches = _mm512_cmpeq_epi32_mask(_mm512_loadu_si512(tags + i),
                                                      _mm512_set1_epi32(static_cast<int>(tag)));
    _mm512_storeu_si512(equal + found, _mm512_maskz_compress_epi32(matches, candidates));
    _mm512_storeu_si512(other + i - found,
                        _mm512_maskz_compress_epi32(_mm512_knot(matches), candidates));
    found += __builtin_popcount(matches);
  }
#elif STREW_X86_VECTORS && defined(__AVX2__)
  for (; i + 8 <= count; i += 8) {
    const int matches = _mm256_movemask_ps(_mm256_castsi256_ps(
        _mm256_cmpeq_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(tags + i)),
                           _mm256_set1_epi32(static_cast<int>(tag)))));
    compress_positions(matches, first + i, equal + found);
    compress_positions(matches ^ 0xFF, first + i, other + i - found);
    found += __builtin_popcount(static_cast<unsigned>(matches));
  }
#endif
  for (; i < count; ++i) {
    equal[found] = other[i - found] = first + static_cast<std::int32_t>(i);
    found += tags[i] == tag ? 1 : 0;
  }
  return found;
}

}  // namespace strew::detail
