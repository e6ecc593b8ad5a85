#pragma once

// Conversions between a stored type and the wider type that it accumulates in, and the weighted
// reducers that are built on them.

#include "ops/kernels/common/intrinsics.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"

namespace strew::detail {

template <class V>
struct RealWidening {
  using Value = V;
  using Wide = typename Floating<V>::Acc;

  STREW_INLINE static Wide widen(V value) { return Floating<V>::load(value); }
  STREW_INLINE static V narrow(Wide value) { return Floating<V>::finish(value, 1); }
  STREW_INLINE static Wide times(Wide a, Wide b) { return a * b; }
};

template <class Real>
struct ComplexWidening : RealWidening<Complex<Real>> {
  STREW_INLINE static Complex<Real> times(Complex<Real> a, Complex<Real> b) {
    return complex_product<Real>(a, b);
  }
};

template <class U>
struct IntegerWidening {
  using Value = U;
  using Wide = std::uint64_t;
  Wide sign;  ///< the top bit for a signed type, else 0

  [[nodiscard]] STREW_INLINE Wide widen(U value) const { return (value ^ sign) - sign; }
  STREW_INLINE static U narrow(Wide value) { return static_cast<U>(value); }
  STREW_INLINE static Wide times(Wide a, Wide b) { return a * b; }
};

template <class Visit>
void with_real_widening(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::float16: return visit(RealWidening<Float16>{});
    case DType::bfloat16: return visit(RealWidening<BFloat16>{});
    case DType::float32: return visit(RealWidening<float>{});
    default: return visit(RealWidening<double>{});
  }
}

template <class Visit>
void with_integer_widening(DType dtype, const Visit& visit) {
  const std::uint64_t sign =
      is_signed_integer(dtype) ? std::uint64_t{1} << (8 * size_of(dtype) - 1) : 0;
  with_unsigned(size_of(dtype), [&](auto zero) { visit(IntegerWidening<decltype(zero)>{sign}); });
}

/// Adapts a reducer that works on the bits of floats (`FloatExtreme`) to take and return floats.
template <class Real, class R>
struct BitPatternReducer : ReducerBase<Real, typename R::Acc> {
  using Acc = typename R::Acc;
  R inner;

  [[nodiscard]] STREW_INLINE Acc load(Real value) const { return inner.load(bits_as<Acc>(value)); }
  STREW_INLINE static Acc combine(Acc a, Acc b) { return R::combine(a, b); }
  [[nodiscard]] STREW_INLINE Real finish(Acc result, int64_t length) const {
    return bits_as<Real>(inner.finish(result, length));
  }
};

/// Multiplies each value by its weight in the wide type, and reduces the products with `R`.
template <class Widening, class R>
struct Weighted : ReducerBase<typename Widening::Value, typename R::Acc> {
  using Value = typename Widening::Value;
  using Acc = typename R::Acc;
  static constexpr bool keeps_last = R::keeps_last;
  static constexpr bool is_weighted = true;
  static constexpr bool has_fast_kernels = std::is_same_v<R, RealSum<typename Widening::Wide>>;

  Widening widening;
  R inner;
  Weights weights;

  /// Loads values multiplied by one weight, which applies to the whole row of a group's member.
  struct Scaled {
    Widening widening;
    R inner;
    typename Widening::Wide weight;

    [[nodiscard]] STREW_INLINE Acc load(Value value) const {
      return inner.load(Widening::times(weight, widening.widen(value)));
    }
  };

  [[nodiscard]] STREW_INLINE Scaled scaled_by(Value weight) const {
    return {widening, inner, widening.widen(weight)};
  }
  [[nodiscard]] STREW_INLINE Scaled scaled_for(int64_t member) const {
    return scaled_by(*weights.of<Value>(member));
  }

  STREW_INLINE static Acc identity() { return R::identity(); }
  /// Loads a destination's own value, which has no weight.
  [[nodiscard]] STREW_INLINE Acc load(Value own) const { return inner.load(widening.widen(own)); }
  STREW_INLINE static Acc combine(Acc a, Acc b) { return R::combine(a, b); }
  [[nodiscard]] STREW_INLINE Value finish(Acc result, int64_t length) const {
    return Widening::narrow(inner.finish(result, length));
  }
};

}  // namespace strew::detail
