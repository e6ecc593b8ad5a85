#pragma once

// The fast path of an exact sum: a double-double (about 106 bits) with a running error bound. It
// either proves what the true sum rounds to, or says that a `LongSum` (a superaccumulator) must
// decide.

#include "ops/core/portable.hpp"
#include "strew/detail/cascade.hpp"

namespace strew::detail {

/// 2^exponent, which must be a normal double.
STREW_INLINE double power_of_two(int exponent) {
  return bits_as<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

/// high + low, rounded once to `Real`. A zero has the sign of `high`.
template <class Real>
STREW_INLINE Real rounded_pair(double high, double low) {
  if constexpr (std::is_same_v<Real, double>) {
    return high - (0 - low);
  } else {
    // Round to odd first, to avoid double rounding on the way to float.
    const double error = add_and_find_error(high, -(0 - low));
    const auto bits = bits_as<int64_t>(high);
    const int64_t is_inexact = error != 0 ? 1 : 0;
    const int64_t overshoots = (bits ^ bits_as<int64_t>(error)) < 0 ? is_inexact : 0;
    return static_cast<float>(bits_as<double>((bits - overshoots) | is_inexact));
  }
}

/// The true sum is within about `lost` of high + low. Items that are not finite, and overflows,
/// make `lost` NaN.
struct CompensatedSum {
  double high;
  double low;
  double lost;

  STREW_INLINE static CompensatedSum of(double item) { return {item, 0, item - item}; }
  STREW_INLINE static CompensatedSum empty() { return of(-0.0); }

  STREW_INLINE void add(double item) { add_to_low(add_and_find_error(high, item)); }
  /// A double has 29 more bits than a float, so adding floats seldom rounds. The error goes
  /// straight into the bound.
  STREW_INLINE void add(float item) { lost += magnitude_of(add_and_find_error(high, item)); }
  /// Adds an integer times 2^scale, as `LongSum::add` does.
  STREW_INLINE void add(double integer, int scale) {
    const bool is_normal = scale > -1023 && scale < 1024;
    add(integer == 0 ? -0.0 : integer * (is_normal ? power_of_two(scale) : __builtin_nan("")));
  }
  STREW_INLINE void add(const CompensatedSum& other) {
    add(other.high);
    add_to_low(other.low);
    lost += other.lost;
  }

  [[nodiscard]] STREW_INLINE bool is_exact() const { return lost == 0; }

  template <class Real>
  [[nodiscard]] STREW_INLINE Real rounded() const {
    return rounded_pair<Real>(high, low);
  }

  /// Whether `rounded` is provably the correctly rounded true sum.
  template <class Real>
  [[nodiscard]] STREW_INLINE bool is_certain() const {
    return is_exact() || is_within_one_rounding<Real>();
  }

  /// Whether both ends of the interval that holds the true sum round alike. The margins cover the
  /// rounding of `lost` and of the ends themselves.
  template <class Real>
  [[nodiscard]] STREW_INLINE bool is_within_one_rounding() const {
    double middle = high;
    const double offset = add_and_find_error(middle, low);
    const double radius = 2 * lost + magnitude_of(offset) * 0x1p-50;
    const Real least = rounded_pair<Real>(middle, offset - radius);
    const Real most = rounded_pair<Real>(middle, offset + radius);
    return least == most && least != 0;
  }

 private:
  STREW_INLINE void add_to_low(double item) { lost += magnitude_of(add_and_find_error(low, item)); }
};

/// A double-double for items that can be read only once. `add` returns the part that did not fit,
/// for the caller to keep elsewhere.
struct SpillingSum {
  double high = -0.0;
  double low = 0;

  [[nodiscard]] STREW_INLINE double add(double item) {
    if (!suits_cascade(item)) return item;
    return add_and_find_error(low, add_and_find_error(high, item));
  }
};

STREW_INLINE bool is_nan(double value) { return !(magnitude_of(value) >= 0); }

/// An Accumulator's element keeps its bits if its items sum to zero, even if it is -0 or a NaN.
template <class Real>
STREW_INLINE Real own_if_unchanged(Real own, Real sum) {
  return sum == own || is_nan(own) ? own : sum;
}

/// The correctly rounded sum of a list that can be walked twice: walk(sum) calls sum.add(item) for
/// each item.
template <class Real, class Walk>
STREW_INLINE Real exact_sum_of(const Walk& walk) {
  CompensatedSum fast = CompensatedSum::empty();
  walk(fast);
  if (fast.is_certain<Real>()) return fast.rounded<Real>();
  LongSum<double> sure;
  walk(sure);
  return sure.rounded<Real>();
}

}  // namespace strew::detail
