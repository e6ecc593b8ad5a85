#pragma once

// Dispatch from a run-time element type and reduction to a weighted reducer type.

#include "ops/kernels/reducers/widening.hpp"

namespace strew::detail {

template <class V, class Visit>
void with_wide_reducer(const RealWidening<V>& /*widening*/, Reduce reduce, const Visit& visit) {
  using Wide = typename RealWidening<V>::Wide;
  with_real_reducer<Wide>(reduce, [&](auto inner) {
    using Inner = decltype(inner);
    if constexpr (std::is_same_v<typename Inner::Value, Wide>) {
      visit(inner);
    } else {
      visit(BitPatternReducer<Wide, Inner>{{}, inner});
    }
  });
}

template <class Real, class Visit>
void with_wide_reducer(const ComplexWidening<Real>& /*widening*/, Reduce reduce,
                       const Visit& visit) {
  with_complex_reducer<Real>(reduce, visit);
}

template <class U, class Visit>
void with_wide_reducer(const IntegerWidening<U>& widening, Reduce reduce, const Visit& visit) {
  with_integer_reducer<std::uint64_t>(reduce, widening.sign != 0, visit);
}

template <class Visit>
void with_weighted_reducer(DType dtype, Reduce reduce, const Weights& weights, const Visit& visit) {
  const auto with_widening = [&](auto widening) {
    using Widening = decltype(widening);
    const auto weigh = [&](auto inner) {
      visit(Weighted<Widening, decltype(inner)>{{}, widening, inner, weights});
    };
    if (reduce == Reduce::assign) return weigh(Last<typename Widening::Wide>{});
    with_wide_reducer(widening, effective_reduce(reduce, dtype), weigh);
  };
  if (dtype == DType::complex64) return with_widening(ComplexWidening<float>{});
  if (dtype == DType::complex128) return with_widening(ComplexWidening<double>{});
  if (is_real_float(dtype)) return with_real_widening(dtype, with_widening);
  with_integer_widening(dtype, with_widening);
}

}  // namespace strew::detail
