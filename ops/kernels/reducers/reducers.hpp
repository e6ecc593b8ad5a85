#pragma once

// The arithmetic of the reductions. A reducer turns a stored Value into an Acc with `load`, folds
// with `combine`, and turns the result of a list back with `finish`. Signedness and direction are
// run-time masks rather than types, which keeps the number of kernels small.

#include <type_traits>

#include "ops/core/element.hpp"
#include "ops/kernels/common/word.hpp"
#include "strew/half.hpp"
#include "strew/options.hpp"

namespace strew::detail {

template <class Real>
struct Complex {
  Real real;
  Real imag;
};

/// The atomic operation that is equivalent to a reducer, if any.
enum class Atomic : std::uint8_t { none, store, add, extreme };

/// Only values of 4 and 8 bytes use atomics; other sizes would need locks.
template <class V>
constexpr Atomic if_lock_free(Atomic atomic) {
  return sizeof(V) == 4 || sizeof(V) == 8 ? atomic : Atomic::none;
}

template <class V, class A>
struct ReducerBase {
  using Value = V;
  using Acc = A;
  /// Whether the result depends on how the items are associated, as in a floating-point sum.
  static constexpr bool order_matters = false;
  /// Whether the result is the last item of the list, as for `assign`.
  static constexpr bool keeps_last = false;
  static constexpr bool is_weighted = false;
  /// Whether all specialised kernels are compiled for it. To keep the build short, only `assign`
  /// and the floating-point sum, mean, `amin` and `amax` of real numbers get them.
  static constexpr bool has_fast_kernels = false;
  static constexpr Atomic atomic = Atomic::none;

  /// combine(identity(), x) is exactly x.
  STREW_INLINE static Acc identity() { return Acc{}; }
};

/// Whether an element is too small to hold the running result of `R`.
template <class R>
inline constexpr bool has_wider_cells = sizeof(typename R::Acc) > sizeof(typename R::Value);

/// Whether the team kernel that stages scalar contributions in team scratch is compiled for `R`.
template <class R>
inline constexpr bool has_staged_kernel =
    !R::keeps_last && (R::has_fast_kernels || !R::is_weighted);

/// Whether the strategy `chunked` is compiled for `R`.
template <class R>
inline constexpr bool has_chunked_kernel =
    !R::is_weighted && (R::has_fast_kernels ? !R::keeps_last : R::atomic == Atomic::add);

/// The reducer of `assign`: the last item wins.
template <class W>
struct Last : ReducerBase<W, W> {
  static constexpr bool keeps_last = true;
  static constexpr bool has_fast_kernels = true;
  static constexpr Atomic atomic = if_lock_free<W>(Atomic::store);

  STREW_INLINE static W load(W value) { return value; }
  STREW_INLINE static W combine(W /*earlier*/, W later) { return later; }
  STREW_INLINE static W finish(W last, int64_t /*length*/) { return last; }
};

/// The base of floating-point sums and products. 16-bit types accumulate in float.
template <class V>
struct Floating : ReducerBase<V, std::conditional_t<sizeof(V) == 2, float, V>> {
  using Acc = typename Floating::Acc;
  static constexpr bool order_matters = true;

  STREW_INLINE static Acc load(V value) {
    if constexpr (sizeof(V) == 2) {
      return to_float(value);
    } else {
      return value;
    }
  }
  STREW_INLINE static V finish(Acc result, int64_t /*length*/) {
    if constexpr (std::is_same_v<V, Float16>) {
      return to_float16(result);
    } else if constexpr (std::is_same_v<V, BFloat16>) {
      return to_bfloat16(result);
    } else {
      return result;
    }
  }
};

template <class V>
struct RealSum : Floating<V> {
  using Acc = typename Floating<V>::Acc;
  static constexpr bool has_fast_kernels = true;
  static constexpr Atomic atomic = if_lock_free<V>(Atomic::add);
  bool is_mean;

  STREW_INLINE static Acc identity() { return -Acc{0}; }
  STREW_INLINE static Acc combine(Acc a, Acc b) { return a + b; }
  [[nodiscard]] STREW_INLINE V finish(Acc sum, int64_t length) const {
    return Floating<V>::finish(is_mean ? sum / static_cast<Acc>(length) : sum, length);
  }
};

template <class V>
struct RealProduct : Floating<V> {
  using Acc = typename Floating<V>::Acc;

  STREW_INLINE static Acc identity() { return 1; }
  STREW_INLINE static Acc combine(Acc a, Acc b) { return a * b; }
};

template <class Real>
struct ComplexSum : Floating<Complex<Real>> {
  using C = Complex<Real>;
  bool is_mean;

  STREW_INLINE static C identity() { return {-Real{0}, -Real{0}}; }
  STREW_INLINE static C combine(C a, C b) { return {a.real + b.real, a.imag + b.imag}; }
  [[nodiscard]] STREW_INLINE C finish(C sum, int64_t length) const {
    const auto divisor = static_cast<Real>(length);
    return is_mean ? C{sum.real / divisor, sum.imag / divisor} : sum;
  }
};

template <class Real>
STREW_INLINE Complex<Real> complex_product(Complex<Real> a, Complex<Real> b) {
  // Written as two sums: g++ turns a difference beside a sum into a fused multiply-add even under
  // -ffp-contract=off.
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  const auto negated =
      bits_as<Real>(static_cast<Bits>(bits_as<Bits>(a.imag) ^ Bits{1} << (8 * sizeof(Real) - 1)));
  return {a.real * b.real + negated * b.imag, a.real * b.imag + a.imag * b.real};
}

/// No complex number is an identity, since (1, 0) times an infinity has a NaN part. So a flag
/// marks the empty product.
template <class Real>
struct OptionalComplex {
  Complex<Real> value;
  bool has_value;
};

template <class Real>
struct ComplexProduct : ReducerBase<Complex<Real>, OptionalComplex<Real>> {
  using Acc = OptionalComplex<Real>;
  static constexpr bool order_matters = true;

