#pragma once

#include "ops/kernels/problem/key_list.hpp"
#include "ops/kernels/problem/periodic_rows.hpp"

namespace strew::detail {

/// The most positions of the list that one segment covers.
inline constexpr int64_t segment_reach = PeriodicRows::reach;
/// The most contributions in a segment.
inline constexpr int64_t segment_capacity = 4 * threshold::key_block;

/// How picks go through the source: using most cache lines, leaving most out, or following several
/// streams in turn, as for the corners of LayoutLeft cells.
enum class SourceReading : std::uint8_t { in_order, sparse, interleaved };

/// A batch of contributions to one sink, in source order; it is unrelated to `segment_reduce`.
/// Number i has the key `keys[i]`, and is at position `first + picks[i]` of the list or, without
/// `picks`, at `first + i`.
template <class Number>
struct SegmentOf {
  int64_t first = 0;
  const Number* keys = nullptr;
  const Number* picks = nullptr;
  int64_t count = 0;
  ReadAhead more_keys{};  ///< what later segments will be made from
  /// How many bytes after a row of the source lies one that will be needed soon.
  int64_t bytes_ahead = threshold::prefetch_bytes;
  bool has_far_rows = false;  ///< the rows of the table are probably not in cache
  SourceReading reading = SourceReading::in_order;

  /// Drops the first so many contributions.
  STREW_INLINE void skip(int64_t skipped) {
    if (picks != nullptr) {
      picks += skipped;
    } else {
      first += skipped;
    }
    keys += skipped;
    count -= skipped;
    more_keys = more_keys.from(skipped);
  }

  /// Whether it picks fewer than one in `positions` of those that it spans.
  [[nodiscard]] STREW_INLINE bool is_sparser_than(int64_t positions) const {
    return picks != nullptr && picks[count - 1] - picks[0] > (count - 1) * positions;
  }
};

using Segment = SegmentOf<NarrowKey>;
/// As a plan stores it: the keys count from some row.
using PackedSegment = SegmentOf<std::uint16_t>;

}  // namespace strew::detail
