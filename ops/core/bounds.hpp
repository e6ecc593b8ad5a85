#pragma once

// What an index means under each of the `Bounds`. A *key* is a checked row number, from 0 to
// extent - 1.

#include "ops/core/portable.hpp"
#include "strew/options.hpp"

namespace strew::detail {

inline constexpr int64_t skipped_key = -1;
inline constexpr int64_t bad_key = -2;

/// `value` is the index as 64 bits, so a uint64 of 2^63 or more is negative.
STREW_INLINE int64_t key_of(int64_t value, DType dtype, int base, int64_t extent, Bounds bounds) {
  const bool exceeds_int64 = dtype == DType::uint64 && value < 0;
  if (value >= base && value - base < extent) return value - base;
  if (bounds == Bounds::skip) return skipped_key;
  if (extent == 0 || bounds == Bounds::strict) return bad_key;
  if (bounds == Bounds::clamp) return value < base && !exceeds_int64 ? 0 : extent - 1;
  if (bounds == Bounds::wrap) {
    const int64_t rest = exceeds_int64 ? static_cast<int64_t>(static_cast<std::uint64_t>(value) %
                                                              static_cast<std::uint64_t>(extent))
                                       : value % extent;
    return (rest - base + extent) % extent;
  }
  return base == 0 && !exceeds_int64 && value < 0 && value >= -extent ? value + extent : bad_key;
}

}  // namespace strew::detail