  STREW_INLINE static Acc load(Complex<Real> value) { return {value, true}; }
  STREW_INLINE static Acc combine(Acc a, Acc b) {
    if (!a.has_value) return b;
    return b.has_value ? Acc{complex_product(a.value, b.value), true} : a;
  }
  STREW_INLINE static Complex<Real> finish(Acc product, int64_t /*length*/) {
    return product.value;
  }
};

template <class U>
inline constexpr U top_bit = static_cast<U>(U{1} << (8 * sizeof(U) - 1));

/// All ones if `condition` holds, else 0. Unlike a branch, a mask lets a loop be vectorised.
template <class U>
STREW_INLINE U mask_if(bool condition) {
  return static_cast<U>(U{0} - static_cast<U>(condition));
}

/// A sum that wraps has the same low bits in any width, signed or not.
template <class U>
struct IntegerSum : ReducerBase<U, U> {
  static constexpr Atomic atomic = if_lock_free<U>(Atomic::add);

  STREW_INLINE static U load(U value) { return value; }
  STREW_INLINE static U combine(U a, U b) { return static_cast<U>(a + b); }
  STREW_INLINE static U finish(U sum, int64_t /*length*/) { return sum; }
};

/// A 128-bit integer in two's complement. Not every GPU compiler has one.
struct TwoWords {
  std::uint64_t low;
  std::uint64_t high;
};

/// The divisor must be below 2^63, and above `dividend.high`.
STREW_INLINE std::uint64_t quotient_of(TwoWords dividend, std::uint64_t divisor) {
  if (dividend.high == 0) return dividend.low / divisor;
  // Long division. The quotient's bits enter `low` as the dividend's leave it.
  auto [low, remainder] = dividend;
  STREW_NO_UNROLL
  for (int bit = 0; bit < 64; ++bit) {
    remainder = remainder << 1 | low >> 63;
    const bool fits = remainder >= divisor;
    remainder -= divisor & mask_if<std::uint64_t>(fits);
    low = low << 1 | static_cast<std::uint64_t>(fits);
  }
  return low;
}

/// The true mean, rounded down.
template <class U>
struct IntegerMean : ReducerBase<U, TwoWords> {
  std::uint64_t sign;  ///< the top bit for a signed type, else 0

  [[nodiscard]] STREW_INLINE TwoWords load(U value) const {
    return {(value ^ sign) - sign, mask_if<std::uint64_t>((value & sign) != 0)};
  }
  STREW_INLINE static TwoWords combine(TwoWords a, TwoWords b) {
    const std::uint64_t low = a.low + b.low;
    return {low, a.high + b.high + static_cast<std::uint64_t>(low < a.low)};
  }
  STREW_INLINE static U finish(TwoWords sum, int64_t length) {
    // For a negative x, floor(x / n) is ~(~x / n).
    const auto flip = mask_if<std::uint64_t>(sum.high >= top_bit<std::uint64_t>);
    return static_cast<U>(
        flip ^ quotient_of({sum.low ^ flip, sum.high ^ flip}, static_cast<std::uint64_t>(length)));
  }
};

template <class U>
struct IntegerProduct : ReducerBase<U, U> {
  STREW_INLINE static U identity() { return 1; }
  STREW_INLINE static U load(U value) { return value; }
  STREW_INLINE static U combine(U a, U b) { return static_cast<U>(std::uint64_t{a} * b); }
  STREW_INLINE static U finish(U product, int64_t /*length*/) { return product; }
};

/// `amin` and `amax` map each value to an unsigned "rank" and keep the highest, so that one kernel
/// serves both, for signed and unsigned types.
template <class U>
struct IntegerExtreme : ReducerBase<U, U> {
  static constexpr Atomic atomic = if_lock_free<U>(Atomic::extreme);
  U flip;  ///< XORed with a value to give its rank

  [[nodiscard]] STREW_INLINE U load(U value) const { return value ^ flip; }
  STREW_INLINE static U combine(U a, U b) { return a < b ? b : a; }
  [[nodiscard]] STREW_INLINE U finish(U rank, int64_t /*length*/) const { return rank ^ flip; }
};

/// Like `IntegerExtreme`, on the bits of a float. A NaN gets the highest rank, so it propagates.
template <class U>
struct FloatExtreme : ReducerBase<U, U> {
  static constexpr bool has_fast_kernels = true;
  static constexpr Atomic atomic = if_lock_free<U>(Atomic::extreme);
  U flip;      ///< the sign bit for `amin`, else 0
  U infinity;  ///< the bits of +infinity

  [[nodiscard]] STREW_INLINE U load(U value) const {
    const U bits = value ^ flip;
    const bool is_nan = static_cast<U>(value & ~top_bit<U>) > infinity;
    return static_cast<U>((bits ^ (mask_if<U>(bits >= top_bit<U>) | top_bit<U>)) |
                          mask_if<U>(is_nan));
  }
  STREW_INLINE static U combine(U a, U b) { return a < b ? b : a; }
  [[nodiscard]] STREW_INLINE U finish(U rank, int64_t /*length*/) const {
    return static_cast<U>(rank ^ (mask_if<U>(rank < top_bit<U>) | top_bit<U>)^flip);
  }
};

}  // namespace strew::detail
