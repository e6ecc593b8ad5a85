#include "ops/core/element.hpp"

#include <cmath>
#include <limits>

#include "ops/core/visit_type.hpp"

namespace strew::detail {
namespace {

static_assert(STREW_DEVICE_PASS || std::numeric_limits<long double>::digits >= 64,
              "a Scalar must hold every 64-bit integer");

/// Rounds an inexact value to the neighbouring float whose last bit is odd. This avoids double
/// rounding: rounding that float to 16 bits gives the same as rounding the value directly.
float round_to_odd(long double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(nearest)) return nearest;
  const auto bits = bits_as<std::uint32_t>(nearest);
  return bits_as<float>((std::abs(nearest) > std::abs(value) ? bits - 1 : bits) | 1U);
}

template <class T>
bool convert(const Scalar& value, T& element) {
  const long double real = value.real();
  if constexpr (is_complex(dtype_of<T>())) {
    using Part = typename T::value_type;
    element = {static_cast<Part>(real), static_cast<Part>(value.imag())};
    return true;
  } else if constexpr (std::is_same_v<T, bool>) {
    element = real != 0;
  } else if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (!(real >= Scalar(Limits::min()).real() && real <= Scalar(Limits::max()).real()))
      return false;
    element = static_cast<T>(real);
    if (Scalar(element).real() != real) return false;
  } else if constexpr (std::is_same_v<T, Float16>) {
    element = to_float16(round_to_odd(real));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    element = to_bfloat16(round_to_odd(real));
  } else {
    element = static_cast<T>(real);
  }
  return value.imag() == 0;
}

}  // namespace

Scalar load_element(DType type, const void* address) {
  return visit_type(type, [&](auto element) -> Scalar {
    copy_bytes(&element, address, sizeof element);
    return arithmetic(element);
  });
}

bool store_element(DType type, void* address, const Scalar& value) {
  return visit_type(type, [&](auto element) {
    const bool fits = convert(value, element);
    if (fits) copy_bytes(address, &element, sizeof element);
    return fits;
  });
}

}  // namespace strew::detail
