#pragma once

/// \file
/// Conversions between the 16-bit floats and float, on the host and in kernels. Widening is exact,
/// and narrowing rounds to nearest even. They have no branches, so loops over them vectorise, and
/// use no conversion instructions, so every backend gives the same bits.

#include "strew/detail/host_device.hpp"
#include "strew/dtype.hpp"

namespace strew {

STREW_INLINE float to_float(BFloat16 value) {
  return detail::bits_as<float>(std::uint32_t{value.bits} << 16);
}

STREW_INLINE float to_float(Float16 value) {
  constexpr std::uint32_t rebias = (127 - 15) << 23;
  const std::uint32_t magnitude = value.bits & 0x7fffU;
  const std::uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 2 * rebias : rebias);
  const auto subnormal =
      detail::bits_as<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
  const std::uint32_t is_subnormal = magnitude < 0x400 ? ~0U : 0U;
  return detail::bits_as<float>((subnormal & is_subnormal) | (normal & ~is_subnormal) |
                                (value.bits & 0x8000U) << 16);
}

STREW_INLINE BFloat16 to_bfloat16(float value) {
  const auto bits = detail::bits_as<std::uint32_t>(value);
  const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  const std::uint32_t rounded = is_nan ? bits | 0x400000U : bits + 0x7fffU + ((bits >> 16) & 1U);
  return {static_cast<std::uint16_t>(rounded >> 16)};
}

STREW_INLINE Float16 to_float16(float value) {
  constexpr std::uint32_t rebias = (127 - 15) << 23;
  const auto bits = detail::bits_as<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  // Floats near 0.5 are 2^-24 apart, as float16 subnormals are, so this addition does the rounding.
  const std::uint32_t subnormal =
      detail::bits_as<std::uint32_t>(detail::bits_as<float>(magnitude) + 0.5F) - 0x3f000000U;
  const std::uint32_t normal = (magnitude - rebias + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
  const std::uint32_t is_subnormal = magnitude < rebias + (1U << 23) ? ~0U : 0U;
  const std::uint32_t finite = (subnormal & is_subnormal) | (normal & ~is_subnormal);
  const std::uint32_t result =
      (finite < 0x7c00U ? finite : 0x7c00U) | (magnitude > 0x7f800000U ? 0x200U : 0U);
  return {static_cast<std::uint16_t>(result | ((bits >> 16) & 0x8000U))};
}

}  // namespace strew
