#pragma once

/// \file
/// One exact sum, for your own code on the host or in a kernel. See docs/accumulator.md.

#include "strew/detail/long_sum.hpp"

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    defined(__ASSOCIATIVE_MATH__) || defined(__NO_SIGNED_ZEROS__)
#error "strew: exact sums need IEEE arithmetic, which -ffast-math and its parts give up"
#endif

namespace strew {

namespace detail {
struct UnroundedAccess;
}

/// A sum without rounding error, so it does not depend on the order of its items. It can be the
/// result of a `Kokkos::parallel_reduce`, directly or through `Kokkos::Sum<ExactSum<T>>`.
template <class T>
class ExactSum {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                "strew: exact sums are of float or double");

 public:
  ExactSum() = default;
  STREW_FUNCTION ExactSum(T item) { sum_.add(item); }

  STREW_INLINE ExactSum& operator+=(T item) {
    sum_.add(item);
    return *this;
  }
  STREW_INLINE ExactSum& operator-=(T item) { return *this += -item; }
  STREW_FUNCTION ExactSum& operator+=(const ExactSum& other) {
    sum_.add(other.sum_);
    return *this;
  }

  /// The sum, rounded once to nearest even. An empty one is +0.
  [[nodiscard]] STREW_FUNCTION T value() const { return sum_.rounded(); }

  // Before version 3.7, Kokkos joins volatile values. The templates leave the class trivially
  // copyable.
  template <int = 0>
  STREW_FUNCTION void operator+=(const volatile ExactSum& other) volatile {
    ExactSum sum;
    copy(sum, *this);
    ExactSum more;
    copy(more, other);
    copy(*this, sum += more);
  }
  template <int = 0>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  STREW_FUNCTION void operator=(const volatile ExactSum& other) volatile {
    copy(*this, other);
  }

 private:
  friend struct detail::UnroundedAccess;

  STREW_FUNCTION static void copy(volatile ExactSum& to, const volatile ExactSum& from) {
    for (int i = 0; i < detail::LongSum<T>::limb_count; ++i) to.sum_.limbs[i] = from.sum_.limbs[i];
    to.sum_.load = from.sum_.load;
    to.sum_.marks = from.sum_.marks;
  }

  detail::LongSum<T> sum_;
};

}  // namespace strew

namespace Kokkos {

template <class T>
struct reduction_identity;

template <class T>
struct reduction_identity<strew::ExactSum<T>> {
  STREW_FUNCTION static strew::ExactSum<T> sum() { return {}; }
};

}  // namespace Kokkos
