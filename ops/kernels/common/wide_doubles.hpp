#pragma once

// SIMD vectors of doubles for exact sums: the widest available, up to eight lanes.

#include "ops/kernels/common/highway.hpp"

namespace strew::detail {

inline constexpr hn::CappedTag<double, 8> wide_doubles;
inline constexpr hn::CappedTag<std::uint64_t, 8> wide_words;
inline constexpr hn::Full128<double> two_doubles;
inline constexpr int wide_lanes = hn::MaxLanes(wide_doubles);

using Wide = hn::Vec<decltype(wide_doubles)>;
using WideBits = hn::Vec<decltype(wide_words)>;
using TwoDoubles = hn::Vec<decltype(two_doubles)>;

STREW_INLINE WideBits bits_of(Wide values) { return hn::BitCast(wide_words, values); }
STREW_INLINE Wide with_bits(WideBits bits) { return hn::BitCast(wide_doubles, bits); }
STREW_INLINE WideBits in_all_lanes(std::uint64_t word) { return hn::Set(wide_words, word); }

STREW_INLINE Wide load_wide(const double* from) { return hn::LoadU(wide_doubles, from); }

STREW_INLINE Wide load_wide(const float* from) {
  return hn::PromoteTo(wide_doubles, hn::LoadU(hn::CappedTag<float, wide_lanes>(), from));
}

STREW_INLINE WideBits load_wide(const long long* from) {
  return hn::BitCast(wide_words, hn::LoadU(hn::Repartition<std::uint8_t, decltype(wide_words)>(),
                                           reinterpret_cast<const std::uint8_t*>(from)));
}

STREW_INLINE WideBits load_wide(const std::int32_t* from) {
  const auto narrow = hn::LoadU(hn::CappedTag<std::int32_t, wide_lanes>(), from);
  return hn::BitCast(wide_words, hn::PromoteTo(hn::CappedTag<int64_t, wide_lanes>(), narrow));
}

template <class Word>
STREW_INLINE void store_wide(Word* to, WideBits words) {
  const hn::Repartition<std::uint8_t, decltype(wide_words)> bytes;
  hn::StoreU(hn::BitCast(bytes, words), bytes, reinterpret_cast<std::uint8_t*>(to));
}

/// The lanes `2 * pair` and `2 * pair + 1`, for a constant `pair`.
template <class Vector>
STREW_INLINE TwoDoubles pair_of(Vector values, int pair) {
  constexpr hn::Half<hn::DFromV<Vector>> half;
  if constexpr (std::is_same_v<Vector, TwoDoubles>) {
    return values;
  } else {
    constexpr int pairs = hn::MaxLanes(half) / 2;
    return pair < pairs ? pair_of(hn::LowerHalf(half, values), pair)
                        : pair_of(hn::UpperHalf(half, values), pair - pairs);
  }
}

/// Builds one vector from doubles, or from pairs of them, with shuffles instead of a store and
/// load.
template <int Lanes = wide_lanes, class Part>
STREW_INLINE auto joined(const Part* parts) {
  constexpr hn::CappedTag<double, Lanes> whole;
  if constexpr (Lanes > 2) {
    constexpr int half = Lanes / 2 * sizeof(double) / sizeof(Part);
    return hn::Combine(whole, joined<Lanes / 2>(parts + half), joined<Lanes / 2>(parts));
  } else if constexpr (std::is_same_v<Part, double>) {
    return hn::InterleaveLower(hn::Set(whole, parts[0]), hn::Set(whole, parts[1]));
  } else {
    return parts[0];
  }
}

struct WidePair {
  Wide first;
  Wide second;
};

/// Deinterleaves two vectors into their even and odd lanes.
STREW_INLINE WidePair unzip(Wide low, Wide high) {
  return {hn::ConcatEven(wide_doubles, high, low), hn::ConcatOdd(wide_doubles, high, low)};
}

/// Splits each lane in two with `split`, and interleaves the parts. Permuting the input first
/// leaves only one shuffle that crosses 128-bit blocks.
template <class Split>
STREW_INLINE WidePair split_into_pairs(Wide values, const Split& split) {
  if constexpr (wide_lanes > 2) {
    constexpr int64_t half = wide_lanes / 2;
    static constexpr int64_t halves_in_turn[] = {0, half, 1, half + 1, 2, half + 2, 3, half + 3};
    values = hn::TableLookupLanes(values, hn::SetTableIndices(wide_doubles, halves_in_turn));
  }
  const auto [first, second] = split(values);
  return {hn::InterleaveLower(first, second), hn::InterleaveUpper(wide_doubles, first, second)};
}

/// Highway's `!=` is false for a NaN on some processors.
STREW_INLINE auto is_nonzero(Wide values) { return hn::Not(values == hn::Zero(wide_doubles)); }

/// A bit for each lane that is neither +0 nor -0.
STREW_INLINE unsigned nonzero_lanes(Wide values) {
  std::uint8_t bits[8];
  hn::StoreMaskBits(wide_doubles, is_nonzero(values), bits);
  return bits[0];
}

/// Whether a[i] + b[i] is inexact in any lane of the `Count` vectors.
template <int Count>
STREW_INLINE bool any_sum_rounds(const Wide* a, const Wide* b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  // A sum is exact if rounding up and down agree. That takes three instructions instead of six, but
  // Highway does not expose AVX-512's embedded rounding.
  __mmask8 exact = 0xff;
  for (int i = 0; i < Count; ++i) {
    constexpr int down = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
    constexpr int up = _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC;
    exact =
        _mm512_mask_cmpeq_pd_mask(exact, _mm512_maskz_add_round_pd(0xff, a[i].raw, b[i].raw, down),
                                  _mm512_maskz_add_round_pd(0xff, a[i].raw, b[i].raw, up));
  }
  return exact != 0xff;
#else
  // As in fast two-sum, sum minus the larger operand is exact, so it equals the other operand only
  // if the sum is exact. Testing both ways avoids finding which is larger.
  const auto is_exact = [&](int i) STREW_LAMBDA {
    const Wide sum = a[i] + b[i];
    return hn::And(sum - a[i] == b[i], sum - b[i] == a[i]);
  };
  auto exact = is_exact(0);
  for (int i = 1; i < Count; ++i) exact = hn::And(exact, is_exact(i));
  return !hn::AllTrue(wide_doubles, exact);
#endif
}

/// Compresses the nonzero values and their keys to the output arrays, and returns their number.
/// Each array needs room for a whole vector.
STREW_INLINE int64_t keep_nonzeros(Wide values, const long long* keys, double* kept_values,
                                   long long* kept_keys) {
  const auto is_kept = is_nonzero(values);
  hn::StoreU(hn::Compress(values, is_kept), wide_doubles, kept_values);
  store_wide(kept_keys, hn::Compress(load_wide(keys), hn::RebindMask(wide_words, is_kept)));
  return static_cast<int64_t>(hn::CountTrue(wide_doubles, is_kept));
}

}  // namespace strew::detail
