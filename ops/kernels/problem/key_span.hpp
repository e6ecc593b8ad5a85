#pragma once

// The rows that a block of keys may name. In a mesh that is a narrow band, so a thread that owns
// other rows need not read the block.

#include "ops/kernels/problem/key_list.hpp"

namespace strew::detail {

/// The keys from `low` to `high`, both included.
struct KeyInterval {
  NarrowKey low = INT32_MAX;
  NarrowKey high = -1;

  [[nodiscard]] STREW_INLINE bool meets(Range rows) const {
    return low < rows.last && high >= rows.first;
  }
  [[nodiscard]] STREW_INLINE bool lies_in(Range rows) const {
    return low >= rows.first && high < rows.last;
  }
};

/// The minimum and maximum of the keys in the cyclic order that starts at `origin`, that is,
/// comparing key - origin as unsigned numbers.
STREW_INLINE KeyInterval interval_from(NarrowKey origin, const NarrowKey* keys, int64_t count) {
  const auto shift = static_cast<std::uint32_t>(origin);
  std::uint32_t least = UINT32_MAX;
  std::uint32_t greatest = 0;
  STREW_UNROLL
  for (int64_t i = 0; i < count; ++i) {
    const std::uint32_t distance = static_cast<std::uint32_t>(keys[i]) - shift;
    least = distance < least ? distance : least;
    greatest = distance > greatest ? distance : greatest;
  }
  return {static_cast<NarrowKey>(least + shift), static_cast<NarrowKey>(greatest + shift)};
}

/// Guesses whether the rows of a block of keys are close together, and so probably cached. Rows lie
/// `step_bytes` apart. It takes the least distance from the first key to any of the last few. That
/// is small for a narrow band, and also for keys that alternate among a few sequential streams, as
/// in the planes of a mesh.
template <class Key>
STREW_INLINE bool rows_look_close(const Key* keys, int64_t count, int64_t step_bytes,
                                  int64_t close_bytes = threshold::close_bytes) {
  constexpr int64_t probes = 16;
  int64_t nearest = INT32_MAX;
  for (int64_t i = max(count - probes, count / 2); i < count; ++i)
    nearest = min(nearest, std::abs(int64_t{keys[i]} - keys[0]));
  return nearest * std::abs(step_bytes) <= close_bytes / (2 * probes);
}

/// Two intervals that hold all keys of a block. One would be the whole table where a periodic mesh
/// wraps around, or where an element has a boundary node that is numbered last.
struct KeySpan {
  KeyInterval lower;
  KeyInterval upper;

  /// Looks for a gap in the middle only if the keys lie more than `narrow` apart.
  STREW_INLINE static KeySpan of(const NarrowKey* keys, int64_t count, int64_t narrow) {
    const KeyInterval all = interval_from(INT32_MIN, keys, count);
    if (int64_t{all.high} - all.low <= narrow) return {all, all};
    // Counted from the middle, the lower keys wrap around and come last.
    const auto middle = static_cast<NarrowKey>((int64_t{all.low} + all.high + 1) >> 1);
    const KeyInterval around = interval_from(middle, keys, count);
    return {{all.low, around.high}, {around.low, all.high}};
  }

  [[nodiscard]] STREW_INLINE KeyInterval whole() const { return {lower.low, upper.high}; }
  [[nodiscard]] STREW_INLINE bool meets(Range rows) const {
    return lower.meets(rows) || upper.meets(rows);
  }
};

}  // namespace strew::detail
