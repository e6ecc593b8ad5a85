#pragma once

// Properties of element types, and reading and writing single elements in host memory.

#include <string>

#include "ops/core/portable.hpp"
#include "strew/dtype.hpp"
#include "strew/scalar.hpp"

namespace strew::detail {

constexpr bool is_signed_integer(DType t) { return t >= DType::int8 && t <= DType::int64; }
constexpr bool is_integer(DType t) { return t >= DType::int8 && t <= DType::uint64; }
constexpr bool is_real_float(DType t) { return t >= DType::float16 && t <= DType::float64; }
constexpr bool is_complex(DType t) { return t == DType::complex64 || t == DType::complex128; }

/// Not for `opaque`, whose size only its tensor knows.
STREW_INLINE constexpr int64_t size_of(DType type) {
  switch (type) {
    case DType::boolean:
    case DType::int8:
    case DType::uint8: return 1;
    case DType::int16:
    case DType::uint16:
    case DType::float16:
    case DType::bfloat16: return 2;
    case DType::int32:
    case DType::uint32:
    case DType::float32: return 4;
    case DType::complex128: return 16;
    default: return 8;
  }
}

/// The narrowest integer type that has at least so many bytes, which are at most 8.
constexpr DType integer_type(int64_t bytes, bool is_signed) {
  return static_cast<DType>(static_cast<int>(is_signed ? DType::int8 : DType::uint8) +
                            bits_for(bytes));
}

/// The type of the real and imaginary parts of a complex type. Other types map to themselves.
constexpr DType part_type(DType type) {
  if (!is_complex(type)) return type;
  return type == DType::complex64 ? DType::float32 : DType::float64;
}

/// The type in which a real floating type is summed: float32 for the 16-bit ones.
constexpr DType accumulation_type(DType type) { return size_of(type) == 2 ? DType::float32 : type; }

Scalar load_element(DType type, const void* address);

/// Rounds once, to nearest even. Returns false, and writes nothing, if an integer type cannot
/// hold the value exactly or a real type would lose an imaginary part.
[[nodiscard]] bool store_element(DType type, void* address, const Scalar& value);

}  // namespace strew::detail
