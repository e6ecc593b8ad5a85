#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

#include "strew/detail/standard.hpp"

namespace Kokkos {
template <class Real>
class complex;
}

namespace strew {

/// The element type of a tensor.
enum class DType : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  /// Any other trivially copyable type, such as a struct. Gathers but `nonzero`, and scatters with
  /// Reduce::assign, copy its bytes, with or without a plan. They never put an element together
  /// from two contributions, even with Order::any. Fused operators, gradients and totals take only
  /// numbers.
  /// - `fill` must be 0, which gives zero bytes.
  /// - The rank can be at most `max_rank` - 1.
  /// - Only the sizes of two operands' elements are compared, not their types.
  /// - Before version 4.4, Kokkos stores the components of a Kokkos::Array apart unless the View is
  ///   LayoutRight. Such a View does not compile as an operand: put the array in a struct.
  opaque,
};

/// Storage types for 16-bit floats, needed because Kokkos' half_t and bhalf_t are four bytes wide
/// in host-only builds. strew/half.hpp converts them to and from float.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

namespace detail {

template <class T, class... Others>
inline constexpr bool is_one_of = (std::is_same_v<T, Others> || ...);

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    const DType narrowest = std::is_signed_v<T> ? DType::int8 : DType::uint8;
    return static_cast<DType>(static_cast<int>(narrowest) + (sizeof(T) > 1) + (sizeof(T) > 2) +
                              (sizeof(T) > 4));
  } else if constexpr (is_one_of<T, Float16, BFloat16>) {
    return std::is_same_v<T, Float16> ? DType::float16 : DType::bfloat16;
  } else if constexpr (is_one_of<T, float, double>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else if constexpr (is_one_of<T, std::complex<float>, std::complex<double>,
                                 Kokkos::complex<float>, Kokkos::complex<double>>) {
    return sizeof(T) == 8 ? DType::complex64 : DType::complex128;
  } else {
    static_assert(std::is_trivially_copyable_v<T>,
                  "strew: an element must be a number or trivially copyable");
    return DType::opaque;
  }
}

}  // namespace detail
}  // namespace strew
