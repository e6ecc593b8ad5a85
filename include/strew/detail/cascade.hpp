#pragma once

// The arithmetic of a *cascade*, a floating-point expansion: a few doubles, its *levels*, that add
// up exactly to one element's sum. Each addition to a level passes its rounding error on to the
// next, so nothing is lost and no scale must be known in advance. Each item is first split into a
// high and a low half, which leaves the first two levels 26 spare bits, so they seldom round at
// all. See docs/internals.md.

#include "strew/detail/long_sum.hpp"

namespace strew::detail {

/// No level overflows while its items are at most this. Others must bypass the cascade.
inline constexpr double cascade_limit = 0x1p959;

/// Why an Accumulator cannot give its sums. These combine by OR.
namespace error_flag {
inline constexpr int outside_view = 1;
inline constexpr int rounding_unknown = 2;
inline constexpr int out_of_memory = 4;
}  // namespace error_flag

STREW_INLINE double magnitude_of(double value) { return __builtin_fabs(value); }

STREW_INLINE bool suits_cascade(double item) { return magnitude_of(item) <= cascade_limit; }

/// Knuth's TwoSum: adds `item` to `sum`, and returns exactly what the rounding left out. After an
/// overflow, that is NaN. A `Number` is a double, or a vector of them.
template <class Number>
STREW_INLINE Number add_and_find_error(Number& sum, std::type_identity_t<Number> item) {
#if defined(__clang__) && !defined(__NVCC__)
  // Clang defines no macro for -fassociative-math, so exact_sum.hpp cannot reject that flag.
#pragma clang fp reassociate(off)
#endif
  const Number before = sum;
  sum = before + item;
  const Number taken = sum - before;
  return (before - (sum - taken)) + (item - taken);
}

/// The bits of a double that belong to the lower half of a `Real`'s significand.
template <class Real>
inline constexpr std::uint64_t lower_half_mask = (std::uint64_t{1}
                                                  << (53 - std::numeric_limits<Real>::digits / 2)) -
                                                 1;

template <class Real>
STREW_INLINE double upper_half(double item) {
  return bits_as<double>(bits_as<std::uint64_t>(item) & ~lower_half_mask<Real>);
}

/// The value `term` + `more`. It takes two doubles, because it may be 2^1024.
struct Multiple {
  double term;
  double more;
};

/// Rounds `item` to a multiple of `resolution`, a power of two, with ties to even.
STREW_INLINE Multiple nearest_multiple(double item, double resolution) {
  const double steps = magnitude_of(item) / resolution;
  if (!(steps < 0x1p52)) return {item, 0};
  const auto count =
      static_cast<double>(bits_as<std::int64_t>(steps + 0x1p52) - bits_as<std::int64_t>(0x1p52));
  const double term =
      (item < 0 ? -count : count) * (suits_cascade(resolution) ? resolution : resolution / 2);
  return {term, suits_cascade(resolution) ? 0 : term};
}

/// Whether items can be counted in multiples of this resolution without under- or overflow.
STREW_INLINE bool is_countable(double resolution) {
  return resolution > 0x1p-890 && resolution < 0x1p890;
}

/// Adding this to a double below 2^51 rounds it to an integer, which is then in the last bits.
inline constexpr double integer_bias = 0x1.8p52;

STREW_INLINE std::int64_t nearest_integer(double small) {
  return bits_as<std::int64_t>(small + integer_bias) - bits_as<std::int64_t>(0x1.8p52);
}

}  // namespace strew::detail
