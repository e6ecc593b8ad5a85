#pragma once

// Listing the positions of the items that pass a test, with vector instructions where there are
// any.

#include <algorithm>
#include <array>

#include "ops/kernels/common/read_ahead.hpp"
#include "ops/kernels/common/strided_loop.hpp"
#include "ops/kernels/common/x86_vectors.hpp"

namespace strew::detail {

/// A filter may write this many entries past the last position that it lists, so its output arrays
/// need that much padding.
inline constexpr int64_t filter_padding = 8;

#if STREW_X86_VECTORS && defined(__AVX2__)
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

/// The lanes that an 8-bit mask selects, moved to the front.
STREW_INLINE __m256i selected_lanes(unsigned mask) {
  return _mm256_cvtepu8_epi32(_mm_loadu_si64(set_bits[mask].data()));
}

STREW_INLINE __m256i load_eight(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}

STREW_INLINE void store_eight(void* to, __m256i values) {
  _mm256_storeu_si256(static_cast<__m256i*>(to), values);
}

STREW_INLINE unsigned mask_of(__m256i lanes) {
  return static_cast<unsigned>(_mm256_movemask_ps(_mm256_castsi256_ps(lanes)));
}
#endif

struct Filtered {
  int64_t kept;
  std::uint32_t greatest;  ///< of all keys, as an unsigned number
};

/// Copies the keys that lie in `rows` to `kept`, writes `first` + i to `positions` for each such
/// keys[i]. It prefetches `more` as it goes.
STREW_INLINE Filtered filter_in_range(const std::int32_t* keys, int64_t count, Range rows,
                                      std::int32_t first, ReadAhead more, std::int32_t* kept,
                                      std::int32_t* positions) {
  const auto low = static_cast<std::uint32_t>(rows.first);
  const auto size = static_cast<std::uint32_t>(rows.size());
  std::uint32_t greatest = 0;
  int64_t selected = 0;
  int64_t i = 0;
#if STREW_X86_VECTORS && defined(__AVX2__)
  // Flipping the top bits turns the unsigned comparison into the signed one that AVX2 has.
  const __m256i lows = _mm256_set1_epi32(static_cast<int>(low ^ 1U << 31));
  const __m256i sizes = _mm256_set1_epi32(static_cast<int>(size ^ 1U << 31));
  __m256i firsts = _mm256_set1_epi32(first);
  __m256i greatest_lanes = _mm256_setzero_si256();
  for (; i + 32 <= count;) {
    STREW_UNROLL
    for (int part = 0; part < 4; ++part, i += 8) {
      if (part % 2 == 0 || more.bytes_per_item > 4) more.fetch(i);
      const __m256i eight = load_eight(keys + i);
      greatest_lanes = _mm256_max_epu32(greatest_lanes, eight);
      const unsigned inside = mask_of(_mm256_cmpgt_epi32(sizes, _mm256_sub_epi32(eight, lows)));
      const __m256i lanes = selected_lanes(inside);
      store_eight(kept + selected, _mm256_permutevar8x32_epi32(eight, lanes));
      store_eight(positions + selected, _mm256_add_epi32(lanes, firsts));
      firsts = _mm256_add_epi32(firsts, _mm256_set1_epi32(8));
      selected += __builtin_popcountll(inside);
    }
  }
  std::uint32_t lanes[8];
  store_eight(lanes, greatest_lanes);
  for (const std::uint32_t lane : lanes) greatest = std::max(greatest, lane);
#endif
  for (; i < count; ++i) {
    greatest = std::max(greatest, static_cast<std::uint32_t>(keys[i]));
    more.fetch(i);
    kept[selected] = keys[i];
    positions[selected] = first + static_cast<std::int32_t>(i);
    selected += static_cast<std::uint32_t>(keys[i]) - low < size ? 1 : 0;
  }
  return {selected, greatest};
}

}  // namespace strew::detail
