#pragma once

// Dispatch from a run-time element type and reduction to a reducer type.

#include "ops/kernels/reducers/reducers.hpp"

namespace strew::detail {

template <class V, class Visit>
void with_real_reducer(Reduce reduce, const Visit& visit) {
  using U = std::conditional_t<sizeof(V) == 2, std::uint16_t,
                               std::conditional_t<sizeof(V) == 4, std::uint32_t, std::uint64_t>>;
  constexpr int fraction_bits = std::is_same_v<V, Float16>    ? 10
                                : std::is_same_v<V, BFloat16> ? 7
                                : sizeof(V) == 4              ? 23
                                                              : 52;
  constexpr auto infinity = static_cast<U>(top_bit<U> - (U{1} << fraction_bits));
  if (reduce == Reduce::prod) return visit(RealProduct<V>{});
  if (reduce == Reduce::amin) return visit(FloatExtreme<U>{{}, top_bit<U>, infinity});
  if (reduce == Reduce::amax) return visit(FloatExtreme<U>{{}, 0, infinity});
  visit(RealSum<V>{{}, reduce == Reduce::mean});
}

template <class Real, class Visit>
void with_complex_reducer(Reduce reduce, const Visit& visit) {
  if (reduce == Reduce::prod) return visit(ComplexProduct<Real>{});
  visit(ComplexSum<Real>{{}, reduce == Reduce::mean});
}

template <class U, class Visit>
void with_integer_reducer(Reduce reduce, bool is_signed, const Visit& visit) {
  const U sign = is_signed ? top_bit<U> : U{0};
  if (reduce == Reduce::prod) return visit(IntegerProduct<U>{});
  if (reduce == Reduce::amin) return visit(IntegerExtreme<U>{{}, static_cast<U>(~sign)});
  if (reduce == Reduce::amax) return visit(IntegerExtreme<U>{{}, sign});
  if (reduce == Reduce::mean) return visit(IntegerMean<U>{{}, sign});
  visit(IntegerSum<U>{});
}

/// A sum of booleans is a logical OR, which is their maximum.
constexpr Reduce effective_reduce(Reduce reduce, DType dtype) {
  return dtype == DType::boolean && reduce == Reduce::sum ? Reduce::amax : reduce;
}

/// Calls visit(reducer). The reduction must be one that docs/operators.md defines for this type.
template <class Visit>
void with_reducer(DType dtype, Reduce reduce, const Visit& visit) {
  if (reduce == Reduce::assign) {
    return with_word(size_of(dtype), [&](auto word) { visit(Last<decltype(word)>{}); });
  }
  reduce = effective_reduce(reduce, dtype);
  switch (dtype) {
    case DType::float16: return with_real_reducer<Float16>(reduce, visit);
    case DType::bfloat16: return with_real_reducer<BFloat16>(reduce, visit);
    case DType::float32: return with_real_reducer<float>(reduce, visit);
    case DType::float64: return with_real_reducer<double>(reduce, visit);
    case DType::complex64: return with_complex_reducer<float>(reduce, visit);
    case DType::complex128: return with_complex_reducer<double>(reduce, visit);
    default: break;
  }
  with_unsigned(size_of(dtype), [&](auto zero) {
    with_integer_reducer<decltype(zero)>(reduce, is_signed_integer(dtype), visit);
  });
}

}  // namespace strew::detail
