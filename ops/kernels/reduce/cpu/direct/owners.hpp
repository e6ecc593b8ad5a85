#pragma once

// Sharing a list among *owners*: threads that each update one range of the table's rows. An owner
// takes a block of indices whole if its span lies in that range, skips it if it lies outside, and
// otherwise filters it. So with banded indices the total work barely grows with the owners.

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/simd_filter.hpp"
#include "ops/kernels/problem/key_span.hpp"
#include "ops/kernels/reduce/cpu/sink/segment.hpp"

namespace strew::detail {

/// The first row of each owner, and then the extent. The owners get about equally many of a sample
/// of the keys.
const int64_t* balanced_row_ranges(Runtime& runtime, const KeyList& keys, int64_t owners);

/// What one pass over the indices found.
struct Survey {
  const KeySpan* blocks = nullptr;         ///< null if there was no pass
  const KeyInterval* stretches = nullptr;  ///< of `segment_reach` keys each, to skip many blocks
  bool are_keys = false;                   ///< as in KeyReader
};

/// Also checks every index.
Survey survey_keys(Runtime& runtime, const KeyList& keys, int64_t owners);

/// Cuts the contributions to one owner's rows into segments, in order. Skipped and bad indices name
/// no row.
class SegmentReader {
 public:
  SegmentReader(const KeyList& keys, const Survey& survey, Range rows)
      : keys_(keys), survey_(survey), rows_(rows) {
    keys_.reader.are_keys |= survey.are_keys;
  }

  /// The segment is valid until the next call, and is empty at the end.
  Segment next();

 private:
  enum class Overlap : std::uint8_t { none, some, all };

  [[nodiscard]] Overlap overlap_of_block() const;
  [[nodiscard]] Range block() const {
    return {position_, min(position_ + threshold::key_block, keys_.count)};
  }
  Segment read_whole();
  Segment read_picked();
  void filter_block(Segment& picked);

  KeyList keys_;
  Survey survey_;
  Range rows_;
  int64_t position_ = 0;
  NarrowKey kept_[segment_capacity + filter_padding];
  std::int32_t picks_[segment_capacity + filter_padding];
};

}  // namespace strew::detail
