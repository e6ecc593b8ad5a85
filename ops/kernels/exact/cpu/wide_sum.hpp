#pragma once

#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/common/wide_doubles.hpp"

namespace strew::detail {

/// A `CompensatedSum` in each lane of a vector.
template <class Vector = Wide>
struct WideSum {
  Vector high;
  Vector low;
  Vector lost;

  /// An item that is not finite makes `lost` NaN.
  STREW_INLINE static WideSum of(Vector item) {
    return {item, hn::Zero(tag), item * hn::Zero(tag)};
  }
  STREW_INLINE static WideSum empty() { return of(hn::Set(tag, -0.0)); }

  /// `Real` is the items' type before widening. Returns the rounding error that did not fit.
  template <class Real>
  STREW_INLINE Vector add(Vector item) {
    const Vector error = add_and_find_error(high, item);
    const Vector rest = sizeof(Real) == 4 ? error : add_and_find_error(low, error);
    lost += hn::Abs(rest);
    return rest;
  }

  /// In lanes where `lost` is zero, the true sum rounded to double. For float items `low` stays
  /// zero, so the result is exact.
  [[nodiscard]] STREW_INLINE Vector rounded() const { return high - (hn::Zero(tag) - low); }

  /// The sum of all lanes, for items of the type `Real`.
  template <class Real>
  [[nodiscard]] STREW_INLINE CompensatedSum of_all_lanes() const {
    if constexpr (hn::MaxLanes(tag) == 1) {
      return {hn::GetLane(high), hn::GetLane(low), hn::GetLane(lost)};
    } else {
      constexpr hn::Half<hn::DFromV<Vector>> half;
      WideSum<hn::Vec<decltype(half)>> sum{hn::LowerHalf(half, high), hn::LowerHalf(half, low),
                                           hn::LowerHalf(half, lost) + hn::UpperHalf(half, lost)};
      sum.template add<Real>(hn::UpperHalf(half, high));
      if constexpr (sizeof(Real) == 8)
        sum.lost += hn::Abs(add_and_find_error(sum.low, hn::UpperHalf(half, low)));
      return sum.template of_all_lanes<Real>();
    }
  }

 private:
  static constexpr hn::DFromV<Vector> tag{};
};

}  // namespace strew::detail
