#pragma once

// From a run-time element type to the C++ type, for host code.

#include <complex>

#include "ops/core/element.hpp"
#include "strew/half.hpp"

namespace strew::detail {

template <class Visitor>
auto visit_type(DType type, Visitor visitor) {
  switch (type) {
    case DType::boolean: return visitor(bool{});
    case DType::int8: return visitor(std::int8_t{});
    case DType::int16: return visitor(std::int16_t{});
    case DType::int32: return visitor(std::int32_t{});
    case DType::int64: return visitor(std::int64_t{});
    case DType::uint8: return visitor(std::uint8_t{});
    case DType::uint16: return visitor(std::uint16_t{});
    case DType::uint32: return visitor(std::uint32_t{});
    case DType::uint64: return visitor(std::uint64_t{});
    case DType::float16: return visitor(Float16{});
    case DType::bfloat16: return visitor(BFloat16{});
    case DType::float32: return visitor(float{});
    case DType::float64: return visitor(double{});
    case DType::complex64: return visitor(std::complex<float>{});
    default: return visitor(std::complex<double>{});
  }
}

/// A 16-bit float as a float, and any other element as it is.
template <class T>
auto arithmetic(T element) {
  if constexpr (is_one_of<T, Float16, BFloat16>) {
    return to_float(element);
  } else {
    return element;
  }
}

}  // namespace strew::detail
