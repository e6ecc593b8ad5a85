#pragma once

#include "ops/kernels/problem/key_list.hpp"
#include "ops/kernels/problem/periodic_rows.hpp"

namespace strew::detail {

/// The most positions of the list that one segment covers.
inline constexpr int64_t segment_reach = PeriodicRows::reach;
/// The most contributions in a segment.
inline constexpr int64_t segment_capacity = 4 * threshold::key_block;

/// Contributions to one thread's rows, in source order. Number i has the key `keys[i]`, and is at
/// position `first + picks[i]` of the list or, without `picks`, at `first + i`.
struct Segment {
  int64_t first = 0;
  const NarrowKey* keys = nullptr;
  const std::int32_t* picks = nullptr;
  int64_t count = 0;
  ReadAhead more_keys{};  ///< what the next segments will be made from
  /// Without picks: how many bytes after a row of the source lies one that will be needed soon.
  int64_t bytes_ahead = threshold::read_ahead_bytes;

  /// The contributions from number `skipped` on.
  [[nodiscard]] STREW_INLINE Segment after(int64_t skipped) const {
    return {picks != nullptr ? first : first + skipped, keys + skipped,
            picks != nullptr ? picks + skipped : nullptr, count - skipped, more_keys.from(skipped), bytes_ahead};
  }
};

}  // namespace strew::detail
